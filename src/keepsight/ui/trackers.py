"""The trackers that the page offers."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from keepsight.core.tracking import Tracker
from keepsight.presets import preset_of, split_spec

#: Makes a tracker from the command line's name for it. It must pickle.
type Make = Callable[[str], Tracker]

WITH_MASKS = "accurate,masks=true"
#: Each one's title, and what it is good for.
OFFERED = {
    "default": ("Default", "Quick, and right for most jobs."),
    "fast": ("Fast", "Quicker still, and a little less exact."),
    "accurate": ("Accurate", "Slower, and holds on better. It downloads a model once."),
    WITH_MASKS: (
        "Accurate, with masks",
        "An outline in every frame, and the slowest. It downloads a model once.",
    ),
    "dcfnet": ("dcfnet", "A correlation filter, for research."),
    "cf-select": ("cf-select", "A pool of correlation filters, for research."),
    "qact": ("qact", "Active co-tracking, for research."),
    "cotrack": ("cotrack", "Classic co-tracking, for research."),
}


class Choice(NamedTuple):
    spec: str
    #: What its tracks are filed under.
    lineage: str
    #: If not, an object that was picked by clicks starts from the box that they gave.
    gives_masks: bool


def for_clicks(specs: Iterable[str]) -> str:
    """An `accurate` that the command line named comes first: it may say where the model lies."""
    named = (spec for spec in specs if spec not in OFFERED)
    return next((spec for spec in named if preset_of(spec) == "accurate"), WITH_MASKS)


def choose(spec: str, make: Make) -> Choice:
    """An upgrade must not discard a preset's tracks, which the user has checked. A retrained policy must."""
    lineage = spec if spec in OFFERED else f"{spec} {make(spec).fingerprint()}"
    return Choice(spec, lineage, bool(split_spec(spec)[1].get("masks")))
