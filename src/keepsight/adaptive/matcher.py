"""The strong model at run time: a network that finds the target from a pool of memories."""

from pathlib import Path

import numpy as np

from keepsight.adaptive import colour, networks
from keepsight.adaptive.match import Look, Match, best_match, expect
from keepsight.adaptive.settings import AdaptiveSettings
from keepsight.adaptive.window import MAX_CONTEXT, NARROW, SIZE, Window
from keepsight.box import Box
from keepsight.core.frames import FloatArray, Frame
from keepsight.core.kernels import kernel

FIRST, RECENT = 0, 1  # the slots of remembered views
RATE = 0.02  # of the averages, for each frame
ANCHORING = 0.3  # the share of the averages that the first view keeps for good
FULLEST = 0.85  # of a narrow crop's side, that a target may span


class Matcher:
    """Holds three memories: the first view, a recent one, and running averages of a filter and of colours."""

    def __init__(self, folder: Path, settings: AdaptiveSettings, threads: int | None) -> None:
        self._networks, self.digest = networks.by_size(folder, settings, threads), networks.digest(folder)
        self._context = settings.context
        self.looks = 0  # runs of the network since `start`: most of the tracker's cost

    def start(self, frame: Frame, box: Box) -> Match:
        """Remember the first view, and give its match with itself."""
        # Embedding the first crop takes a whole look, with memories that do not matter.
        shapes = [*self._networks[SIZE].memory_shapes, (2, colour.BINS)]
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
        inputs = self.inputs(frame, window, first_only)
        cells, *embedded = self._networks[window.size].find(*inputs)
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

    def window(self, box: Box) -> Window:
        """Wider for a small target: it moves more for its size, and enlarging it adds no detail."""
        smallness = min(max((60 - box.side) / 35, 0), 1)
        return Window.around(box, min(self._context + 0.6 * smallness, MAX_CONTEXT))

    def narrowed(self, window: Window) -> Window:
        """The middle of `window` if that holds the target and has networks, or else all of it."""
        fits = NARROW in self._networks and max(window.prior) < FULLEST * NARROW
        return window.middle(NARROW) if fits else window

    def _memory(self, look: Look, box: Box) -> tuple[list[FloatArray], list[FloatArray]]:
        place = look.window.to_crop(box)
        memorise = self._networks[look.window.size].memorise
        keys, labels, *spectra = memorise(*look.embedded, np.array([place], np.float32))
        return [keys, labels], [*spectra, colour.histograms(look.image, *place)]


@kernel(nogil=False, fastmath=True)
def _blend(average: FloatArray, new: FloatArray, anchor: FloatArray, rate: float) -> None:
    keep, take, hold = np.float32(1 - rate), np.float32(rate * (1 - ANCHORING)), np.float32(rate * ANCHORING)
    for i in range(len(average)):
        # The constant keeps colours that are never seen again from decaying into slow subnormal numbers.
        average[i] = keep * average[i] + take * new[i] + hold * anchor[i] + np.float32(1e-20)
