"""Keyframes cut a track into stretches, and no stretch depends on another."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby, pairwise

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


def plan(keyframes: Iterable[Keyframe], backward: bool, end: int | None) -> list[Stretch]:
    """The stretches of a run whose last frame is `end`. Keyframes past it play no part."""
    ordered = sorted(
        {(key.id, key.frame): key for key in keyframes if end is None or key.frame <= end}.values(),
        key=lambda key: (key.id, key.frame),
    )
    stretches = []
    for id, group in groupby(ordered, lambda key: key.id):
        keys = list(group)
        if backward and keys[0].frame > 0:
            stretches.append(Stretch(id, 0, keys[0].frame, None, keys[0].box))
        stretches += [Stretch(id, a.frame, b.frame, a.box, b.box) for a, b in pairwise(keys)]
        stretches.append(Stretch(id, keys[-1].frame, None if end is None else end + 1, keys[-1].box, None))
    return stretches
