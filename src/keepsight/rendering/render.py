"""Render a finished track over its video."""

from collections import defaultdict
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from typing import Any, Protocol

from keepsight.core.errors import KeepsightError, unknown
from keepsight.formats.drafts import FileName, empty_folder, safe_output
from keepsight.formats.rows import Row
from keepsight.rendering.boxes import Boxes
from keepsight.rendering.checks import check_track, frames_between
from keepsight.rendering.crop import Crop
from keepsight.rendering.cutout import GREEN, Cutout
from keepsight.video.ahead import read_ahead
from keepsight.video.canvas import Canvas
from keepsight.video.source import Picture, Recording, Source
from keepsight.video.writer import TRANSPARENT, VideoWriter, check_video_name

#: `blur` and `fill` have to track, so `keepsight.hiding` runs them.
EFFECTS = ("box", "crop", "cutout")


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

    By default, boxes go over the whole video, and the others keep to the track, beyond which they are blind.
    """
    if effect not in EFFECTS:
        raise unknown("effect", effect, EFFECTS)
    ordered = sorted(rows, key=lambda row: row.frame)
    video = check_track(source, ordered)
    spanned = range(video.count()) if effect == "box" else range(ordered[0].frame, ordered[-1].frame + 1)
    frames = frames_between(spanned, video, start, end)
    if effect == "cutout":
        _write_cutout(video, ordered, Path(path), frames, threads, progress, **options)
        return frames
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
    transparent: str | None = None,
) -> None:
    """Write `frames` with the source's timing and sound: as H.264, or in the `transparent` container."""
    container = transparent or check_video_name(path)
    with (
        safe_output(path) as draft,
        VideoWriter(
            draft,
            *effect.size,
            source.fps,
            like=source,
            threads=threads,
            container=container,
            pixel_shape=effect.pixel_shape,
            transparent=bool(transparent),
        ) as writer,
        closing(_pictures(source, frames, threads, progress, rows)) as pictures,
    ):
        for picture, own in pictures:
            writer.write(effect(picture, own), picture.time)


def is_folder(path: Path) -> bool:
    """Whether a cutout's `path` asks for a PNG a frame."""
    return path.is_dir() or not path.suffix


def _write_cutout(
    source: Recording,
    rows: list[Row],
    path: Path,
    frames: range,
    threads: int,
    progress: Reporter | None,
    background: str | None = None,
) -> None:
    if not any(row.packed_mask for row in rows):
        raise KeepsightError("A cutout needs masks. Give --masks DIR, from `keepsight track --masks DIR`.")
    container = path.suffix.lower()[1:]
    if is_folder(path):
        cutout = Cutout(source, background)
        with empty_folder(path), closing(_pictures(source, frames, threads, progress, rows)) as pictures:
            for picture, own in pictures:
                cutout.save(picture, own, path)
    elif container in TRANSPARENT and background is None:
        write_video(source, Cutout(source), path, frames, threads, progress, rows, container)
    elif container in ("mp4", "m4v", "mov", "mkv"):
        write_video(source, Cutout(source, background or GREEN), path, frames, threads, progress, rows)
    else:
        raise KeepsightError(
            f"Cannot write {path}. A cutout goes to .mov, .webm or a folder, or with a background to .mp4."
        )


def _pictures(
    source: Recording, frames: range, threads: int, progress: Reporter | None, rows: Iterable[Row]
) -> Generator[tuple[Picture, list[Row]]]:
    if progress:
        progress.total = progress.done + len(frames)
    by_frame = defaultdict(list)
    for row in rows:
        by_frame[row.frame].append(row)
    # Reading on to the file's end is what finds out that it is cut short.
    pictures = source.frames(frames.start, None if frames.stop == source.count() else frames.stop)
    with closing(read_ahead(pictures, painting=True) if threads > 1 else pictures) as pictures:
        for picture in pictures:
            # A frame that the index did not count has no cover.
            if picture.index in frames:
                yield picture, by_frame.get(picture.index, [])
            if progress:
                progress.report(picture)
