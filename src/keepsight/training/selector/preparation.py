"""Chooses the clips on which the choice of filter can matter (Xie et al., §3.4)."""

from collections.abc import Sequence

import numpy as np

from keepsight.box import overlaps
from keepsight.core.errors import KeepsightError
from keepsight.core.policies import FixedPolicy
from keepsight.core.tracking import Tracker
from keepsight.selection.engine import PoolEngine
from keepsight.training.clips import Clip
from keepsight.training.progress import progress_bar
from keepsight.training.validation import track_clip

MAX_SHARE = 0.6  # of the frame's area
MODERATE = (0.3, 0.8)  # the always-updated filter's mean overlap
TRIAL_FRAMES = 100


def grade_clips(clips: Sequence[Clip], engine: PoolEngine) -> list[str]:
    """Call each clip too large, hopeless, moderate or easy."""
    baseline = Tracker(engine, FixedPolicy(engine.accumulated))
    grades = []
    with progress_bar("Grading clips", len(clips)) as advance:
        for clip in clips:
            grades.append(_grade(clip, baseline))
            advance(1)
    return grades


def _grade(clip: Clip, baseline: Tracker) -> str:
    if np.median(clip.truth[clip.present, 2:].prod(1)) >= MAX_SHARE * np.prod(clip.pixels.shape[1:3]):
        return "too large"
    boxes, truth = track_clip(baseline, clip, TRIAL_FRAMES)
    scored = np.isfinite(truth[:, 0])
    overlap = overlaps(boxes, truth)[scored].mean()
    return "hopeless" if overlap < MODERATE[0] else "easy" if overlap > MODERATE[1] else "moderate"


def moderate_clips(clips: Sequence[Clip], grades: Sequence[str]) -> list[Clip]:
    kept = [clip for clip, grade in zip(clips, grades, strict=True) if grade == "moderate"]
    if not kept:
        counts = ", ".join(f"{grades.count(grade)} {grade}" for grade in sorted(set(grades)))
        raise KeepsightError(
            f"No usable clip ({counts}). Training needs targets under {MAX_SHARE:.0%} of the frame, which "
            f"one filter follows with a mean overlap from {MODERATE[0]} to {MODERATE[1]}."
        )
    return kept
