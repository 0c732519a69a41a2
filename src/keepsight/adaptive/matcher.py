"""The strong model at run time: a network that finds the target from a pool of memories."""

import hashlib
from pathlib import Path

import numpy as np
from numba import njit
from numpy.typing import NDArray

from keepsight.adaptive import colour
from keepsight.adaptive.match import Look, Match, best_match, expect
from keepsight.adaptive.settings import AdaptiveSettings
from keepsight.adaptive.window import MAX_CONTEXT, NARROW, SIZE, Window
from keepsight.box import Box
from keepsight.frames import FloatArray, Frame
from keepsight.network import Network

FINDER, INTEGER_FINDER, MEMORISER = "matcher.onnx", "matcher-int8.onnx", "memoriser.onnx"
NARROW_FINDER, NARROW_MEMORISER = "matcher-narrow.onnx", "memoriser-narrow.onnx"
FIRST, RECENT = 0, 1  # the slots of remembered views
RATE = 0.02  # of the averages, for each frame
ANCHORING = 0.3  # the share of the averages that the first view keeps for good


class Matcher:
    """Holds three memories: the first view, a recent one, and running averages of a filter and of colours."""

    def __init__(self, folder: Path, settings: AdaptiveSettings, threads: int | None) -> None:
        finder = INTEGER_FINDER if settings.integers and (folder / INTEGER_FINDER).is_file() else FINDER
        files = {SIZE: (finder, MEMORISER)}
        if settings.integers and settings.narrow and (folder / NARROW_FINDER).is_file():
            files[NARROW] = NARROW_FINDER, NARROW_MEMORISER
        self._finders, self._memorisers = (
            {size: Network(folder / names[i], threads) for size, names in files.items()} for i in (0, 1)
        )
        self._context = settings.context
        # Of the float network either way: the twins answer alike, so one policy suits both.
        self.digest = hashlib.sha256(
            (folder / FINDER).read_bytes() + self._memorisers[SIZE].model
        ).hexdigest()
        self.looks = 0  # runs of the network since `start`: nearly all of the tracker's cost

    def start(self, frame: Frame, box: Box) -> Match:
        """Remember the first view, and give its match with itself."""
        # Embedding the first crop takes a whole look, with memories that do not matter.
        shapes = [*self._finders[SIZE].input_shapes[1:5], (2, colour.BINS)]
        blanks = [np.ones(shape, np.float32) for shape in shapes]
        self._views, self._averages = blanks[:2], blanks[2:]
        window = self.window(box)
        views, self._anchors = self._memory(self.look(frame, window), box)
        self._views = [np.stack([part, part], 1) for part in views]
        self.forget()
        match = best_match(self.look(frame, self.narrowed(window)), [expect(box, 0.2)])
        self.looks = 0
        return match

    def look(self, frame: Frame, window: Window, first_only: bool = False) -> Look:
        """`first_only` distrusts all that was learnt after the first frame."""
        self.looks += 1
        find, (crop, *rest) = self._finders[window.size], self.inputs(frame, window, first_only)
        cells, *embedded = find(_as_bytes(crop) if find.input_shapes[0][-1] == 4 else crop, *rest)
        return Look(window, first_only, crop[0], rest[-2][0, 0], cells[0], embedded)

    def inputs(self, frame: Frame, window: Window, first_only: bool = False) -> list[FloatArray]:
        """The network's: the crop, the memories, the colours' likelihood and the expected size."""
        image = window.cut(frame)
        views = [part[:, [FIRST, FIRST]] for part in self._views] if first_only else self._views
        *spectra, counts = self._anchors if first_only else self._averages
        colours, prior = colour.likelihood(image, counts), np.array([window.prior], np.float32)
        return [image[None], *views, *spectra, colours[None, None], prior]

    def histograms(self, first_only: bool) -> FloatArray:
        return (self._anchors if first_only else self._averages)[-1]

    def learn(self, match: Match, frames: int, keep_view: bool) -> None:
        """Blend a match into the averages, as much as over `frames` frames."""
        views, fresh = self._memory(match.look, match.box)
        for average, new, anchor in zip(self._averages, fresh, self._anchors, strict=True):
            _blend(average.ravel(), new.ravel(), anchor.ravel(), 1 - (1 - RATE) ** frames)
        if keep_view:
            for slots, view in zip(self._views, views, strict=True):
                slots[:, RECENT] = view

    def forget(self) -> None:
        """Drop all that was learnt after the first frame."""
        self._averages = [part.copy() for part in self._anchors]
        for slots in self._views:
            slots[:, RECENT] = slots[:, FIRST]

    def window(self, box: Box) -> Window:
        """Wider for a small target: it moves more for its size, and enlarging it adds no detail."""
        smallness = min(max((60 - box.side) / 35, 0), 1)
        return Window.around(box, min(self._context + 0.6 * smallness, MAX_CONTEXT))

    def narrowed(self, window: Window) -> Window:
        """The middle of `window` if there is a network for that, or else all of it."""
        return window.middle(min(self._finders))

    def _memory(self, look: Look, box: Box) -> tuple[list[FloatArray], list[FloatArray]]:
        place = look.window.to_crop(box)
        memorise = self._memorisers[look.window.size]
        keys, labels, *spectra = memorise(*look.embedded, np.array([place], np.float32))
        return [keys, labels], [*spectra, colour.histograms(look.image, *place)]


@njit(cache=True, fastmath=True)
def _as_bytes(crop: FloatArray) -> NDArray[np.uint8]:
    """(1, 3, size, size) to (1, size, size, 4), for a network in integers."""
    planes = crop.reshape(3, -1)
    blue, green, red = planes[0], planes[1], planes[2]
    pixels, half = np.empty(len(blue), np.uint32), np.float32(0.5)
    for i in range(len(pixels)):
        pixels[i] = np.int32(blue[i] + half) | np.int32(green[i] + half) << 8 | np.int32(red[i] + half) << 16
    return pixels.view(np.uint8).reshape(1, crop.shape[2], crop.shape[3], 4)


@njit(cache=True, fastmath=True)
def _blend(average: FloatArray, new: FloatArray, anchor: FloatArray, rate: float) -> None:
    keep, take, hold = np.float32(1 - rate), np.float32(rate * (1 - ANCHORING)), np.float32(rate * ANCHORING)
    for i in range(len(average)):
        # The constant keeps colours that are never seen again from decaying into slow subnormal numbers.
        average[i] = keep * average[i] + take * new[i] + hold * anchor[i] + np.float32(1e-20)
