"""Render a finished track over its video."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import closing

from keepsight.core.errors import KeepsightError, unknown
from keepsight.formats.rows import Row
from keepsight.pipeline.outputs import FileName, check_outputs
from keepsight.pipeline.progress import Progress
from keepsight.rendering.effects import Blur, Boxes, Crop, Effect
from keepsight.video.ahead import read_ahead
from keepsight.video.source import Recording, Source
from keepsight.video.writer import VideoWriter

EFFECTS: dict[str, Callable[[Source, list[Row]], Effect]] = {
    "box": lambda source, _: Boxes(source),
    "blur": Blur,
    "crop": Crop,
}


def _frames_to_render(
    source: Source, rows: list[Row], effect: str, start: int | None, end: int | None
) -> range:
    """Boxes go over the whole video. Blur and crop keep to the track, beyond which they are blind."""
    if effect not in EFFECTS:
        raise unknown("effect", effect, EFFECTS)
    if not isinstance(source, Recording):
        raise KeepsightError(f"{source.name} cannot be rewound. Use `track --render` to record it.")
    count = source.count()
    first, last = (0, count - 1) if effect == "box" else (rows[0].frame, rows[-1].frame)
    if rows[-1].frame >= count:
        raise KeepsightError(
            f"The track reaches frame {rows[-1].frame}, but {source.name} has frames 0 to {count - 1}. "
            "Is it this video's track?"
        )
    frames = range(count)[first if start is None else start : (last if end is None else end) + 1]
    if not frames:
        raise KeepsightError(f"That start and end leave nothing to render of frames {first} to {last}.")
    return frames


def render(
    source: Source,
    rows: Iterable[Row],
    path: FileName,
    effect: str = "box",
    *,
    start: int | None = None,
    end: int | None = None,
    threads: int = 1,
    progress: Progress | None = None,
) -> range:
    """Write frames `start` to `end` as H.264, with the source's timing and sound. Returns their numbers."""
    check_outputs(source, path)
    ordered = sorted(rows, key=lambda row: row.frame)
    frames = _frames_to_render(source, ordered, effect, start, end)
    progress = progress or Progress()
    progress.total = progress.done + len(frames)
    paint = EFFECTS[effect](source, ordered)
    by_frame = defaultdict(list)
    for row in ordered:
        by_frame[row.frame].append(row)
    # Reading on to the file's end is what finds out that it is cut short.
    whole = effect == "box" and end is None
    pictures = source.frames(frames.start, None if whole else frames.stop)
    with (
        VideoWriter(path, *paint.size, source.fps, like=source, threads=threads) as writer,
        closing(read_ahead(pictures) if threads > 1 else pictures) as pictures,
    ):
        for picture in pictures:
            writer.write(paint(picture, by_frame.get(picture.index, [])), picture.time)
            progress.report(picture)
    return frames
