"""`track`: check what a user asked for, and plan the run."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice, repeat
from numbers import Integral
from pathlib import Path
from typing import Any

from keepsight.box import Box, as_box
from keepsight.core.errors import KeepsightError
from keepsight.core.prompts import Prompt, as_prompt
from keepsight.core.tracking import Tracker
from keepsight.formats.detections import read_detections
from keepsight.formats.masks import read_masks
from keepsight.formats.reading import read_keyframes
from keepsight.formats.rows import MAX_KEYFRAMES, Keyframe, Row, check_keyframe_count, check_label
from keepsight.pipeline.detection_pass import Detections
from keepsight.pipeline.multi import MAX_OBJECTS, as_tracker, count_threads
from keepsight.pipeline.plan import plan
from keepsight.pipeline.run import Run
from keepsight.presets import preset_of
from keepsight.video.opening import SourceName, open_source
from keepsight.video.source import Recording, Source


def track(
    source: SourceName | Source,
    box: Any = None,
    *,
    boxes: Iterable[Any] = (),
    points: Iterable[Any] = (),
    mask: Any = None,
    masks: bool = False,
    start: int | None = None,
    end: int | None = None,
    backward: bool = False,
    keyframes: str | os.PathLike[str] | Iterable[Any] | None = None,
    detections: str | os.PathLike[str] | None = None,
    min_score: float | None = None,
    independent: bool = False,
    labels: Sequence[str] = (),
    fps: float | None = None,
    tracker: str | Tracker | None = None,
    threads: int | None = None,
    **options: Any,
) -> Run:
    """Follow objects through a video file, an image folder, a camera or a stream, row by row.

    `box`, or each of `boxes`, is x, y, w, h in frame `start` (by default 0); their ids count from 1, and
    `labels` names them. `keyframes` is a file's path, rows of an earlier run, or `(frame, box)` or
    `(frame, box, id)` items; each starts or corrects an object, or with None for a box marks it absent.
    `end` is the last frame. `backward` also tracks from each object's first box to frame 0. `threads`
    defaults to all cores, and `options` go to `create`. Bad input raises at once.

    Each of `points`, an (x, y), is a further object. So is a `mask`: an array, or the path of an indexed PNG,
    whose ids are kept. With either, or with `masks`, the rows have masks and the tracker is `accurate`.

    One target gets one id, unless the objects are `independent`. In place of boxes and keyframes,
    `detections` is a detector's file, whose boxes from `min_score` up start, correct and end the objects.
    """
    first = 0 if start is None else frame_number("start", start)
    if end is not None and frame_number("end", end) < first:
        raise KeepsightError(f"The end, frame {end}, is before the start, frame {first}.")
    given = [*([] if box is None else [box]), *boxes]
    clicks = list(points)
    started = bool(given or clicks or mask is not None)
    if detections is not None and (started or keyframes is not None or backward):
        raise KeepsightError(
            "Detections start their own objects: give no box, keyframes or backward with them."
        )
    if detections is not None and masks:
        raise KeepsightError("Masks need a box, a point or keyframes to start from, not detections.")
    if detections is None and min_score is not None:
        raise KeepsightError("A least score (--min-score) is for detections.")
    if not started and keyframes is None and detections is None:
        raise KeepsightError(
            "Give a box (--box X,Y,W,H), a point or keyframes. `keepsight ui` lets you draw them."
        )
    _check_object_count(len(given) + len(clicks))
    if options.get("channel_order", "bgr") != "bgr":
        raise KeepsightError("channel_order is for frames that you pass in; track() decodes its own.")
    threads = count_threads(threads)
    # A live source would run on while the tracker loads. Keyframes rule one out, and are checked first.
    prompted = bool(clicks) or mask is not None
    blank = _tracker(tracker, masks, prompted, threads, options) if keyframes is None else None
    opened = open_source(source, fps, threads=threads)
    if not isinstance(opened, Recording) and (backward or keyframes is not None or detections is not None):
        raise KeepsightError(
            f"{opened.name} cannot be rewound: backward, keyframes and detections need a file."
        )
    names = [check_label(label) for label in ([labels] if isinstance(labels, str) else labels)]
    if blank and detections is not None:
        found = _between(read_detections(detections, opened, min_score), first, end)
        if len(names) > 1:
            raise KeepsightError("Give one label with detections: it names all their objects.")
        return Run(opened, found, {1: "".join(names)}, blank, threads, detections, independent)

    keys = [Keyframe(first, box, id) for id, box in _starts(opened, given, clicks, mask).items()]
    if keyframes is not None:
        taken = {key.id: name for key, name in zip(keys, chain(names, repeat("")), strict=False)}
        keys += check_keyframes(keyframes, opened, start, taken)
    check_frames(keys, opened, 0 if started else first, end)
    named, table = _labels(keys, names), keyframes if isinstance(keyframes, str | os.PathLike) else None
    prompted |= any(isinstance(key.box, Prompt) for key in keys)
    blank = blank or _tracker(tracker, masks, prompted, threads, options)
    return Run(opened, plan(keys, backward, end), named, blank, threads, table, independent)


def _tracker(
    choice: str | Tracker | None, masks: bool, prompted: bool, threads: int, options: dict[str, Any]
) -> Tracker:
    """A start from points or a mask is `prompted`."""
    if choice is None:
        choice = "accurate" if masks or prompted else "default"
    if isinstance(choice, str) and preset_of(choice) == "accurate":
        options = options | {"masks": masks or prompted}
    tracker = as_tracker(choice, threads, **options)
    if masks and not tracker.engine.gives_masks:
        raise KeepsightError("Only the tracker 'accurate' gives masks, with its setting masks=True.")
    return tracker


def _starts(source: Source, boxes: list[Any], points: list[Any], mask: Any) -> dict[int, Box]:
    """By id. A mask file's objects keep theirs, and the others count on from there."""
    size, starts = (source.width, source.height), dict[int, Box]()
    more = [as_box(box, *size) for box in boxes] + [as_prompt(*size, points=point) for point in points]
    if isinstance(mask, str | os.PathLike):
        starts = {id: Prompt.of_mask(one) for id, one in read_masks(Path(mask), source).items()}
        if not starts:
            raise KeepsightError(f"The mask {mask} is empty: none of its pixels is set.")
    elif mask is not None:
        more.append(as_prompt(*size, mask=mask))
    return starts | dict(enumerate(more, max(starts, default=0) + 1))


def _between(boxes: dict[int, list[Box]], start: int, end: int | None) -> Detections:
    frames = [frame for frame in boxes if boxes[frame] and start <= frame and (end is None or frame <= end)]
    if not frames:
        raise KeepsightError("No detection is left within these frames and scores.")
    _check_object_count(max(len(boxes[frame]) for frame in frames))
    return Detections(boxes, min(frames), end)


def frame_number(name: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < 0:
        raise KeepsightError(f"{name} must be a whole number from 0 up, not {value!r}.")
    return int(value)


def _check_object_count(count: int) -> None:
    if count > MAX_OBJECTS:
        raise KeepsightError(f"There are {count} objects, and the limit is {MAX_OBJECTS}.")


def check_keyframes(
    keyframes: Any, source: Source, start: int | None = None, taken: Mapping[int, str] | None = None
) -> list[Keyframe]:
    """Read a file or a caller's items, and check each keyframe by itself. See `read_keyframes`."""
    if isinstance(keyframes, str | os.PathLike):
        return read_keyframes(keyframes, source, start, taken)
    try:
        items = keyframes.items() if isinstance(keyframes, dict) else keyframes
        keys = list(islice(filter(None, map(_as_keyframe, items)), MAX_KEYFRAMES + 1))
    except TypeError:
        raise KeepsightError(
            f"keyframes must be a path, or (frame, box) or (frame, box, id) items, not {keyframes!r:.80}."
        ) from None
    check_keyframe_count(len(keys))
    return [
        Keyframe(
            frame_number("A keyframe's frame", key.frame),
            None if key.box is None else as_prompt(source.width, source.height, key.box),
            frame_number("A keyframe's id", key.id),
            check_label(key.label),
            bool(key.correction),
        )
        for key in keys
    ]


def _as_keyframe(item: Any) -> Keyframe | None:
    if not isinstance(item, Row):
        return Keyframe(*item)
    if item.lost and not item.absent:
        return None
    return Keyframe(item.frame, None if item.absent else item.box, item.id, item.label)


def check_frames(keys: list[Keyframe], source: Source, start: int, end: int | None) -> None:
    """Check keyframes against each other, and against the frames that there are."""
    _check_object_count(len({key.id for key in keys}))
    placed: dict[tuple[int, int], Keyframe] = {}
    for key in keys:
        if (earlier := placed.setdefault((key.id, key.frame), key)).box == key.box:
            continue
        if earlier.box and key.box:
            raise KeepsightError(f"Object {key.id} has two boxes in frame {key.frame}. Give each its own id.")
        raise KeepsightError(f"Object {key.id} is both boxed and marked absent in frame {key.frame}.")
    boxed = {key.id for key in keys if key.box}
    if stray := next((key for key in keys if key.id not in boxed), None):
        name = f"{stray.id} ({stray.label!r})" if stray.label else stray.id
        raise KeepsightError(f"Object {name} is marked absent, but has no box in any frame.")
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
    if len(given) > len(labels):
        raise KeepsightError(f"There are more labels ({len(given)}) than objects ({len(labels)}).")
    return labels | dict(zip(labels, given, strict=False))
