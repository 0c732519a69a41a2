"""The strong model at run time: a network that finds the target from memories of different ages."""

import numpy as np
from numpy.typing import NDArray

from keepsight.adaptive import colour
from keepsight.adaptive.folder import Folder
from keepsight.adaptive.geometry import Window, axes
from keepsight.adaptive.parameters import (
    ANCHORING,
    FULLEST,
    LARGE,
    LEAST_CONTEXT,
    MEMORY_RATE,
    QUICK_SPREAD,
    SMALL,
    SMALL_CONTEXT,
    ramp,
)
from keepsight.adaptive.response import NOTHING, Bump, Candidate, Response, Taken, best_candidate
from keepsight.adaptive.settings import AdaptiveSettings
from keepsight.box import Box
from keepsight.core.frames import FloatArray, Frame
from keepsight.core.kernels import kernel
from keepsight.core.steps import Call, Steps, finish
from keepsight.models.network import Network, Providers

FIRST, RECENT = 0, 1  # the slots of remembered views


class Matcher:
    """Holds three memories: the first view, a recent one, and running averages of a filter and of colours."""

    def __init__(
        self,
        folder: Folder,
        settings: AdaptiveSettings,
        threads: int | None = None,
        providers: Providers = None,
    ) -> None:
        self.wide, self._context = max(folder.graphs), settings.context
        least = LEAST_CONTEXT * self.wide / self._context if settings.narrow else self.wide
        self._sizes = sorted(size for size in folder.graphs if size >= least)
        self._networks = {
            size: [
                Network(path, threads, providers, {"batch": 1, **axes(size)})
                for path in (folder.graphs[size].matcher, folder.graphs[size].encoder)
            ]
            for size in self._sizes
        }
        self.runs = 0  # of the network since `start`: most of the tracker's cost

    def window(self, box: Box, narrow: bool = False) -> Window:
        """The window to track `box` in, or with `narrow` its middle, if that holds the box."""
        context = self._context + SMALL_CONTEXT * ramp(box.side, LARGE, SMALL)
        window = Window.around(box, self.wide / context, self.wide)
        for size in self._sizes[:-1] if narrow else ():
            if max(window.prior) < FULLEST * size:
                return Window.around(box, self.wide / context, size)
        return window

    def start(self, frame: Frame, box: Box) -> None:
        """Remember the first view."""
        # Embedding the first crop takes a whole run, with memories that do not matter.
        shapes = [*self._networks[self.wide][0].input_shapes[1:5], (2, colour.BINS)]
        blanks = [np.ones(shape, np.float32) for shape in shapes]
        self._views, self._averages = blanks[:2], blanks[2:]
        views, self._anchors = self._encode(finish(self.respond(frame, self.window(box))), box)
        self._views = [np.stack([part, part], 1) for part in views]
        self.forget()
        self.runs = 0

    def forget(self) -> None:
        """Drop all that was learnt after the first frame."""
        self._averages = [part.copy() for part in self._anchors]
        for slots in self._views:
            slots[:, RECENT] = slots[:, FIRST]

    def centred(
        self, frame: Frame, box: Box, first_only: bool = False, taken: Taken = NOTHING
    ) -> Steps[Candidate]:
        """The candidate at `box`, from the most reliable kind of crop: centred on it and at its size."""
        response = yield from self.respond(frame, self.window(box, narrow=True), first_only)
        return best_candidate(response, [Bump(box, QUICK_SPREAD)], taken=taken)

    def respond(self, frame: Frame, window: Window, first_only: bool = False) -> Steps[Response]:
        """`first_only` distrusts all that was learnt after the first frame."""
        self.runs += 1
        network, (crop, *rest) = self._networks[window.size][0], self.inputs(frame, window, first_only)
        pixels = _as_bytes(crop) if network.input_shapes[0][-1] == 4 else crop
        cells, *embedding = yield Call(network, (pixels, *rest))
        return Response(window, first_only, crop[0], rest[-2][0, 0], cells[0], embedding)

    def inputs(self, frame: Frame, window: Window, first_only: bool = False) -> list[FloatArray]:
        """The network's: the crop, the memories, the colours' likelihood and the expected size."""
        image = window.cut(frame)
        views = [part[:, [FIRST, FIRST]] for part in self._views] if first_only else self._views
        *spectra, counts = self._anchors if first_only else self._averages
        colours, prior = colour.likelihood(image, counts), np.array([window.prior], np.float32)
        return [image[None], *views, *spectra, colours[None, None], prior]

    def histograms(self, first_only: bool) -> FloatArray:
        return (self._anchors if first_only else self._averages)[-1]

    def resemblance(self, candidate: Candidate) -> float:
        """From 0 to 1: how like the target's its colours are."""
        response = candidate.response
        counts = colour.histograms(response.image, *response.window.to_crop(candidate.box))
        return colour.resemblance(counts[0], self.histograms(first_only=False)[0])

    def learn(self, response: Response, box: Box, frames: int) -> None:
        """Keep `box` as the recent view, and blend it into the averages as much as over `frames` frames."""
        views, fresh = self._encode(response, box)
        for slots, view in zip(self._views, views, strict=True):
            slots[:, RECENT] = view
        for average, new, anchor in zip(self._averages, fresh, self._anchors, strict=True):
            _blend(
                average.ravel(),
                new.ravel(),
                anchor.ravel(),
                1 - (1 - MEMORY_RATE) ** min(frames, 15),
                ANCHORING,
            )

    def _encode(self, response: Response, box: Box) -> tuple[list[FloatArray], list[FloatArray]]:
        place, encoder = response.window.to_crop(box), self._networks[response.window.size][1]
        keys, labels, *spectra = encoder(*response.embedding, np.array([place], np.float32))
        return [keys, labels], [*spectra, colour.histograms(response.image, *place)]


@kernel(nogil=False, fastmath=True)
def _blend(average: FloatArray, new: FloatArray, anchor: FloatArray, rate: float, anchoring: float) -> None:
    keep, take, hold = np.float32(1 - rate), np.float32(rate * (1 - anchoring)), np.float32(rate * anchoring)
    for i in range(len(average)):
        # The constant keeps colours that are never seen again from decaying into slow subnormal numbers.
        average[i] = keep * average[i] + take * new[i] + hold * anchor[i] + np.float32(1e-20)


@kernel(nogil=False, fastmath=True)
def _as_bytes(crop: FloatArray) -> NDArray[np.uint8]:
    """(1, 3, size, size) to a quantised matcher's (1, size, size, 4): blue, green, red and nothing."""
    planes = crop.reshape(3, -1)
    blue, green, red = planes[0], planes[1], planes[2]
    pixels, half = np.empty(len(blue), np.uint32), np.float32(0.5)
    for i in range(len(pixels)):
        pixels[i] = np.int32(blue[i] + half) | np.int32(green[i] + half) << 8 | np.int32(red[i] + half) << 16
    return pixels.view(np.uint8).reshape(1, crop.shape[2], crop.shape[3], 4)
