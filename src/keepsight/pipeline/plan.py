"""Keyframes cut a track into stretches, and no stretch depends on another."""

from collections.abc import Iterable
from dataclasses import dataclass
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
        # A mark that follows a mark says nothing new.
        keys = keys[:1] + [key for before, key in pairwise(keys) if key.box or before.box]
        keys = [key for key in keys if end is None or key.frame <= end]
        if backward and keys and (first := keys[0]).frame > 0:
            # Before a mark there is no box to track back from.
            head = (id, 0, first.frame, None, first.box)
            stretches.append(Stretch(*head) if first.box else Gap(*head, held, absent=False))
        for key, following in zip_longest(keys, keys[1:]):
            stop = following.frame if following else None if end is None else end + 1
            if key.box:
                stretches.append(Stretch(id, key.frame, stop, key.box, following.box if following else None))
            else:
                stretches.append(Gap(id, key.frame, stop, None, None, held, absent=True))
    return stretches
