"""The segmenter's side of a track: its memory of the object, and its look at one window."""

from typing import NamedTuple

import numpy as np

from keepsight.box import Box, overlap
from keepsight.core.frames import FloatArray, Frame
from keepsight.core.masks import BoolArray, PackedMask
from keepsight.segmenting.memory import Memory
from keepsight.segmenting.outline import Outline, in_window
from keepsight.segmenting.segmenter import Reading, Segmenter, View, corners
from keepsight.segmenting.windows import around

CONTEXT = 1.45  # a tight crop is what lets 224 pixels do
LOOSE = 0.3  # of its window's side, under which an object is worth a closer look
# On small crops the model loses thin parts. Remembered as it is, a mask would shrink from frame to frame.
GENEROUS = -0.7  # the threshold of the logits for the memory and the box


class Sighting(NamedTuple):
    """What the segmenter took for the object in one window."""

    view: View
    reading: Reading
    generous: Outline
    box: Box  # that outline's
    consensus: float  # the least overlap of that box with those of the decoder's other readings
    appearance: FloatArray  # a unit vector: the mean of the features under the mask


class Trace(NamedTuple):
    """What is kept of a sighting, to compare later ones with."""

    box: Box
    area: float
    appearance: FloatArray
    pointer: FloatArray


class Follower:
    def __init__(self, segmenter: Segmenter, frame: Frame, mask: PackedMask) -> None:
        self._segmenter = segmenter
        view = segmenter.view(frame, around(mask.box, CONTEXT))
        inside = in_window(mask, view.window, segmenter.side) >= 0.5
        # The decoder makes the pointers, so the first is that of its reading which is most like the mask.
        reading = min(
            segmenter.prompt(view, corners(mask.box)),
            key=lambda one: np.count_nonzero((one.outline.enlarged > 0) != inside),
        )
        self._memory = Memory(segmenter.memorise(view, inside), reading.pointer)
        self.first = self.latest = Trace(
            mask.box, float(mask.patch().sum()), _appearance(view, inside), reading.pointer
        )
        self.runs = 0  # of the encoder since the start: nearly all of the tracker's cost

    def look(self, frame: Frame, window: Box) -> Sighting | None:
        """None if the mask is empty. It looks again if the window cut the object off, or was far too wide."""
        sighting = self._look(frame, window)
        if sighting and sighting.reading.presence > 0:
            cut = sighting.reading.outline.cut
            if cut or sighting.box.side < LOOSE * window.side:
                closer = around(sighting.box, CONTEXT * (1.2 if cut else 1))
                if overlap(closer, window) < 0.8:
                    return self._look(frame, closer) or sighting
        return sighting

    def learn(self, sighting: Sighting) -> None:
        outline, pointer = sighting.reading.outline, sighting.reading.pointer
        self._memory.add(self._segmenter.memorise(sighting.view, sighting.generous.enlarged > 0), pointer)
        self.latest = Trace(sighting.box, outline.area, sighting.appearance, pointer)

    def _look(self, frame: Frame, window: Box) -> Sighting | None:
        self.runs += 1
        view = self._segmenter.view(frame, window)
        readings = self._segmenter.recall(view, self._memory)
        best = max(readings, key=lambda one: one.quality)
        generous = best.outline.shifted(GENEROUS)
        if not (box := best.outline.box) or not generous.box:
            return None
        consensus = min(overlap(box, one.outline.box) if one.outline.box else 0.0 for one in readings)
        appearance = _appearance(view, best.outline.enlarged > 0)
        return Sighting(view, best, generous, generous.box, consensus, appearance)


def _appearance(view: View, inside: BoolArray) -> FloatArray:
    features, cells = view.features[0], view.features.shape[-1]
    shares = inside.reshape(cells, -1, cells, len(inside) // cells).mean((1, 3), np.float32)
    # Less the crop's own mean, which has much the same direction in every picture.
    mean = np.tensordot(features, shares / max(float(shares.sum()), 1e-6) - 1 / cells**2)
    return mean / max(float(np.linalg.norm(mean)), 1e-6)
