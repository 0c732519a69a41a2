"""Refuse a render that cannot be what was meant, before any work is done."""

from collections.abc import Sequence
from numbers import Real

import numpy as np

from keepsight.core.errors import KeepsightError
from keepsight.formats.rows import Row
from keepsight.video.file import VideoFile
from keepsight.video.source import Recording, Source

MAX_MARGIN = 5
# Annotators follow an object a little way out of the picture, but not for more than this share of its rows.
_MOST_OUTSIDE = 0.1
_MOST_FRAMES_OFF = 2


def check_rewindable(source: Source) -> Recording:
    if not isinstance(source, Recording):
        raise KeepsightError(f"{source.name} cannot be rewound. Use `track --render` to record it.")
    return source


def check_margin(margin: float) -> float:
    if not (isinstance(margin, Real) and 0 <= margin <= MAX_MARGIN):
        raise KeepsightError(
            f"The margin is a share of the box's size, from 0 to {MAX_MARGIN}, not {margin!r}."
        )
    return margin


def frames_between(default: range, source: Recording, start: int | None, end: int | None) -> range:
    """The frames from `start` to `end`, each of which is by default that of `default`."""
    if min(start or 0, end or 0) < 0:
        raise KeepsightError("Frames count from 0, so the start and the end cannot be negative.")
    frames = range(source.count())[
        default.start if start is None else start : default.stop if end is None else end + 1
    ]
    if not frames:
        raise KeepsightError(
            f"That start and end leave nothing to render of frames {default[0]} to {default[-1]}."
        )
    return frames


def check_track(source: Source, rows: Sequence[Row]) -> Recording:
    """Refuse a track that cannot belong to `source`."""
    video = check_rewindable(source)
    if not rows:
        raise KeepsightError("The track has no rows.")
    if problem := _frames_problem(video, rows) or _boxes_problem(
        video, [row for row in rows if not row.lost]
    ):
        raise KeepsightError(problem)
    return video


def _frames_problem(video: Recording, rows: Sequence[Row]) -> str:
    frames, count = np.array([row.frame for row in rows]), video.count()
    if frames.min() < 0 or frames.max() >= count:
        return (
            f"The track reaches frame {frames.min() if frames.min() < 0 else frames.max()}, but {video.name} "
            f"has frames 0 to {count - 1}. Is it this video's track?"
        )
    # Images have no times of their own, and a copy with the same frames may be timed otherwise.
    if isinstance(video, VideoFile) and frames.max() < count - 1:
        theirs, ours = np.array([row.time for row in rows]), video.times()[frames]
        off = np.flatnonzero(np.abs(theirs - ours) > _MOST_FRAMES_OFF / video.fps + 0.01 * ours)
        if len(off):
            return (
                f"The track has frame {frames[off[-1]]} at {theirs[off[-1]]:.2f} s, but {video.name} has it "
                f"at {ours[off[-1]]:.2f} s. Was it made on a copy with another frame rate? If the frames are "
                "the same, remove the track's time column."
            )
    return ""


def _boxes_problem(video: Recording, rows: Sequence[Row]) -> str:
    if not rows:
        return ""
    boxes, size = np.array([row.box for row in rows], float), np.array([video.width, video.height])
    if not np.isfinite(boxes).all() or (boxes[:, 2:] <= 0).any():
        return "A box of the track has no size, or a value that is not a finite number."
    if np.abs(boxes).max() <= 1.5:
        return (
            f"The track's boxes are fractions, not pixels. Multiply x and w by {video.width}, "
            f"and y and h by {video.height}."
        )
    # How far each box lies beyond the picture.
    gaps = np.maximum(boxes[:, :2] - size, -boxes[:, :2] - boxes[:, 2:])
    outside = (gaps >= 0).any(1)
    far = (gaps > boxes[:, 2:]).any(1) | (boxes[:, 2:] > 2 * size).any(1)
    if far.any() or outside.mean() > _MOST_OUTSIDE:
        row = rows[int(np.argmax(far if far.any() else outside))]
        return (
            f"Object {row.id}'s box in frame {row.frame} ({', '.join(f'{number:g}' for number in row.box)}) "
            f"lies outside {video.name}, which is {video.width}x{video.height}. "
            "Was the track made on a larger copy? Scale its boxes, or track this file."
        )
    return ""
