"""The strong model at run time: a network that finds the target from a pool of memories."""

import hashlib
from pathlib import Path

import numpy as np
from numba import njit

from keepsight.adaptive import colour
from keepsight.adaptive.match import Look, Match, best_match, expect
from keepsight.adaptive.settings import AdaptiveSettings
from keepsight.adaptive.window import MAX_CONTEXT, Window
from keepsight.box import Box
from keepsight.frames import FloatArray, Frame
from keepsight.network import Network

FINDER, INTEGER_FINDER, MEMORISER = "matcher.onnx", "matcher-int8.onnx", "memoriser.onnx"
FIRST, RECENT = 0, 1  # the slots of remembered views
RATE = 0.02  # of the averages, for each frame
ANCHORING = 0.3  # the share of the averages that the first view keeps for good


class Matcher:
    """Holds three memories: the first view, a recent one, and running averages of a filter and of colours."""

    def __init__(self, folder: Path, settings: AdaptiveSettings, threads: int | None) -> None:
        finder = INTEGER_FINDER if settings.integers and (folder / INTEGER_FINDER).is_file() else FINDER
        self._find, self._memorise = Network(folder / finder, threads), Network(folder / MEMORISER, threads)
        self._context = settings.context
        # Of the float network either way: the twins answer alike, so one policy suits both.
        self.digest = hashlib.sha256((folder / FINDER).read_bytes() + self._memorise.model).hexdigest()
        self.looks = 0  # runs of the network since `start`: nearly all of the tracker's cost

    def start(self, frame: Frame, box: Box) -> Match:
        """Remember the first view, and give its match with itself."""
        # Embedding the first crop takes a whole look, with memories that do not matter.
        shapes = [*self._find.input_shapes[1:5], (2, colour.BINS)]
        blanks = [np.ones(shape, np.float32) for shape in shapes]
        self._views, self._averages = blanks[:2], blanks[2:]
        views, self._anchors = self._memory(self.look(frame, box), box)
        self._views = [np.stack([part, part], 1) for part in views]
        self.forget()
        match = best_match(self.look(frame, box), [expect(box, 0.2)])
        self.looks = 0
        return match

    def look(self, frame: Frame, around: Box | Window, first_only: bool = False) -> Look:
        """`first_only` distrusts all that was learnt after the first frame."""
        self.looks += 1
        window = around if isinstance(around, Window) else self._window(around)
        inputs = self.inputs(frame, window, first_only)
        cells, *embedded = self._find(*inputs)
        return Look(window, first_only, inputs[0][0], inputs[-2][0, 0], cells[0], embedded)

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

    def _window(self, box: Box) -> Window:
        """Wider for a small target: it moves more for its size, and enlarging it adds no detail."""
        smallness = min(max((60 - box.side) / 35, 0), 1)
        return Window.around(box, min(self._context + 0.6 * smallness, MAX_CONTEXT))

    def _memory(self, look: Look, box: Box) -> tuple[list[FloatArray], list[FloatArray]]:
        place = look.window.to_crop(box)
        keys, labels, *spectra = self._memorise(*look.embedded, np.array([place], np.float32))
        return [keys, labels], [*spectra, colour.histograms(look.image, *place)]


@njit(cache=True, nogil=True, fastmath=True)
def _blend(average: FloatArray, new: FloatArray, anchor: FloatArray, rate: float) -> None:
    keep, take, hold = np.float32(1 - rate), np.float32(rate * (1 - ANCHORING)), np.float32(rate * ANCHORING)
    for i in range(len(average)):
        # The constant keeps colours that are never seen again from decaying into slow subnormal numbers.
        average[i] = keep * average[i] + take * new[i] + hold * anchor[i] + np.float32(1e-20)
