"""The settings of `qact` and `cotrack`."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from keepsight.core.errors import KeepsightError
from keepsight.core.settings import Settings, setting

# Where Meshgi et al. differ from the defaults.
PAPER = {
    "interval": 10,
    "neighbours": 5,
    "scale_step": 1.05,
    "learn_above": 0.0,
    "check_labels": False,
    "vote": "positives",
    "widen_search": False,
}


@dataclass(frozen=True)
class CotrackingSettings(Settings):
    # How the two classifiers share the labelling: eq. 3, or eq. 2.
    rule: Literal["active", "classic"] = "active"
    # The margin of the `fixed` policy, rounded to the nearest of the 25 actions.
    margin: float = setting(0.458, 0.0, 0.5)
    # The paper's delta: the KNN remembers this many frames, and the SVM is retrained this often.
    interval: int = setting(6, 1, 100)
    # Neighbours of each class that vote on a sample.
    neighbours: int = setting(3, 1, 20)
    # Frames in the SVM's memory.
    memory: int = setting(30, 2, 1000)
    # What a part of the SVM pays for each squared cell that it moves.
    part_cost: float = setting(0.015, 0.0, 1000.0)
    # The side of a square target, in feature cells. The grid reaches as many cells each way.
    cells: int = setting(8, 4, 16)
    # The ratio between neighbouring scales. 1 keeps the first size.
    scale_step: float = setting(1.03, 1.0, 1.2)
    # The classifiers learn only from frames with at least this confidence.
    learn_above: float = setting(0.73, 0.0, 1.0)
    # Whether a sample labelled positive away from the final box is stored as a negative, or left out.
    check_labels: bool = True
    # Who votes on the box: the best sample's neighbours and then a second, centred look; or the positives.
    vote: Literal["peak", "positives"] = "peak"
    # Whether a lost target is looked for beyond the usual grid.
    widen_search: bool = True
    # Start from the paper's values, and not from these defaults.
    paper: bool = False

    @classmethod
    def of(cls, **values: Any) -> Self:
        return super().of(**(PAPER if values.get("paper") is True else {}) | values)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.memory <= self.interval:
            raise KeepsightError(
                f"The setting memory ({self.memory}) must be more than interval ({self.interval})."
            )
