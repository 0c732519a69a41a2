"""One box from two: the quick filter is steady but blind to shape, and the matcher is unbiased but noisy."""

import math

from keepsight.adaptive import parameters
from keepsight.adaptive.motion import distance
from keepsight.adaptive.parameters import ramp
from keepsight.adaptive.quick import Peak
from keepsight.box import Box


def fuse(peak: Peak, match: Box, quality: float, frames: int) -> Box:
    """Move the quick filter's box towards `match`, of which the matcher expects an overlap of `quality`.

    The filter has run alone for `frames` frames.
    """
    quick = peak.box
    # A picture that has not changed gives no reason to change the box, whatever the matcher's small errors.
    change = ramp(peak.height, parameters.STILL, parameters.CHANGED)

    def gain(base: float, error: float) -> float:
        # A large disagreement is no noise.
        once = min(base * (change + abs(error) * math.sqrt(change)), 1)
        return 1 - (1 - once) ** frames

    apart = distance(quick, match)
    move = 1.0 if apart > 0.5 else gain(parameters.CENTRE_GAIN, apart)
    wider, taller = math.log(match.w / quick.w), math.log(match.h / quick.h)
    # A wrong size spoils every later crop, so sizes follow only a matcher that is sure of them.
    size, shape = (
        step * gain(parameters.SIZE_GAIN * ramp(quality, *parameters.SIZED), step)
        for step in ((wider + taller) / 2, (wider - taller) / 2)
    )
    if size < 0:
        size *= ramp(quick.side, parameters.TINY, 2 * parameters.TINY)
    (x, y), (to_x, to_y) = quick.centre, match.centre
    w, h = quick.w * math.exp(size + shape), quick.h * math.exp(size - shape)
    return Box.from_centre(x + move * (to_x - x), y + move * (to_y - y), w, h)
