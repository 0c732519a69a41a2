"""Active co-tracking (Meshgi et al.): the action is the margin within which the KNN asks the SVM."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from keepsight.box import Box
from keepsight.core.frames import FloatArray, Frame
from keepsight.core.policies import FixedPolicy, PolicyChoice, choose_policy
from keepsight.core.tracking import Engine, Estimate, Policy
from keepsight.cotracking import uncertainty, vote
from keepsight.cotracking.knn import NEGATIVES_A_FRAME, ShortMemory
from keepsight.cotracking.sampling import Grid, Mask, Sampler, grid, scaled
from keepsight.cotracking.settings import CotrackingSettings
from keepsight.cotracking.svm import PartSvm
from keepsight.cotracking.table import TablePolicy
from keepsight.models import weights

# Raise this when a change to the features or the KNN makes trained tables wrong.
STATE_VERSION = 1
SHIPPED_TABLE = "qact-table.npz"

LOST_REACH = 1.75
# Log odds that a sample at the grid's edge must have to spare: to be preferred to one at the centre,
# and to end a loss, since the further off it is, the likelier it is something else.
MOTION_COST = 1.0
RETURN_COST = 1.5
# After this many lost frames, every other frame looks elsewhere in the picture, and asks for more.
ROAM_AFTER = 4
ROAM_COST = 2.5
# Samples nearer to the box than this, in cells, overlap it too much to be the KNN's negatives.
NEGATIVE_DISTANCE = 2.5
WRONG_SCALES = math.exp(0.15), math.exp(-0.15)
# Successive frames are so alike that the SVM gains nothing from storing each.
SVM_STRIDE = 2
SMALLEST_SIDE = 6.0


@dataclass
class Seen:
    """The grid, as the KNN scores it."""

    frame: Frame
    around: Box
    grid: Grid
    features: FloatArray
    samples: FloatArray
    logits: FloatArray
    scores: FloatArray
    state: FloatArray  # the histogram of uncertainty


class Labelling(NamedTuple):
    """How the last frame's grid was labelled."""

    around: Box
    grid: Grid
    histogram: FloatArray
    margin: float
    queried: Mask
    logits: FloatArray  # each from the classifier that labelled the sample


class CotrackingEngine(Engine[Seen]):
    """`sample_count` and `query_count` are the samples scored since `start`, in all and by the SVM."""

    settings: CotrackingSettings
    state_shape = (uncertainty.BINS,)
    labelling: Labelling | None = None

    def __init__(self, settings: CotrackingSettings) -> None:
        self.settings = settings
        self.action_count = len(uncertainty.MARGINS) if settings.rule == "active" else 1
        self._scales = np.array([1, settings.scale_step, 1 / settings.scale_step], np.float32)

    def signature(self) -> dict[str, Any]:
        return {**super().signature(), "version": STATE_VERSION}

    def start(self, frame: Frame, box: Box) -> None:
        settings = self.settings
        self.box = box
        self.sample_count = self.query_count = self._time = self._lost_for = 0
        self.labelling = None
        self._smallest = min(box.side, SMALLEST_SIDE)
        self._classic = uncertainty.ClassicRule()
        self.sampler = Sampler(frame, box, settings.cells)
        shape = self.sampler.rows, self.sampler.columns

        self.svm = PartSvm(*shape, settings.cells, settings.memory, settings.part_cost)
        features = self._store_for_svm(frame)
        self._first_close_ups = self._close_ups(frame, box)
        self._retrain()

        self.knn = ShortMemory(*shape, settings.interval, settings.neighbours)
        samples = self.knn.describe(features)
        target = samples[len(samples) // 2]
        others = samples[grid(settings.cells).squared_distance > NEGATIVE_DISTANCE**2]
        self.knn.start(target, others[np.argsort(-(others * target).sum(axis=1))])

    def observe(self, frame: Frame) -> Seen:
        reach = round(self.settings.cells * LOST_REACH) if self._lost_for else self.settings.cells
        turn, roaming = divmod(self._lost_for - ROAM_AFTER, 2)
        around = self.sampler.tile(frame, self.box, reach, turn) if roaming and turn >= 0 else self.box
        features = self.sampler.window(frame, around, reach)
        samples = self.knn.describe(features)
        logits = self.knn.logits(samples)
        scores = uncertainty.score(logits)
        state = uncertainty.histogram(scores)
        return Seen(frame, around, grid(reach), features, samples, logits, scores, state)

    def apply(self, seen: Seen, action: int) -> Estimate:
        self._time += 1
        labelling = self.labelling = self._label(seen, action)
        best, doubt = self._best(seen, labelling.logits)
        evidence = labelling.logits[best] - doubt
        if evidence > 0:
            shift = vote.position(labelling.logits, seen.grid, best)
            box, closer = self._refine(seen.frame, self.sampler.moved(seen.around, *shift), labelling.margin)
            # Neither look can report a target that the other firmly denies.
            evidence = (evidence + closer - doubt) / 2
            if evidence > 0:
                self.box = box
                if uncertainty.score(closer) >= self.settings.learn_above:
                    self._learn(seen, labelling.logits, shift)
        self._lost_for = 0 if evidence > 0 else self._lost_for + 1
        if self._time % self.settings.interval == 0:
            self._retrain()
        return Estimate(self.box, float(uncertainty.score(evidence)), self._lost_for > 0)

    def _best(self, seen: Seen, logits: FloatArray) -> tuple[int, float]:
        """The sample most likely to be the target, and the log odds that it must have to spare."""
        if seen.around is not self.box:
            return int(logits.argmax()), ROAM_COST
        distance = seen.grid.squared_distance
        best = int((logits - MOTION_COST * distance / seen.grid.reach**2).argmax())
        return best, RETURN_COST * min(distance[best] / self.settings.cells**2, 1) if self._lost_for else 0

    def _label(self, seen: Seen, action: int) -> Labelling:
        classic = self.settings.rule == "classic"
        margin = float(uncertainty.MARGINS[-1 if classic else action])
        queried = uncertainty.queried(seen.scores, margin)
        answers = self.svm.logits(seen.features, queried.reshape(seen.grid.shape))
        logits = seen.logits.copy()
        logits[queried] = self._classic(logits, answers) if classic else answers
        self.sample_count += len(logits)
        self.query_count += len(answers)
        return Labelling(seen.around, seen.grid, seen.state, margin, queried, logits)

    def _refine(self, frame: Frame, box: Box, margin: float) -> tuple[Box, FloatArray]:
        """Vote again among 3x3 samples at each scale, centred on `box`. Also gives the best one's log odds.

        Scales compare fairly only on a centred grid, and only if one classifier scores them all.
        """
        near = grid(1)
        windows = self._close_ups(frame, box)
        if margin > 0:
            logits = self._rigid_logits(windows) - self._lean
            self.query_count += logits.size
        else:
            logits = np.array([self.knn.logits(self.knn.describe(window)) for window in windows])
        self.sample_count += logits.size

        x, y = self.sampler.moved(box, *vote.position(logits[0], near, len(near.shifts) // 2)).centre
        factor = max(vote.scale(logits.max(axis=1), self._scales), self._smallest / box.side)
        factor = min(factor, 2 * frame.width / box.w, 2 * frame.height / box.h)
        x, y = min(max(x, 0), frame.width), min(max(y, 0), frame.height)
        return Box.from_centre(x, y, box.w * factor, box.h * factor), np.asarray(logits.max())

    def _close_ups(self, frame: Frame, box: Box) -> list[FloatArray]:
        return [self.sampler.close_up(frame, scaled(box, float(factor)), 1) for factor in self._scales]

    def _rigid_logits(self, windows: list[FloatArray]) -> FloatArray:
        everything = np.ones(grid(1).shape, np.bool_)
        return np.array([self.svm.logits(window, everything, rigid=True) for window in windows])

    def _retrain(self) -> None:
        """Also measure how the scores lean around the first box. Left in, that makes a still target creep."""
        self.svm.retrain()
        logits = self._rigid_logits(self._first_close_ups)
        # Each sample against its opposite: mirrored through the centre, with the two other scales swapped.
        self._lean = (logits - logits[[0, 2, 1], ::-1]) / 2

    def _learn(self, seen: Seen, logits: FloatArray, shift: FloatArray) -> None:
        """The KNN keeps the box as its positive, and as negatives the best-scoring samples away from it."""
        background = np.square(seen.grid.shifts - shift).sum(axis=1) > NEGATIVE_DISTANCE**2
        if not self.settings.check_labels:
            background &= logits <= 0
        candidates = np.flatnonzero(background)
        hardest = candidates[np.argsort(logits[candidates])[-NEGATIVES_A_FRAME:]]
        target = self.knn.describe(self.sampler.close_up(seen.frame, self.box, 0))[0]
        self.knn.add(target, seen.samples[hardest])
        if self._time % min(SVM_STRIDE, self.settings.interval) == 0:
            self._store_for_svm(seen.frame)

    def _store_for_svm(self, frame: Frame) -> FloatArray:
        features = self.sampler.window(frame, self.box, self.settings.cells)
        others = [self.sampler.close_up(frame, scaled(self.box, factor), 0) for factor in WRONG_SCALES]
        self.svm.add(self._time, features, others)
        return features


def build(policy: PolicyChoice, threads: int | None, **settings: Any) -> tuple[CotrackingEngine, Policy]:
    """`qact`. Its kernels run on the calling thread, whatever `threads` says."""
    engine = CotrackingEngine(CotrackingSettings.of(**settings))
    if engine.settings.rule == "classic":
        return engine, choose_policy(policy, {"fixed": lambda: FixedPolicy(0)})
    named = {
        "q-learning": lambda: TablePolicy.load(weights.find(SHIPPED_TABLE), engine),
        "fixed": lambda: FixedPolicy(uncertainty.nearest_action(engine.settings.margin)),
        "knn": lambda: FixedPolicy(0),
        "svm": lambda: FixedPolicy(engine.action_count - 1),
    }
    return engine, choose_policy(policy, named, lambda path: TablePolicy.load(path, engine))


def build_classic(
    policy: PolicyChoice, threads: int | None, **settings: Any
) -> tuple[CotrackingEngine, Policy]:
    """`cotrack`."""
    return build(policy, threads, **{"rule": "classic", **settings})
