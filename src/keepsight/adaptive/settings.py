"""The settings of `default` and `fast`."""

from dataclasses import dataclass
from typing import Any

from keepsight.core.settings import Settings, setting


@dataclass(frozen=True)
class AdaptiveSettings(Settings):
    weights: str | None = None  # a folder from `keepsight train default`; None: the shipped one
    integers: bool = True  # run the matcher's quantised model
    narrow: bool = True  # try the window's middle first
    price: float = setting(0.07, 0, 1)  # of a consultation, in IoU; the learned policy weighs it
    longest_gap: int = setting(3, 1, 30)  # between the `learned` or `threshold` policy's consultations
    period: float = setting(1.6, 1)  # frames between the `periodic` policy's consultations
    threshold: float = setting(0.5, 0)  # the quick filter's peak under which the `threshold` policy consults
    context: float = setting(3.5, 2.9, 4.6)  # the matcher's window over the target's side
    audit_every: int = setting(30, 1)  # frames between checks against the first view, while it is confident
    search_windows: int = setting(2, 1, 64)  # looked at in each frame while the target is lost


FAST: dict[str, Any] = {
    "price": 0.14,
    "longest_gap": 8,
    "period": 4.5,
    "threshold": 0.3,
    "audit_every": 40,
    "search_windows": 1,
}
