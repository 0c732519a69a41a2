"""Active co-tracking (Meshgi et al.): the action is the margin within which the KNN asks the SVM."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from keepsight.box import Box
from keepsight.core.frames import FloatArray, Frame
from keepsight.core.motion import inside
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


class Look(NamedTuple):
    """What the samples at three scales around a voted box say."""

    box: Box
    logit: np.float32  # the best one's
    queries: int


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
    # What `offers` has worked out, and `apply` need not again.
    answers: FloatArray | None = None  # the SVM's, for every sample
    looks: dict[tuple[Box, bool], Look] = field(default_factory=dict)


class Labelling(NamedTuple):
    """How the last frame's grid was labelled."""

    around: Box
    grid: Grid
    histogram: FloatArray
    margin: float
    queried: Mask
    logits: FloatArray  # each from the classifier that labelled the sample


class Offer(NamedTuple):
    """Where one labelling puts the target."""

    box: Box
    evidence: float  # log odds; at 0 or less the target is lost
    shift: FloatArray | None = None  # in cells
    look: Look | None = None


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
        self._first_close_ups = self.sampler.close_ups(frame, box, self._scales)
        self._retrain()

        self.knn = ShortMemory(*shape, settings.interval, settings.neighbours)
        samples = self.knn.describe(features)
        target = samples[len(samples) // 2]
        others = samples[grid(settings.cells).squared_distance > NEGATIVE_DISTANCE**2]
        self.knn.start(target, others[np.argsort(-(others * target).sum(axis=1))])

    def observe(self, frame: Frame) -> Seen:
        lost_for = self._lost_for if self.settings.widen_search else 0
        reach = round(self.settings.cells * LOST_REACH) if lost_for else self.settings.cells
        turn, roaming = divmod(lost_for - ROAM_AFTER, 2)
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
        best = int((labelling.logits - self._costs(seen)).argmax())
        self.box, evidence, shift, look = self._offer(seen, labelling.logits, labelling.margin, best)
        self.sample_count += len(labelling.logits)
        self.query_count += int(labelling.queried.sum())
        if look and shift is not None:
            self.sample_count += self._lean.size
            self.query_count += look.queries
            if evidence > 0 and uncertainty.score(np.asarray(look.logit)) >= self.settings.learn_above:
                self._learn(seen, labelling.logits, shift)
        self._lost_for = 0 if evidence > 0 else self._lost_for + 1
        if self._time % self.settings.interval == 0:
            self._retrain()
        return Estimate(self.box, float(uncertainty.score(np.asarray(evidence))), self._lost_for > 0)

    def offers(self, seen: Seen) -> tuple[list[Box], NDArray[np.float64]]:
        """The box that `apply` would give for each margin, and the share of the grid that it would query."""
        seen.answers = self.svm.logits(seen.features, np.ones(seen.grid.shape, np.bool_))
        queried = uncertainty.queried(seen.scores, uncertainty.MARGINS[:, None])
        logits = np.where(queried, seen.answers, seen.logits)
        bests = (logits - self._costs(seen)).argmax(1)
        # A margin matters only through the best sample and its neighbours, so most margins agree.
        keys = np.arange(len(logits))
        if self.settings.vote == "peak":
            for best in set(bests.tolist()):
                near = (abs(seen.grid.shifts - seen.grid.shifts[best]) <= 1).all(1)
                keys[bests == best] = 100 * (best + 1) + queried[bests == best][:, near].sum(1)
            keys[0] = 0
        _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
        margins = uncertainty.MARGINS.tolist()
        boxes = [self._offer(seen, logits[one], margins[one], int(bests[one])).box for one in firsts]
        return [boxes[index] for index in which], queried.mean(1)

    def _label(self, seen: Seen, action: int) -> Labelling:
        classic = self.settings.rule == "classic"
        margin = float(uncertainty.MARGINS[-1 if classic else action])
        queried = uncertainty.queried(seen.scores, margin)
        if seen.answers is None:
            answers = self.svm.logits(seen.features, queried.reshape(seen.grid.shape))
        else:
            answers = seen.answers[queried]
        logits = seen.logits.copy()
        logits[queried] = self._classic(logits, answers) if classic else answers
        return Labelling(seen.around, seen.grid, seen.state, margin, queried, logits)

    def _costs(self, seen: Seen) -> FloatArray | int:
        return MOTION_COST * seen.grid.squared_distance / seen.grid.reach**2 if seen.around is self.box else 0

    def _doubt(self, seen: Seen, sample: int) -> float:
        """The log odds that `sample` must have to spare."""
        if seen.around is not self.box:
            return ROAM_COST
        distance = seen.grid.squared_distance[sample]
        return RETURN_COST * min(distance / self.settings.cells**2, 1) if self._lost_for else 0

    def _offer(self, seen: Seen, logits: FloatArray, margin: float, best: int) -> Offer:
        doubt = self._doubt(seen, best)
        evidence = logits[best] - doubt
        if evidence <= 0:
            return Offer(self.box, evidence)
        if self.settings.vote == "positives":
            # Those that overlap the best one, or a look-alike would pull the box half way to itself.
            near = (abs(seen.grid.shifts - seen.grid.shifts[best]) < self.settings.cells).all(1)
            shift = vote.of_positives(logits[near], seen.grid.shifts[near])
            look = self._vote_on_scale(seen.frame, self.sampler.moved(seen.around, *shift), margin)
            return Offer(look.box, evidence, shift, look)
        shift = vote.position(logits, seen.grid, best)
        key = self.sampler.moved(seen.around, *shift.tolist()), margin > 0
        look = seen.looks[key] = seen.looks.get(key) or self._look_again(seen.frame, *key)
        # Neither look can report a target that the other firmly denies.
        evidence = (evidence + look.logit - doubt) / 2
        return Offer(look.box if evidence > 0 else self.box, evidence, shift, look)

    def _look_again(self, frame: Frame, box: Box, by_svm: bool) -> Look:
        """Vote again among 3x3 samples at each scale, centred on `box`.

        Scales compare fairly only on a centred grid, and only if one classifier scores them all.
        """
        near, windows = grid(1), self.sampler.close_ups(frame, box, self._scales)
        logits = self.svm.rigid_logits(windows) - self._lean if by_svm else self._knn_logits(windows)
        box = self.sampler.moved(box, *vote.position(logits[0], near, len(near.shifts) // 2).tolist())
        factor = vote.scale(logits, self._scales)
        return Look(self._resized(frame, box, factor), logits.max(), logits.size * by_svm)

    def _vote_on_scale(self, frame: Frame, box: Box, margin: float) -> Look:
        """The paper's way: the same samples, labelled by eq. 3 like any others."""
        windows = self.sampler.close_ups(frame, box, self._scales)
        logits = self._knn_logits(windows)
        queried = uncertainty.queried(uncertainty.score(logits), margin)
        logits = np.where(queried, self.svm.rigid_logits(windows), logits)
        growth = vote.of_positives(logits.ravel(), np.log(self._scales).repeat(logits.shape[1]))
        return Look(self._resized(frame, box, math.exp(growth)), logits.max(), int(queried.sum()))

    def _resized(self, frame: Frame, box: Box, factor: float) -> Box:
        factor = min(
            max(factor, self._smallest / box.side), 2 * frame.width / box.w, 2 * frame.height / box.h
        )
        return Box.from_centre(*inside(box.centre, frame), box.w * factor, box.h * factor)

    def _knn_logits(self, windows: FloatArray) -> FloatArray:
        samples = np.concatenate([self.knn.describe(window) for window in windows])
        return self.knn.logits(samples).reshape(len(windows), -1)

    def _retrain(self) -> None:
        """Also measure how the scores lean around the first box. Left in, that makes a still target creep."""
        self.svm.retrain()
        logits = self.svm.rigid_logits(self._first_close_ups)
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
