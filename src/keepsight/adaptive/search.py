"""Where to look next for a lost target, a few windows a frame."""

import math

import numpy as np

from keepsight.adaptive import colour
from keepsight.adaptive.geometry import Window
from keepsight.adaptive.matcher import Matcher
from keepsight.adaptive.motion import bounded
from keepsight.adaptive.parameters import EAGER, PROMISING, SEARCH_CONTEXT, ZOOMS
from keepsight.adaptive.response import Bump, Candidate, Taken, best_candidate
from keepsight.box import Box
from keepsight.core.crop import crop
from keepsight.core.frames import FloatArray, Frame
from keepsight.core.steps import Steps

MAP_PIXELS = 150_000  # the most that the colour map may read
USEFUL = 0.4  # of a window's extent, on each side of its centre, in which a target shows well


class Search:
    """Visits the whole frame, but most often the places that have the target's colours or lie near `home`."""

    def __init__(self, frame: Frame, home: Box) -> None:
        self.home = home
        # About three map cells, of four pixels each, across the target.
        zoom = min(12 / home.side, math.sqrt(MAP_PIXELS / (frame.width * frame.height)))
        columns, rows = (max(round(length * zoom / 4), 1) for length in (frame.width, frame.height))
        self._xs = (np.arange(columns) + 0.5) * frame.width / columns
        self._ys = (np.arange(rows) + 0.5) * frame.height / rows
        self._waited = np.ones((rows, columns), np.float32)
        self._frames = self._visits = 0
        # The more windows it takes to cover the frame, the fewer can be spared for other sizes.
        self._zoom_every = 2 if frame.width * frame.height < 15 * (SEARCH_CONTEXT * home.side) ** 2 else 6
        x, y = home.centre
        distance = np.hypot(self._xs - x, self._ys[:, None] - y) / home.side
        self._nearness = (1 + 2 / (1 + (distance / 4) ** 2)).astype(np.float32)

    def best(
        self, frame: Frame, matcher: Matcher, number: int, taken: Taken, first_only: bool = False
    ) -> Steps[Candidate]:
        """The best of the next windows. If it is promising, it is judged again from a centred crop."""
        candidates = []
        for window in self._windows(frame, matcher.histograms(first_only), matcher.wide, number):
            response = yield from matcher.respond(frame, window, first_only)
            candidates.append(best_candidate(response, [Bump(self.home, 0.7)], 0.3, taken))
        best = max(candidates, key=lambda candidate: candidate.posterior)
        if best.logit > PROMISING:
            best = yield from matcher.centred(frame, bounded(best.box, frame), first_only, taken)
        return best

    def _windows(self, frame: Frame, counts: FloatArray, size: int, number: int) -> list[Window]:
        """The next frame's `number` windows, or fewer in a long search. Every third window is at home."""
        self._frames += 1
        interest = self._nearness * self._colour_interest(frame, counts)
        self._waited += 1
        windows = []
        for _ in range(number if self._frames <= EAGER else max(number // 2, 1)):
            roamed, roaming = divmod(self._visits, 3)
            self._visits += 1
            row, column = np.unravel_index((interest * self._waited).argmax(), interest.shape)
            turn, usual_size = divmod(2 * roamed + roaming, self._zoom_every)
            zoom = 1.0 if usual_size or not roaming else ZOOMS[(turn - 1) % len(ZOOMS)]
            x, y = (self._xs[column], self._ys[row]) if roaming else self.home.centre
            box = Box.from_centre(x, y, self.home.w * zoom, self.home.h * zoom)
            windows.append(window := _inside(Window.around(box, size / SEARCH_CONTEXT, size), frame))
            (x, y), (width, height) = window.centre, np.multiply(window.extent, USEFUL / max(zoom, 1))
            self._waited[np.ix_(abs(self._ys - y) < height, abs(self._xs - x) < width)] = 0
            self._waited[row, column] *= not roaming
        return windows

    def _colour_interest(self, frame: Frame, counts: FloatArray) -> FloatArray:
        rows, columns = self._waited.shape
        extent = frame.width, frame.height
        image = crop(frame, (extent[0] / 2, extent[1] / 2), extent, (4 * columns, 4 * rows))
        alike = np.pad(np.maximum(colour.likelihood(image, counts), 0), 1, mode="edge")
        alike = alike[:-2] + 2 * alike[1:-1] + alike[2:]
        alike = alike[:, :-2] + 2 * alike[:, 1:-1] + alike[:, 2:]
        return 0.1 + (alike / max(float(alike.max()), 1.0)) ** 2


def _inside(window: Window, frame: Frame) -> Window:
    """Moved so that little of it is spent outside the frame."""
    x, y = (
        min(max(middle, min(USEFUL * extent, limit / 2)), max(limit - USEFUL * extent, limit / 2))
        for middle, extent, limit in zip(
            window.centre, window.extent, (frame.width, frame.height), strict=True
        )
    )
    return window._replace(centre=(x, y))
