"""An object that is seen to cross the picture's border can only come back across it."""

import numpy as np

from keepsight.hiding.edges import OUTWARD, sides
from keepsight.hiding.tracks import Floats

#: An object is leaving if, at its latest pace, it will be out within this time.
LEAVING_SECONDS = 1.0
#: A strip is as deep as the object, but at most this share of the picture.
DEEPEST_STRIP = 0.06
_TOUCHING = 0.1  # in box sides


def touches(edges: Floats, picture: Floats) -> bool:
    return bool(((picture - edges) * OUTWARD <= _TOUCHING * sides(edges)).any())


def exit_strips(path: Floats, times: Floats, picture: Floats) -> list[Floats]:
    """A strip along each border that an object is crossing at the end of its path. None if it stays in view.

    `path` holds its edges in unbroken frames. With time reversed, the same finds where an object came in.
    """
    recent = path[np.abs(times - times[-1]) <= LEAVING_SECONDS]
    if len(recent) < 2:
        return []
    # From each border to the box's near edge and to its far one.
    clearance = (picture - recent) * OUTWARD
    depth = (picture - np.roll(recent, 2, -1)) * OUTWARD
    # A quick object is last seen a step short of the border.
    reach = _TOUCHING * sides(recent[-1]) + np.maximum(depth[-2] - depth[-1], 0)
    # Someone cut off at the waist touches the border without leaving, hence the depth must halve.
    leaving = (clearance[-1] <= reach) & (depth.max(0) >= 2 * depth[-1])
    strips = []
    for border in np.flatnonzero(leaving):
        extent = (depth - np.maximum(clearance, 0))[:, border].max()
        strip = picture.copy()
        strip[border - 2] = picture[border] - OUTWARD[border] * min(
            extent, DEEPEST_STRIP * picture[2 + border % 2]
        )
        strips.append(strip)
    return strips
