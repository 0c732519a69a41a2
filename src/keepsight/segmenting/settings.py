"""The settings of `accurate`."""

from dataclasses import dataclass
from typing import Literal

from keepsight.core.settings import Settings, setting


@dataclass(frozen=True)
class AccurateSettings(Settings):
    masks: bool = False  # a mask on every frame, whatever the policy says
    crop_size: Literal[224, 448] = 224  # the segmenter's; the larger draws finer masks, in four times as long
    segmenter: str | None = None  # a folder that holds SAM 2.1 tiny's model.safetensors; None: the hub
    weights: str | None = None  # a folder from `keepsight train accurate`; None: the shipped one
    tracker_weights: str | None = None  # the `weights` of the default tracker within
    integers: bool = True  # run the quantised models
    price: float = setting(0.02, 0, 1)  # of a consultation, in IoU; the learned policy weighs it
    longest_gap: int = setting(12, 1)  # between the `learned` policy's consultations
    most_load: float = setting(0.5, 0.01)  # the segmenter's runs a frame, over which that policy waits
    period: int = setting(3, 1)  # frames between the `periodic` policy's consultations
