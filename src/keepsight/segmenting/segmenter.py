"""SAM 2.1 on one crop of a frame."""

import json
from collections.abc import Sequence
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from keepsight.box import Box
from keepsight.core.crop import crop
from keepsight.core.frames import FloatArray, Frame
from keepsight.core.masks import BoolArray
from keepsight.core.prompts import Point
from keepsight.models import weights
from keepsight.models.network import Network, Providers
from keepsight.segmenting.memory import Memory
from keepsight.segmenting.outline import Outline
from keepsight.segmenting.tensors import Tensors

FOLDER = weights.FOLDER / "accurate"
#: Pixels a side of the crops. The encoder's attention windows tile multiples of 224 with no padding.
SMALL, LARGE = 224, 448
FILL = 114.0  # grey outside the frame: a repeated border would draw streaks that pass for objects
QUANTISED = ("encoder", "attention", "memoriser")  # the decoder's layers are too small to gain
CLEAR, WHOLE = 0, 1  # among a prompt's readings


class Label(IntEnum):
    """What a prompt's point is."""

    NOTHING = -1
    OFF = 0
    ON = 1
    TOP_LEFT = 2
    BOTTOM_RIGHT = 3


def corners(box: Box) -> list[tuple[Point, Label]]:
    return [((box.x, box.y), Label.TOP_LEFT), ((box.x + box.w, box.y + box.h), Label.BOTTOM_RIGHT)]


class View(NamedTuple):
    """An encoded crop."""

    window: Box
    fine: FloatArray
    middle: FloatArray
    features: FloatArray


class Reading(NamedTuple):
    """One of the decoder's answers."""

    outline: Outline
    quality: float  # the mask's overlap with the truth, as the model expects it
    presence: float  # the logit of the object being in view
    pointer: FloatArray  # the object, as the memory holds it


class Segmenter:
    """Holds no state of any object, so trackers and threads share it. Each graph loads when first used."""

    def __init__(
        self, tensors: Path, side: int, integers: bool, threads: int, providers: Providers = None
    ) -> None:
        self.side, self._tensors, self._integers = side, tensors, integers
        self._threads, self._providers = threads, providers
        self._networks: dict[str, Network] = {}
        self._overview: tuple[FloatArray, View] | None = None

    def view(self, frame: Frame, window: Box) -> View:
        return View(window, *self.network("encoder")(self._cut(frame, window)[None]))

    def overview(self, frame: Frame) -> View:
        """The whole frame. The last one is kept, since every click on a frame begins with it."""
        window = Box(0, 0, frame.width, frame.height)
        image, kept = self._cut(frame, window), self._overview
        if not (kept and kept[1].window == window and np.array_equal(kept[0], image)):
            self._overview = kept = image, View(window, *self.network("encoder")(image[None]))
        return kept[1]

    def prompt(self, view: View, points: Sequence[tuple[Point, Label]]) -> list[Reading]:
        """Four readings: one for a clear prompt, then the whole and two parts that it could mean."""
        x, y, w, h = view.window
        # The model counts from the middle of the first pixel.
        places = (np.array([place for place, _ in points]) - (x, y)) / (w, h) * self.side - 0.5
        return self._decode(view, view.features, True, places, [label for _, label in points])

    def recall(self, view: View, memory: Memory) -> list[Reading]:
        """Three readings of the object that `memory` holds."""
        (features,) = self.network("attention")(view.features, *memory.inputs())
        return self._decode(view, features, False, [(0, 0)], [Label.NOTHING])[1:]

    def memorise(self, view: View, mask: BoolArray) -> FloatArray:
        """`mask` is (side, side)."""
        return self.network("memoriser")(view.features, mask.astype(np.float32))[0]

    def network(self, name: str) -> Network:
        if name not in self._networks:
            graph = f"{name}-int8" if self._integers and name in QUANTISED else name
            needs = json.loads((FOLDER / "tensors.json").read_bytes())[graph]
            self._networks[name] = Network(
                FOLDER / f"{graph}-{self.side}.onnx",
                self._threads,
                self._providers,
                tensors=Tensors(self._tensors, tuple(needs)),
            )
        return self._networks[name]

    def _cut(self, frame: Frame, window: Box) -> FloatArray:
        return crop(frame, window.centre, (window.w, window.h), (self.side, self.side), FILL)

    def _decode(
        self, view: View, features: FloatArray, fresh: bool, places: Any, labels: Sequence[int]
    ) -> list[Reading]:
        prompt = np.array([fresh], np.float32), np.array(places, np.float32), np.array(labels, np.int64)
        masks, qualities, pointers, presence = self.network("decoder")(
            view.fine, view.middle, features, *prompt
        )
        return [
            Reading(Outline(view.window, logits), float(quality), float(presence[0]), pointer)
            for logits, quality, pointer in zip(masks, qualities, pointers, strict=True)
        ]

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self
