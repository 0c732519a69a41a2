"""The short-memory classifier: a similarity-weighted vote of the nearest stored samples."""

import numpy as np

from keepsight.core.frames import FloatArray
from keepsight.cotracking.features import CHANNELS, COLOURS, FIRST_COLOUR, f32, kernel, uint64
from keepsight.cotracking.sampling import taper

BLOCK = 4
NEGATIVES_A_FRAME = 5
# A neighbour's vote weighs exp(SHARPNESS * cosine similarity).
SHARPNESS = 6.0
# Neighbours come in equal numbers from each class, but most samples are background: its log odds.
PRIOR = -1.0
# More than the SVM gives it, so that the two classifiers err on different samples.
COLOUR_WEIGHT = 1.5


@kernel
def _describe(features: FloatArray, rows: int, columns: int, weights: FloatArray) -> FloatArray:
    """Give every `rows` by `columns` sample of a map as a unit vector, pooled over 2x2 cells."""
    height, width = features.shape[:2]
    flat = features.reshape(height, width * CHANNELS)
    pooled = np.empty((height - 1, (width - 1) * CHANNELS), np.float32)
    for y in range(height - 1):
        for i in range(uint64((width - 1) * CHANNELS)):
            beside = i + uint64(CHANNELS)
            pooled[y, i] = flat[y, i] + flat[y, beside] + flat[y + 1, i] + flat[y + 1, beside]
    down, across = height - rows + 1, width - columns + 1
    length = uint64(rows // 2 * (columns // 2) * CHANNELS)
    samples = np.empty((down * across, length), np.float32)
    for sample in range(down * across):
        row, column = divmod(sample, across)
        to = uint64(0)
        for y in range(row, row + rows, 2):
            for x in range(column, column + columns, 2):
                for channel in range(uint64(features.shape[2])):
                    samples[sample, to + channel] = pooled[uint64(y), uint64(x * CHANNELS) + channel]
                to += uint64(CHANNELS)
        energy = f32(1e-12)
        for i in range(length):
            samples[sample, i] *= weights[i]
            energy += samples[sample, i] ** 2
        gain = f32(1) / np.sqrt(energy)
        for i in range(length):
            samples[sample, i] *= gain
    return samples


@kernel
def _similarities(stored: FloatArray, samples: FloatArray) -> FloatArray:
    """Compute `stored @ samples.T` in 4x4 blocks. BLAS would bring its own threads."""
    last_stored, last_sample = len(stored) - 1, len(samples) - 1
    products = np.empty((len(stored), len(samples)), np.float32)
    for j in range(0, len(samples), BLOCK):
        p, q, r, s = (
            uint64(j),
            uint64(min(j + 1, last_sample)),
            uint64(min(j + 2, last_sample)),
            uint64(min(j + 3, last_sample)),
        )
        for i in range(0, len(stored), BLOCK):
            a, b, c, d = (
                uint64(i),
                uint64(min(i + 1, last_stored)),
                uint64(min(i + 2, last_stored)),
                uint64(min(i + 3, last_stored)),
            )
            ap = aq = ar = as_ = bp = bq = br = bs = cp = cq = cr = cs = dp = dq = dr = ds = f32(0)
            for k in range(samples.shape[1]):
                w, x, y, z = samples[p, k], samples[q, k], samples[r, k], samples[s, k]
                v = stored[a, k]
                ap, aq, ar, as_ = ap + v * w, aq + v * x, ar + v * y, as_ + v * z
                v = stored[b, k]
                bp, bq, br, bs = bp + v * w, bq + v * x, br + v * y, bs + v * z
                v = stored[c, k]
                cp, cq, cr, cs = cp + v * w, cq + v * x, cr + v * y, cs + v * z
                v = stored[d, k]
                dp, dq, dr, ds = dp + v * w, dq + v * x, dr + v * y, ds + v * z
            products[a, p], products[a, q], products[a, r], products[a, s] = ap, aq, ar, as_
            products[b, p], products[b, q], products[b, r], products[b, s] = bp, bq, br, bs
            products[c, p], products[c, q], products[c, r], products[c, s] = cp, cq, cr, cs
            products[d, p], products[d, q], products[d, r], products[d, s] = dp, dq, dr, ds
    return products


@kernel
def _nearest(similarities: FloatArray, count: int) -> FloatArray:
    """Keep the `count` largest of each column, by an insertion sort that runs on whole rows."""
    best = np.full((count, similarities.shape[1]), -1, np.float32)
    for i in range(len(similarities)):
        for rank in range(count):
            for j in range(similarities.shape[1]):
                held, offered = best[rank, j], similarities[i, j]
                best[rank, j], similarities[i, j] = max(held, offered), min(held, offered)
    return best


@kernel
def _vote(positives: FloatArray, negatives: FloatArray, samples: FloatArray, count: int) -> FloatArray:
    ayes = _nearest(_similarities(positives, samples), count)
    noes = _nearest(_similarities(negatives, samples), count)
    logits = np.empty(len(samples), np.float32)
    for j in range(len(samples)):
        votes_for = votes_against = f32(0)
        for rank in range(count):
            votes_for += np.exp(f32(SHARPNESS) * ayes[rank, j])
            votes_against += np.exp(f32(SHARPNESS) * noes[rank, j])
        logits[j] = np.log(votes_for / votes_against) + f32(PRIOR)
    return logits


class ShortMemory:
    """Remembers the first frame's target, and the samples of the last `span` frames that it learned from."""

    def __init__(self, rows: int, columns: int, span: int, neighbours: int) -> None:
        self.rows, self.columns, self.span, self.neighbours = rows, columns, span, neighbours
        channels = np.ones(CHANNELS, np.float32)
        channels[FIRST_COLOUR : FIRST_COLOUR + COLOURS] = COLOUR_WEIGHT
        self._weights = (np.sqrt(taper(rows // 2, columns // 2))[:, :, None] * channels).ravel()
        self._turn = 0

    def describe(self, features: FloatArray) -> FloatArray:
        """Every sample of a map, in reading order: (samples, length)."""
        return _describe(np.ascontiguousarray(features), self.rows, self.columns, self._weights)

    def start(self, positive: FloatArray, negatives: FloatArray) -> None:
        """Fill the whole memory from the first frame. `negatives` come hardest first."""
        # The last row is never overwritten, so that the target as it was given is always known.
        self.positives = np.tile(positive, (self.span + 1, 1))
        self.negatives = np.resize(negatives, (self.span * NEGATIVES_A_FRAME, len(positive)))

    def add(self, positive: FloatArray, negatives: FloatArray) -> None:
        """Replace the oldest frame's samples. `negatives` has at most NEGATIVES_A_FRAME rows."""
        self.positives[self._turn] = positive
        self.negatives[self._turn * NEGATIVES_A_FRAME :][: len(negatives)] = negatives
        self._turn = (self._turn + 1) % self.span

    def logits(self, samples: FloatArray) -> FloatArray:
        """The log odds of the vote of each sample's nearest positives against its nearest negatives."""
        return _vote(self.positives, self.negatives, samples, self.neighbours)
