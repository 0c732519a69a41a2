"""The settings of a correlation-filter tracker."""

from dataclasses import dataclass
from typing import Any, Self

from keepsight.box import Box
from keepsight.core.frames import FloatArray
from keepsight.core.settings import Settings, setting
from keepsight.filters import fourier
from keepsight.filters.features import SHIPPED

# These switch off what the paper does not have.
PLAIN = {"sample_scale": None, "momentum": 0.0, "lost_ratio": 0.0}
# Where Xie et al. differ from the defaults.
PAPER = PLAIN | {
    "learning_rate": 0.05,
    "window_scale": 2.0,
    "squareness": 0.0,
    "search_taper": 2.0,
    "recrop": True,
    "joint_scales": True,
    "lost_below": 0.0,
}


@dataclass(frozen=True)
class FilterSettings(Settings):
    weights: str = SHIPPED
    crop_size: int | None = setting(None, 16, 512)  # None: the size that the weights were trained at
    learning_rate: float = setting(0.01, 0, 1)  # η
    window_scale: float = setting(4.0, 1.25, 8)  # the search window's side over the target's
    squareness: float = setting(0.5, 0, 1)  # 0: the window has the target's shape; 1: it is square
    momentum: float = setting(0.5, 0, 1)  # how far ahead the window goes, in recent steps
    sample_scale: float | None = setting(2.0, 1, 8)  # what is learnt, over the target's size; None: all
    search_taper: float = setting(1.0, 0.1, 32)  # the cosine window's power; 2 is Hann's
    sample_taper: float = setting(2.0, 0.1, 32)  # the same when learning: higher learns less background
    label_width: float = setting(0.1, 0.02, 0.5)  # σ over the target's side
    regularisation: float = setting(1e-4, 1e-8, 100)  # λ over the first sample's mean power
    scale_step: float = setting(1.025, 1, 1.5)
    scale_penalty: float = setting(0.9925, 0.5, 1)
    joint_scales: bool = False  # compare the scales over the whole search window, and not around the peak
    recrop: bool = False  # learn from a fourth crop, and not from the winning search crop's features
    lost_below: float = setting(0.08, 0, 1)  # the peak height under which the target counts as lost
    lost_ratio: float = setting(0.45, 0, 1)  # the same, as a share of the filter's usual peak
    paper: bool = False  # start from the paper's values, and not from these defaults

    @classmethod
    def of(cls, **values: Any) -> Self:
        return cls.over({}, **values)

    @classmethod
    def over(cls, base: dict[str, Any], /, **values: Any) -> Self:
        """`values` win over the paper's, if they ask for those, and both win over `base`."""
        return super().of(**base | (cls.papers() if values.get("paper") is True else {}) | values)

    @classmethod
    def papers(cls) -> dict[str, Any]:
        return PAPER

    def window(self, box: Box) -> tuple[float, float]:
        """The search window's width and height around `box`."""
        stretch = (box.w / box.h) ** ((1 - self.squareness) / 2)
        side = self.window_scale * box.side
        return side * stretch, side / stretch

    def search_window(self, grid: int) -> FloatArray:
        """The weights of a search's cells."""
        return fourier.cosine_window(grid, self.search_taper, 0.0, 0.0, 1.0, 1.0)

    def sample_window(self, grid: int, box: Box, shift: fourier.Shift) -> FloatArray:
        """The weights of a sample's cells, for a target of `box`'s shape that lies `shift` off the middle."""
        across = down = 1.0
        if self.sample_scale:
            width, height = self.window(box)
            across, down = self.sample_scale * box.w / width, self.sample_scale * box.h / height
        return fourier.cosine_window(grid, self.sample_taper, *shift, min(across, 1.0), min(down, 1.0))

    def label_sigma(self, grid: int) -> float:
        """In cells."""
        return self.label_width * grid / self.window_scale
