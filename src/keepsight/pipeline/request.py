"""`track`: check what a user asked for, and plan the run."""

import os
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

from keepsight.box import as_box
from keepsight.core.errors import KeepsightError
from keepsight.core.tracking import Tracker
from keepsight.formats.reading import read_keyframes
from keepsight.formats.rows import Keyframe, check_keyframe_count, check_label
from keepsight.pipeline.multi import MAX_OBJECTS, as_tracker, count_threads
from keepsight.pipeline.plan import plan
from keepsight.pipeline.run import Run
from keepsight.video.opening import SourceName, open_source
from keepsight.video.source import Recording, Source


def track(
    source: SourceName | Source,
    box: Any = None,
    *,
    boxes: Iterable[Any] = (),
    start: int = 0,
    end: int | None = None,
    backward: bool = False,
    keyframes: str | os.PathLike[str] | Iterable[Any] | None = None,
    labels: Sequence[str] = (),
    fps: float = 30,
    tracker: str | Tracker = "default",
    threads: int | None = None,
    **options: Any,
) -> Run:
    """Follow objects through a video file, an image folder, a camera or a stream, row by row.

    `box`, or each of `boxes`, is x, y, w, h in frame `start`; their ids count from 1, and `labels` names
    them. `keyframes` is a table's path, or `(frame, box)` or `(frame, box, id)` items; each starts or
    corrects an object. `end` is the last frame. `backward` also tracks from each object's first box to
    frame 0. `threads` defaults to all cores, and `options` go to `create`. Bad input raises at once.
    """
    start = frame_number("start", start)
    if end is not None and frame_number("end", end) < start:
        raise KeepsightError(f"The end, frame {end}, is before the start, frame {start}.")
    given = [*([] if box is None else [box]), *boxes]
    if not given and keyframes is None:
        raise KeepsightError("Give a box (--box X,Y,W,H) or keyframes. `keepsight ui` lets you draw them.")
    _check_object_count(len(given))
    if options.get("channel_order", "bgr") != "bgr":
        raise KeepsightError("channel_order is for frames that you pass in; track() decodes its own.")
    threads = count_threads(threads)
    # Before the source is opened, or a live one would run on while the tracker loads.
    blank = as_tracker(tracker, **options)
    opened = open_source(source, fps, threads=threads)
    if not isinstance(opened, Recording) and (backward or keyframes is not None):
        raise KeepsightError(f"{opened.name} cannot be rewound: backward and keyframes need a file.")

    keys = [Keyframe(start, as_box(box, opened.width, opened.height), id) for id, box in enumerate(given, 1)]
    if keyframes is not None:
        keys += check_keyframes(keyframes, opened)
    check_frames(keys, opened, start if not given else 0, end)
    return Run(opened, plan(keys, backward, end), _labels(keys, labels), blank, threads)


def frame_number(name: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < 0:
        raise KeepsightError(f"{name} must be a whole number from 0 up, not {value!r}.")
    return int(value)


def _check_object_count(count: int) -> None:
    if count > MAX_OBJECTS:
        raise KeepsightError(f"There are {count} objects, and the limit is {MAX_OBJECTS}.")


def check_keyframes(keyframes: Any, source: Source) -> list[Keyframe]:
    """Read a table or a caller's items, and check each keyframe by itself."""
    if isinstance(keyframes, str | os.PathLike):
        keys = read_keyframes(keyframes, source.width, source.height)
    else:
        try:
            keys = [
                Keyframe(*item) for item in (keyframes.items() if isinstance(keyframes, dict) else keyframes)
            ]
        except TypeError:
            raise KeepsightError(
                f"keyframes must be a path, or (frame, box) or (frame, box, id) items, not {keyframes!r:.80}."
            ) from None
        check_keyframe_count(len(keys))
    return [
        Keyframe(
            frame_number("A keyframe's frame", key.frame),
            as_box(key.box, source.width, source.height),
            frame_number("A keyframe's id", key.id),
            check_label(key.label),
        )
        for key in keys
    ]


def check_frames(keys: list[Keyframe], source: Source, start: int, end: int | None) -> None:
    """Check keyframes against each other, and against the frames that there are."""
    _check_object_count(len({key.id for key in keys}))
    placed: dict[tuple[int, int], Keyframe] = {}
    for key in keys:
        if placed.setdefault((key.id, key.frame), key).box != key.box:
            raise KeepsightError(f"Object {key.id} has two boxes in frame {key.frame}. Give each its own id.")
    frames = [key.frame for key in keys if end is None or key.frame <= end]
    if not frames:
        raise KeepsightError(
            "There is no keyframe" + ("." if end is None else f" up to the end, frame {end}.")
        )
    if min(frames) < start:
        raise KeepsightError(f"There is a keyframe at frame {min(frames)}, before the start, frame {start}.")
    if max(frames) > 0 and (count := source.count()) is not None and max(frames) >= count:
        raise KeepsightError(f"There is no frame {max(frames)}: {source.name} has frames 0 to {count - 1}.")


def _labels(keys: list[Keyframe], given: Sequence[str]) -> dict[int, str]:
    labels = dict.fromkeys(sorted({key.id for key in keys}), "")
    for key in keys:
        if key.label and labels[key.id] not in ("", key.label):
            raise KeepsightError(f"Object {key.id} has two labels, {labels[key.id]!r} and {key.label!r}.")
        labels[key.id] = key.label or labels[key.id]
    given = [given] if isinstance(given, str) else given
    if len(given) > len(labels):
        raise KeepsightError(f"There are more labels ({len(given)}) than objects ({len(labels)}).")
    return labels | dict(zip(labels, map(check_label, given), strict=False))
