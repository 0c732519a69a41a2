"""Write a video with its objects hidden."""

from collections.abc import Iterable
from typing import Any

from keepsight.core.errors import unknown
from keepsight.formats.drafts import FileName
from keepsight.formats.rows import Row
from keepsight.hiding.cover import Cover, find_cover
from keepsight.pipeline.multi import count_threads
from keepsight.pipeline.outputs import check_outputs
from keepsight.pipeline.progress import Progress
from keepsight.rendering.checks import check_rewindable
from keepsight.rendering.covering import PAINTS, Covering
from keepsight.rendering.render import write_video
from keepsight.video.opening import SourceName, open_source
from keepsight.video.source import Source
from keepsight.video.writer import check_video_name


def hide(
    source: SourceName | Source,
    rows: Iterable[Row],
    path: FileName,
    effect: str = "blur",
    *,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Cover:
    """Write `source` to `path` with the objects of `rows` blurred or filled. `options` are `find_cover`'s."""
    if effect not in PAINTS:
        raise unknown("effect", effect, PAINTS)
    threads, progress = count_threads(threads), progress or Progress()
    video = check_rewindable(open_source(source, threads=threads))
    check_video_name(path)
    check_outputs(video, path)
    cover = find_cover(video, rows, threads=threads, progress=progress, **options)
    write_video(video, Covering(video, cover.regions, PAINTS[effect]), path, cover.frames, threads, progress)
    return cover
