"""The matcher's quick twins: one in integers, and one that is also narrow."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from keepsight.adaptive.matcher import Matcher
from keepsight.adaptive.networks import INTEGER_FINDER, NARROW_FINDER, NARROW_MEMORISER
from keepsight.adaptive.settings import AdaptiveSettings
from keepsight.adaptive.window import NARROW, SIZE, Window
from keepsight.box import Box
from keepsight.core.frames import FloatArray
from keepsight.training.adaptive.network import MatcherNet
from keepsight.training.adaptive.quantise import quantise_finder
from keepsight.training.adaptive.shipping import export_finder, export_memoriser
from keepsight.training.clips import Clip

EXAMPLES = 128  # looks from which the activations' ranges are taken


def export_twins(net: MatcherNet, folder: Path, clips: Sequence[Clip]) -> list[Path]:
    """`folder` has the float matcher already."""
    for size, name in ((SIZE, INTEGER_FINDER), (NARROW, NARROW_FINDER)):
        export_finder(net, size, folder / name)
        quantise_finder(folder / name, list(_looks(folder, clips, size)))
    export_memoriser(net, NARROW, folder / NARROW_MEMORISER)
    return [folder / name for name in (INTEGER_FINDER, NARROW_FINDER, NARROW_MEMORISER)]


def _looks(folder: Path, clips: Sequence[Clip], size: int) -> Iterator[list[FloatArray]]:
    """The network's inputs for a target, a few frames after it was first seen."""
    matcher = Matcher(folder, AdaptiveSettings(integers=False), None)
    random = np.random.default_rng(0)
    for index in np.linspace(0, len(clips) - 1, min(EXAMPLES, 4 * len(clips))).astype(int):
        clip = clips[index]
        first, later = clip.present.take(random.integers(len(clip.present)) + np.array([0, 3]), mode="clip")
        box = Box(*clip.truth[first].tolist())
        matcher.start(clip.frame(first), box)
        yield matcher.inputs(clip.frame(later), Window.around(box, AdaptiveSettings.context).middle(size))
