"""`keepsight render`"""

import re
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from keepsight.cli.options import Fps, Threads, frame_bar, say, stopping_gently
from keepsight.core.errors import KeepsightError, unknown

if TYPE_CHECKING:
    from keepsight.hiding import Cover

#: The options that each effect takes.
_HIDING = ("margin", "wide_cover", "tracker", "masks")
_OPTIONS = {
    "box": ("masks",),
    "blur": _HIDING,
    "fill": _HIDING,
    "crop": ("margin", "size", "aspect"),
    "cutout": ("masks", "background"),
}
_LONGEST_SIDE, _MOST_ASPECT = 8192, 10


def command(
    source: Annotated[str, typer.Argument(help="The video or folder of images that was tracked.")],
    tracks: Annotated[Path, typer.Argument(help="Its track, in any format that `track` writes.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The MP4 file; for cutout also .mov, .webm or a folder.")
    ],
    effect: Annotated[
        str,
        typer.Option(
            metavar="box|blur|fill|crop|cutout",
            help="Draw the objects, hide them, follow them, or keep only them.",
        ),
    ] = "box",
    masks: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The objects' masks, from `track --masks`.")
    ] = None,
    background: Annotated[
        str | None,
        typer.Option(
            metavar="COLOUR", help="For cutout: a name or #rrggbb.", show_default="transparent; green in MP4"
        ),
    ] = None,
    id: Annotated[
        list[int] | None, typer.Option(metavar="N", help="Only this object. Repeat for more.")
    ] = None,
    start: Annotated[
        int | None, typer.Option(min=0, help="The first frame: 0, or for crop and cutout the track's.")
    ] = None,
    end: Annotated[
        int | None,
        typer.Option(min=0, help="The last frame: the video's, or for crop and cutout the track's."),
    ] = None,
    margin: Annotated[
        float | None,
        typer.Option(
            help="The room on each side of a box, as a share of its size.",
            show_default="0.15 for blur and fill, 0.75 for crop",
        ),
    ] = None,
    no_wide_cover: Annotated[
        bool,
        typer.Option(
            "--no-wide-cover",
            help="For blur and fill: cover only the track's boxes. Objects then show where it is wrong.",
        ),
    ] = False,
    tracker: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="For blur and fill: the tracker that checks the track.",
            show_default="default",
        ),
    ] = None,
    size: Annotated[
        str | None, typer.Option(metavar="WxH", help="For crop: the result's size, such as 1080x1920.")
    ] = None,
    aspect: Annotated[
        str | None,
        typer.Option(metavar="W:H", help="For crop: its shape, such as 9:16, at the source's resolution."),
    ] = None,
    fps: Fps = None,
    threads: Threads = None,
) -> None:
    """Make a video from a saved track, with the source's timing and sound."""
    if effect not in _OPTIONS:
        raise unknown("effect", effect, _OPTIONS)
    given = {
        "margin": margin,
        "wide_cover": False if no_wide_cover else None,
        "tracker": tracker,
        "masks": masks,
        "background": background,
        "size": None if size is None else _parse_size(size),
        "aspect": None if aspect is None else _parse_aspect(aspect),
    }
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    for name in options.keys() - _OPTIONS[effect]:
        takers = " or ".join(other for other, names in _OPTIONS.items() if name in names)
        raise KeepsightError(f"--{name.replace('wide_', 'no-wide-')} needs --effect {takers}.")

    from keepsight.formats.masks import with_masks
    from keepsight.formats.reading import read_track
    from keepsight.pipeline.multi import count_threads
    from keepsight.pipeline.outputs import check_outputs
    from keepsight.pipeline.progress import Progress
    from keepsight.rendering.checks import check_rewindable
    from keepsight.rendering.render import EFFECTS, is_folder, render
    from keepsight.video import open_source

    threads = count_threads(threads)
    video = check_rewindable(open_source(source, fps, threads=threads))
    check_outputs(video, None if effect == "cutout" and is_folder(output) else output, table=tracks)
    rows = read_track(tracks, video, start)
    ids = {row.id for row in rows}
    if missing := set(id or ()) - ids:
        raise unknown("id", min(missing), map(str, sorted(ids)))
    rows = [row for row in rows if not id or row.id in id]
    if folder := options.pop("masks", None):
        rows = with_masks(rows, folder, video)
    progress, cover = Progress(), None
    options |= {"start": start, "end": end, "threads": threads, "progress": progress}
    with stopping_gently(progress.stop), frame_bar("Rendering", progress):
        if effect in EFFECTS:
            frames = render(video, rows, output, effect, **options)
        else:
            from keepsight.hiding import hide

            cover = hide(video, rows, output, effect, **options)
            frames = cover.frames
    say(f"Wrote frames {frames[0]} to {frames[-1]} to {output}.")
    if no_wide_cover:
        say("The wide cover is off: an object shows wherever its track is lost, wrong or missing.")
    elif cover:
        say(_report(cover))


def _report(cover: Cover) -> str:
    from keepsight.hiding import Kind

    titles = {
        Kind.STRIP: "A strip along the border is covered while an object is out of the picture:",
        Kind.REACH: "The cover is wide where an object was not surely tracked:",
    }
    lines = []
    for kind, title in titles.items():
        stretches = [stretch for stretch in cover.stretches if stretch.kind == kind]
        lines += [title] * bool(stretches)
        for (id, label), own in groupby(stretches, lambda stretch: (stretch.id, stretch.label)):
            spans = ", ".join(f"{stretch.frames[0]} to {stretch.frames[-1]}" for stretch in own)
            lines.append(f"  Object {id}{f' ({label})' * bool(label)}: frames {spans}")
    if not lines:
        return "No stretch needed a wide cover."
    advice = (
        "To narrow a stretch, add a keyframe in it: a box where the object shows, or a row with absent 1 "
        "from where it does not. Then run `keepsight track --keyframes`, and render again."
    )
    return "\n".join([*lines, advice])


def _parse_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,5})\s*[xX\N{MULTIPLICATION SIGN}]\s*(\d{1,5})\s*", text)
    width, height = map(int, match.groups()) if match else (0, 0)
    if not all(0 < side <= _LONGEST_SIDE and side % 2 == 0 for side in (width, height)):
        raise KeepsightError(
            f"--size takes an even width and height up to {_LONGEST_SIDE}, as in 1080x1920, not {text!r}."
        )
    return width, height


def _parse_aspect(text: str) -> float:
    match = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*(?:[:/xX]\s*(\d+(?:\.\d+)?))?\s*", text)
    width, height = map(float, match.groups("1")) if match else (0, 0)
    if not (height and 1 / _MOST_ASPECT <= width / height <= _MOST_ASPECT):
        raise KeepsightError(
            f"--aspect takes a shape from 1:{_MOST_ASPECT} to {_MOST_ASPECT}:1, as in 9:16, not {text!r}."
        )
    return width / height
