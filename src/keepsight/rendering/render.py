"""Render a finished track over its video."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing
from fractions import Fraction
from typing import Any, Protocol

from keepsight.core.errors import unknown
from keepsight.formats.drafts import FileName, safe_output
from keepsight.formats.rows import Row
from keepsight.rendering.boxes import Boxes
from keepsight.rendering.checks import check_track, frames_between
from keepsight.rendering.crop import Crop
from keepsight.video.ahead import read_ahead
from keepsight.video.canvas import Canvas
from keepsight.video.source import Picture, Recording, Source
from keepsight.video.writer import VideoWriter, check_video_name

#: `blur` and `fill` have to track, so `keepsight.hiding` runs them.
EFFECTS = ("box", "crop")


class Effect(Protocol):
    #: The result's width and height, and its pixels' width over their height.
    size: tuple[int, int]
    pixel_shape: Fraction

    def __call__(self, picture: Picture, rows: Sequence[Row]) -> Canvas:
        """Pictures come in order, each with its own rows. Their canvases may be painted on."""


class Reporter(Protocol):
    """What rendering needs of a `pipeline.Progress`."""

    done: int
    total: int | None

    def report(self, picture: Picture) -> None: ...


def render(
    source: Source,
    rows: Iterable[Row],
    path: FileName,
    effect: str = "box",
    *,
    start: int | None = None,
    end: int | None = None,
    threads: int = 1,
    progress: Reporter | None = None,
    **options: Any,
) -> range:
    """Write frames `start` to `end`, and return their numbers. `options` go to the effect.

    By default, boxes go over the whole video, and a crop keeps to the track, beyond which it is blind.
    """
    if effect not in EFFECTS:
        raise unknown("effect", effect, EFFECTS)
    ordered = sorted(rows, key=lambda row: row.frame)
    video = check_track(source, ordered)
    spanned = range(video.count()) if effect == "box" else range(ordered[0].frame, ordered[-1].frame + 1)
    frames = frames_between(spanned, video, start, end)
    paint = Boxes(video, **options) if effect == "box" else Crop(video, ordered, **options)
    write_video(video, paint, path, frames, threads, progress, ordered)
    return frames


def write_video(
    source: Recording,
    effect: Effect,
    path: FileName,
    frames: range,
    threads: int,
    progress: Reporter | None,
    rows: Iterable[Row] = (),
) -> None:
    """Write `frames` as H.264, with the source's timing and sound."""
    check_video_name(path)
    if progress:
        progress.total = progress.done + len(frames)
    by_frame = defaultdict(list)
    for row in rows:
        by_frame[row.frame].append(row)
    # Reading on to the file's end is what finds out that it is cut short.
    pictures = source.frames(frames.start, None if frames.stop == source.count() else frames.stop)
    with (
        safe_output(path) as draft,
        VideoWriter(
            draft, *effect.size, source.fps, like=source, threads=threads, pixel_shape=effect.pixel_shape
        ) as writer,
        closing(read_ahead(pictures, painting=True) if threads > 1 else pictures) as pictures,
    ):
        for picture in pictures:
            # A frame that the index did not count has no cover.
            if picture.index in frames:
                writer.write(effect(picture, by_frame.get(picture.index, [])), picture.time)
            if progress:
                progress.report(picture)
