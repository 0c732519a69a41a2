"""The long-memory classifier: a linear SVM with a root filter and four movable parts.

A sample is a position in a feature map, so one stored map holds a frame's whole grid of samples.
The solver is dual coordinate descent on the squared hinge loss (Hsieh et al., "A dual coordinate
descent method for large-scale linear SVM"), with the parts' places as latent values that are
chosen when a sample is mined (Felzenszwalb et al.).
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from keepsight.core import kernels
from keepsight.core.frames import FloatArray
from keepsight.cotracking.features import CHANNELS, f32, kernel, uint64
from keepsight.cotracking.sampling import Mask, grid, taper

type Places = NDArray[np.int8]

PARTS = 4
ROOT, MOVABLE = 0, 1
BIAS_FEATURE = 0.3
# The hinge asks the target to score at least 1 and background at most BACKGROUND. A near miss may score in
# between, by a Gaussian of its distance in cells, which gives the score a peak that a vote can locate.
BACKGROUND = -0.2
WRONG_SCALE = 0.5
LOGITS_A_MARGIN = 6.0
# Half the inverse of the usual C. The first frame's labels are the only sure ones, so they get less slack.
SLACK, FIRST_SLACK = 0.5, 0.15
FIRST_ROUNDS = 10
MINED_A_FRAME = 10
OLD_FRAMES_MINED = 2

inlined = kernels.kernel(inline="always", fastmath=True)


@inlined
def _quarter(
    filters: FloatArray, layer: int, part: int, features: FloatArray, row: int, column: int
) -> float:
    """One quarter's response, for a sample whose top-left cell is (row, column).

    `filters` is (2, PARTS, rows, columns * CHANNELS), and a map is (H, W * CHANNELS).
    """
    rows, length = filters.shape[2:]
    top, start = row + part // 2 * rows, uint64(column * CHANNELS + part % 2 * length)
    total = f32(0)
    for y in range(0, rows - 1, 2):
        for i in range(uint64(length)):
            total += filters[layer, part, y, i] * features[uint64(top + y), start + i]
            total += filters[layer, part, y + 1, i] * features[uint64(top + y + 1), start + i]
    if rows % 2:
        for i in range(uint64(length)):
            total += filters[layer, part, rows - 1, i] * features[uint64(top + rows - 1), start + i]
    return total


@kernel
def _score_grid(
    filters: FloatArray, features: FloatArray, wanted: Mask, cost: float
) -> tuple[FloatArray, Places]:
    """Score the wanted samples, each part at its best place within a cell."""
    rows, columns = wanted.shape
    scores = np.zeros((rows, columns), np.float32)
    places = np.zeros((rows, columns, PARTS, 2), np.int8)
    # Neighbouring samples share most of their parts' responses.
    responses = np.empty((PARTS, rows, columns), np.float32)
    known = np.zeros((rows, columns), np.bool_)
    for row in range(rows):
        for column in range(columns):
            if not wanted[row, column]:
                continue
            top, bottom = max(row - 1, 0), min(row + 2, rows)
            left, right = max(column - 1, 0), min(column + 2, columns)
            for y in range(top, bottom):
                for x in range(left, right):
                    if not known[y, x]:
                        known[y, x] = True
                        for part in range(PARTS):
                            responses[part, y, x] = _quarter(filters, MOVABLE, part, features, y, x)
            for part in range(PARTS):
                best, best_y, best_x = f32(-1e9), row, column
                for y in range(top, bottom):
                    for x in range(left, right):
                        value = responses[part, uint64(y), uint64(x)] - f32(
                            cost * ((y - row) ** 2 + (x - column) ** 2)
                        )
                        if value > best:
                            best, best_y, best_x = value, y, x
                places[row, column, part, 0] = best_y - row
                places[row, column, part, 1] = best_x - column
                scores[row, column] += best + _quarter(filters, ROOT, part, features, row, column)
    return scores, places


@kernel
def _score_rigid(joined: FloatArray, maps: FloatArray) -> FloatArray:
    """Score every sample of each map by one layer of filters: (maps, samples)."""
    down = maps.shape[1] - 2 * joined.shape[2] + 1
    across = (maps.shape[2] - 2 * joined.shape[3]) // CHANNELS + 1
    scores = np.zeros((len(maps), down * across), np.float32)
    for index in range(len(maps)):
        features = maps[index]
        for sample in range(down * across):
            row, column = divmod(sample, across)
            for part in range(PARTS):
                scores[index, sample] += _quarter(joined, 0, part, features, row, column)
    return scores


@kernel
def _descend(
    filters: FloatArray,
    bias: FloatArray,
    features: FloatArray,
    duals: FloatArray,
    places: Places,
    norms: FloatArray,
    bounds: FloatArray,
    prior: FloatArray,
    slack: float,
    cost: float,
    forget: bool,
) -> None:
    """Take one step on each active sample of a frame; or, with `forget`, take them all out.

    A sample is active while its squared norm is filled in; -1 asks for it. Duals carry the label's sign.
    A sample whose bound is 1 must score at least that, and any other at most its own bound.
    """
    size = len(duals)
    rows, length = filters.shape[2:]
    for index in range(size * size):
        # The positive goes first.
        row, column = divmod((index + size * size // 2) % (size * size), size)
        if norms[row, column] == 0:
            continue
        unmeasured = norms[row, column] < 0
        score, norm = bias[0], f32(BIAS_FEATURE**2)
        for piece in range(2 * PARTS):
            layer, part = divmod(piece, PARTS)
            down, across = layer * places[row, column, part, 0], layer * places[row, column, part, 1]
            score += _quarter(filters, layer, part, features, row + down, column + across)
            score -= f32(cost * (down * down + across * across))
            if unmeasured:
                top = row + down + part // 2 * rows
                start = uint64((column + across) * CHANNELS + part % 2 * length)
                for y in range(rows):
                    for i in range(uint64(length)):
                        norm += prior[part, y, i] * features[uint64(top + y), start + i] ** 2
        if unmeasured:
            norms[row, column] = norm
        old = duals[row, column]
        new = old + (bounds[row, column] - score - slack * old) / (norms[row, column] + slack)
        if forget or (new < 0) == (bounds[row, column] >= 1):
            new = norms[row, column] = 0
        duals[row, column] = new
        step = f32(new - old)
        if step == 0:
            continue
        bias[0] += step * BIAS_FEATURE**2
        for piece in range(2 * PARTS):
            layer, part = divmod(piece, PARTS)
            top = row + layer * places[row, column, part, 0] + part // 2 * rows
            start = uint64((column + layer * places[row, column, part, 1]) * CHANNELS + part % 2 * length)
            for y in range(rows):
                for i in range(uint64(length)):
                    filters[layer, part, y, i] += (
                        step * prior[part, y, i] * features[uint64(top + y), start + i]
                    )


class Samples:
    """A map whose centre is at the target, and the solver's state for each sample in it."""

    def __init__(self, features: FloatArray, bounds: FloatArray) -> None:
        self.features = np.ascontiguousarray(features).reshape(len(features), -1)
        self.bounds = bounds
        self.duals = np.zeros_like(bounds)
        self.norms = np.zeros_like(bounds)
        self.places = np.zeros((*bounds.shape, PARTS, 2), np.int8)


class StoredFrame(NamedTuple):
    time: int
    grid: Samples
    wrong_scales: list[Samples]


class PartSvm:
    """Learns from at most `memory` frames: the first, the latest, and ever fewer of the older ones.

    A part pays `part_cost` for each squared cell that it moves.
    """

    def __init__(self, rows: int, columns: int, reach: int, memory: int, part_cost: float) -> None:
        self.memory, self.part_cost = memory, part_cost
        self.filters = np.zeros((2, PARTS, rows // 2, columns // 2 * CHANNELS), np.float32)
        # Parts that stay at home cover the root's cells, so their sum scores a sample in half the work.
        self._joined = np.zeros_like(self.filters[:1])
        self.bias = np.zeros(1, np.float32)
        self.frames: list[StoredFrame] = []
        self.waiting: list[StoredFrame] = []
        self._turn = 0
        # The penalty on a weight grows towards the box's edge, where the background shows.
        freedom = taper(rows, columns)
        quarters = (freedom / freedom.sum()).reshape(2, rows // 2, 2, -1).swapaxes(1, 2)
        self._prior = np.repeat(quarters.reshape(PARTS, rows // 2, -1), CHANNELS, axis=2)
        distance = grid(reach).squared_distance.reshape(2 * reach + 1, -1)
        self._bounds = (BACKGROUND + (1 - BACKGROUND) * np.exp(-distance / 2)).astype(np.float32)
        self._near = distance <= 2

    def logits(self, features: FloatArray, wanted: Mask) -> FloatArray:
        """The log odds of the `wanted` samples, in reading order."""
        flat = features.reshape(len(features), -1)
        scores, _ = _score_grid(self.filters, flat, wanted, self.part_cost)
        return (scores[wanted] + self.bias) * LOGITS_A_MARGIN

    def rigid_logits(self, maps: FloatArray) -> FloatArray:
        """The (maps, samples) log odds with the parts at home, for (maps, H, W, CHANNELS)."""
        scores = _score_rigid(self._joined, maps.reshape(*maps.shape[:2], -1))
        return (scores + self.bias) * LOGITS_A_MARGIN

    def add(self, time: int, features: FloatArray, wrong_scales: Iterable[FloatArray]) -> None:
        """Keep, for the next `retrain`, a map centred on the target and single samples of the wrong size."""
        others = [Samples(one, np.full((1, 1), WRONG_SCALE, np.float32)) for one in wrong_scales]
        self.waiting.append(StoredFrame(time, Samples(features, self._bounds), others))

    def retrain(self) -> None:
        """Take in the waiting frames, going on from the present solution (Meshgi et al., eq. 4)."""
        if not self.waiting:
            return
        rounds = 1 if self.frames else FIRST_ROUNDS
        new, self.waiting = self.waiting, []
        self.frames += new
        while len(self.frames) > self.memory:
            self._forget_one(len(new))
        old = self.frames[: -len(new)]
        for _ in range(rounds):
            for _ in range(min(OLD_FRAMES_MINED, len(old))):
                self._turn += 1
                self._mine(old[self._turn % len(old)])
            for frame in new:
                self._mine(frame)
            for frame in self.frames:
                self._descend(frame)
        self._joined = self.filters.sum(axis=0, keepdims=True)

    def _forget_one(self, spared: int) -> None:
        """Drop the frame that leaves the smallest gap for its age; never the first, or the last `spared`."""
        times = np.array([frame.time for frame in self.frames])
        gaps = (times[2:] - times[:-2]) / np.sqrt(times[-1] - times[1:-1])
        self._descend(self.frames.pop(1 + int(gaps[: len(gaps) - spared + 1].argmin())), forget=True)

    def _mine(self, frame: StoredFrame) -> None:
        """Activate the target, its near misses, and the background that most exceeds its bound."""
        samples = frame.grid
        scores, places = _score_grid(self.filters, samples.features, np.ones_like(self._near), self.part_cost)
        idle = samples.norms == 0
        excess = np.where(idle & ~self._near, scores + self.bias - self._bounds, 0).ravel()
        worst = np.argpartition(excess, -MINED_A_FRAME)[-MINED_A_FRAME:]
        chosen = idle & self._near
        chosen.ravel()[worst[excess[worst] > 0]] = True
        # A near miss whose parts moved back on to the target would teach nothing about position.
        places[self._near] = 0
        samples.places[chosen] = places[chosen]
        samples.norms[chosen] = -1
        self._descend(frame)

    def _descend(self, frame: StoredFrame, forget: bool = False) -> None:
        slack = SLACK if frame.time else FIRST_SLACK
        for one in frame.wrong_scales:
            one.norms[0, 0] = one.norms[0, 0] or -1
        for one in (frame.grid, *frame.wrong_scales):
            state = one.features, one.duals, one.places, one.norms, one.bounds
            _descend(self.filters, self.bias, *state, self._prior, slack, self.part_cost, forget)
