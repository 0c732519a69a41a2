"""Keyframes cut a track into stretches. Corrections cut nothing: each lies within one."""

from bisect import bisect
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby, pairwise, zip_longest
from operator import attrgetter

from keepsight.box import Box
from keepsight.formats.rows import Keyframe


@dataclass(frozen=True)
class Stretch:
    """One object's rows for frames `start <= frame < stop`. No `stop` means to the source's end.

    It is tracked forward from `first`, its box in frame `start`, and backward from `last`, its box in
    frame `stop`, where it has them.
    """

    id: int
    start: int
    stop: int | None
    first: Box | None
    last: Box | None
    #: In frame order.
    corrections: tuple[Keyframe, ...] = field(default=(), kw_only=True)


@dataclass(frozen=True)
class Gap(Stretch):
    """A stretch in which nothing is tracked. Its rows are lost, and show `held` until a box is known."""

    held: Box
    #: Whether a person said that the object is not in view.
    absent: bool


def plan(keyframes: Iterable[Keyframe], backward: bool, end: int | None) -> list[Stretch]:
    """The stretches of a run whose last frame is `end`. Keyframes past it play no part.

    Each object needs a box in some frame.
    """
    ordered = sorted({(key.id, key.frame): key for key in keyframes}.values(), key=attrgetter("id", "frame"))
    stretches: list[Stretch] = []
    for id, group in groupby(ordered, attrgetter("id")):
        keys = list(group)
        held = next(key.box for key in keys if key.box)
        keys, corrections = set_apart([key for key in keys if end is None or key.frame <= end], backward)
        # A mark that follows a mark says nothing new.
        keys = keys[:1] + [key for before, key in pairwise(keys) if key.box or before.box]
        if backward and keys and (first := keys[0]).frame > 0:
            # Before a mark there is no box to track back from.
            head = (id, 0, first.frame, None, first.box)
            inside = _between(corrections, -1, first.frame)
            stretches.append(
                Stretch(*head, corrections=inside) if first.box else Gap(*head, held, absent=False)
            )
        for key, following in zip_longest(keys, keys[1:]):
            stop = following.frame if following else None if end is None else end + 1
            if key.box:
                last, inside = following.box if following else None, _between(corrections, key.frame, stop)
                stretches.append(Stretch(id, key.frame, stop, key.box, last, corrections=inside))
            else:
                stretches.append(Gap(id, key.frame, stop, None, None, held, absent=True))
    return stretches


def set_apart(keys: list[Keyframe], backward: bool) -> tuple[list[Keyframe], list[Keyframe]]:
    """The keyframes that cut, and the corrections. One that has no track to correct starts a track."""
    cuts: list[Keyframe] = []
    corrections = []
    first = next((key for key in keys if not (key.correction and key.box)), None)
    tracked = bool(backward and first and first.box)
    for key in keys:
        if key.correction and key.box and tracked:
            corrections.append(key)
        else:
            cuts.append(key)
            tracked = key.box is not None
    return cuts, corrections


def _between(keys: list[Keyframe], after: int, before: int | None) -> tuple[Keyframe, ...]:
    frame = attrgetter("frame")
    stop = None if before is None else bisect(keys, before, key=frame)
    return tuple(keys[bisect(keys, after, key=frame) : stop])
