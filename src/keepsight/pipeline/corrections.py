"""A correction replaces only the stretch in which a track is wrong.

A tracker runs from it each way, until it rejoins the track that the object's other keyframes give. That
track is the *reference*. Both arrays here begin in the correction's frame, and lead away from it.
"""

from collections.abc import Callable, Iterable
from contextlib import closing
from copy import copy

import numpy as np
from numpy.typing import NDArray

from keepsight.box import overlaps
from keepsight.core.tracking import Tracker
from keepsight.formats.rows import Keyframe
from keepsight.pipeline.merge import BOX, CONFIDENCE, LOST, WIDTH, Track
from keepsight.pipeline.plan import Stretch
from keepsight.pipeline.sweep import Leg, Masks
from keepsight.pipeline.tracks import Flags, Tracks, has_row
from keepsight.video.source import Pictures, Recording

#: Gives a correction's leg in a direction, as far as `is_enough` asks, or None if that is not to be had.
type Follow = Callable[[Keyframe, int, Track], Track | None]

#: A leg has rejoined once it agrees with the reference for this many frames in a row.
REJOIN = 5
# Beside the correction, agreement must be closer than the wrong box was, up to this overlap.
_CLOSEST = 0.8
# Over this many frames that falls to a loose overlap. A box on a half-hidden object starts a leg that stays
# too small, and which must still give way to a good track of the whole.
_FADING, _LOOSEST = 30, 0.3
# A row is replaced only if that raises its chance of being right by this much.
_UNCHANGED = 0.1
# Below this confidence, a tracker has lost its hold.
_SURE = 0.5
# A slip is this power of the doubt as likely, so that one bad frame outweighs many fair ones.
_SHARPNESS = 6
# Going backward decodes a whole stretch first, and most legs end within this many frames.
_FIRST_READ = 48


def correct(tracks: Tracks, stretches: Iterable[Stretch], follow: Follow) -> dict[int, Flags]:
    """Apply each stretch's corrections, in frame order. Returns the frames that they changed, by object."""
    changed = {id: np.zeros(len(track), bool) for id, track in tracks.items()}
    for stretch in stretches:
        if not stretch.corrections or stretch.id not in tracks:
            continue
        track, flags = tracks[stretch.id], changed[stretch.id]
        if not has_row(track[stretch.start : stretch.stop]).all():
            continue
        # The nearest keyframe behind, beyond which nothing may change.
        behind = stretch.start if stretch.first else -1
        for key in (key for key in stretch.corrections if key.frame < len(track)):
            back, on = slice(key.frame, behind if behind >= 0 else None, -1), slice(key.frame, stretch.stop)
            sides = [(-1, back, behind >= 0), (1, on, stretch.last is not None)]
            # Both sides read the row of this frame, so they are written together.
            mended = [
                (side, _mended(leg, track[side], anchored))
                for direction, side, anchored in sides
                if (leg := follow(key, direction, track[side])) is not None
            ]
            for side, rows in mended:
                track[side][: len(rows)], flags[side][: len(rows)] = rows, True
            behind = key.frame
    return changed


def follow(
    source: Recording, tracker: Tracker, leg: Leg, direction: int, reference: Track, masks: Masks
) -> Pictures:
    """Track a correction's `leg` by itself, for as long as it is needed, and yield each picture."""
    tracker, rows, due = copy(tracker), np.empty_like(reference), REJOIN + 1
    with closing(_pictures(source, leg.begin, direction, len(reference))) as pictures:
        for count, picture in enumerate(pictures, 1):
            estimate = tracker.update(picture.frame) if count > 1 else tracker.init(picture.frame, leg.box)
            leg.add(picture.time, estimate, masks)
            rows[count - 1] = leg.values[-WIDTH:]
            yield picture
            # Ever more rarely, since each check reads the whole leg. Rows past the rejoining do no harm.
            if count >= due:
                if is_enough(rows[:count], reference):
                    return
                due = count + 1 + count // 16


def is_enough(leg: Track, reference: Track) -> bool:
    """Whether more of this leg would change nothing."""
    return len(leg) >= len(reference) or _rejoining(leg, reference, anchored=False) is not None


def _pictures(source: Recording, begin: int, direction: int, count: int) -> Pictures:
    if direction > 0:
        yield from source.frames(begin, begin + count)
        return
    first, middle = begin + 1 - count, begin + 1 - min(count, _FIRST_READ)
    yield from source.frames_backward(middle, begin + 1)
    yield from source.frames_backward(first, middle)


def _mended(leg: Track, reference: Track, anchored: bool) -> Track:
    """The rows that replace the reference's first ones. If `anchored`, a keyframe lies just past its end."""
    leg = leg[: len(reference)]
    if (start := _rejoining(leg, reference, anchored)) is not None:
        rows = leg[: start + REJOIN].copy()
        # A blend meets the reference without a jump.
        shares = np.arange(1, len(rows) - start + 1)[:, None] / (len(rows) - start + 1)
        rows[start:, BOX] += shares * (reference[start : len(rows), BOX] - rows[start:, BOX])
        return rows
    reference = reference[: len(leg)]
    return leg[: _until_slip(leg, reference) if anchored else _until_better_find(leg, reference)]


def _rejoining(leg: Track, reference: Track, anchored: bool) -> int | None:
    """The first row from which the two agree. Agreement that lasts up to a keyframe may be short."""
    count = min(len(leg), len(reference))
    found = (leg[:count, LOST] == 0) & (reference[:count, LOST] == 0)
    shared = overlaps(leg[:count, BOX], reference[:count, BOX]) * found
    closer = min((1 + shared[0]) / 2, _CLOSEST) - _LOOSEST
    agree = shared > _LOOSEST + closer * np.maximum(1 - np.arange(count) / _FADING, 0)
    agree[0] = False
    if anchored and count == len(reference):
        agree = np.append(agree, np.ones(REJOIN - 1, bool))
    sums = np.cumsum(np.append(0, agree))
    starts = np.flatnonzero(sums[REJOIN:] - sums[:-REJOIN] == REJOIN)
    return int(starts[0]) if len(starts) else None


def _until_slip(leg: Track, reference: Track) -> int:
    """How many rows to take of a leg that missed the keyframe from which the reference comes.

    Each is right from its own end until it slips, and in no frame are both right, or they would have met.
    So the leg's slip lies before the reference's, and each is likeliest where that track doubted or jumped.
    """
    own, other = _slipping(leg), _slipping(reference)
    leg_slips, reference_slips = own * np.cumsum(other[::-1])[::-1], other * np.cumsum(own)
    leg_right = 1 - np.cumsum(leg_slips) / leg_slips.sum()
    reference_right = np.cumsum(reference_slips) / reference_slips.sum()
    gain = leg_right * (leg[:, LOST] == 0) - reference_right * (reference[:, LOST] == 0) - _UNCHANGED
    return int(np.argmax(np.cumsum(gain))) + 1


def _slipping(track: Track) -> NDArray[np.float64]:
    """Each row's chance of being the slip, up to a factor. A loss counts once, however long it lasts."""
    lost = track[:, LOST] > 0
    edges = np.diff(lost, prepend=lost[0])
    steadiness = np.append(1, overlaps(track[1:, BOX], track[:-1, BOX]))
    doubt = 1 - np.minimum(track[:, CONFIDENCE], steadiness)
    return np.where(edges, 1, np.where(lost, 0, doubt**_SHARPNESS)) + 1e-5


def _until_better_find(leg: Track, reference: Track) -> int:
    """With no keyframe ahead, the reference is right again only if it regains what the leg has lost."""
    own, other = (track[:, CONFIDENCE] * (track[:, LOST] == 0) for track in (leg, reference))
    finds = (other >= _SURE) & np.diff(other >= _SURE, prepend=True) & (np.minimum.accumulate(own) < _SURE)
    lead = np.cumsum((other - own)[::-1])[::-1] * finds
    return int(np.argmax(lead)) if lead.max() > 0 else len(leg)
