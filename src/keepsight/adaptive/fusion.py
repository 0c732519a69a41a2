"""One box from two: the quick filter is steady but blind to shape, and the matcher is unbiased but noisy."""

import math

from keepsight.adaptive.match import Match
from keepsight.adaptive.quick import STILL, Glance
from keepsight.box import Box, overlap

MOVE_GAIN, SIZE_GAIN = 0.8, 0.7
CHANGED = 0.67  # the quick filter's peak under which the gains are whole
TINY = 10  # pixels a side


def fuse(glance: Glance, match: Match, usual_odds: float, frames: int) -> Box:
    """Move the quick filter's box towards the match. It has run alone for `frames` frames."""
    quick, strong = glance.box, match.box
    # A picture that has not changed gives no reason to change the box, whatever the matcher's small errors.
    change = _ramp(glance.peak, STILL, CHANGED)
    # Odds dip when a neighbour or an occluder joins the target, and the box would grow over both.
    trust = max(
        _ramp(match.quality, 0.35, 0.8) * (0.5 + 0.5 * _ramp(match.odds - usual_odds, -2.5, -0.5)), 0.05
    )

    def gain(base: float, error: float) -> float:
        # A large disagreement is no noise.
        once = min(base * (change + abs(error) * math.sqrt(change)), 1)
        return 1 - (1 - once) ** (frames**0.7)

    (x, y), (to_x, to_y) = quick.centre, strong.centre
    apart = math.hypot((to_x - x) / quick.w, (to_y - y) / quick.h)
    move = 1.0 if apart > 0.5 else gain(MOVE_GAIN * math.sqrt(trust), apart)
    wider, taller = math.log(strong.w / quick.w), math.log(strong.h / quick.h)
    # A wrong size spoils every later look, so sizes follow only a matcher that is sure of them.
    size, shape = (
        step * gain(SIZE_GAIN * trust**2, step) for step in ((wider + taller) / 2, (wider - taller) / 2)
    )
    if size < 0:
        # So few pixels give no evidence for fewer.
        size *= _ramp(quick.side, TINY, 2 * TINY)
    w, h = quick.w * math.exp(size + shape), quick.h * math.exp(size - shape)
    return Box.from_centre(x + move * (to_x - x), y + move * (to_y - y), w, h)


def coast(glance: Glance, match: Match, strength: float) -> Box:
    """The best guess when the matcher doubts that the target is there. The size stays."""
    expected = glance.around
    if strength < 0.7 and match.odds > -2 and overlap(match.box, expected) > 0.3:
        return Box.from_centre(*match.box.centre, expected.w, expected.h)
    return glance.box if strength > 0.5 else expected


def _ramp(value: float, zero: float, one: float) -> float:
    return min(max((value - zero) / (one - zero), 0), 1)
