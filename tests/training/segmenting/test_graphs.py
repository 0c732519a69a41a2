"""The shipped graphs, filled from the hub's file, against transformers' own video model."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from keepsight.box import Box  # noqa: E402
from keepsight.core.frames import as_frame  # noqa: E402
from keepsight.demo import Scene  # noqa: E402
from keepsight.models.hub import fetch  # noqa: E402
from keepsight.segmenting.memory import Memory  # noqa: E402
from keepsight.segmenting.segmenter import CLEAR, LARGE, SMALL, Segmenter, corners  # noqa: E402
from keepsight.segmenting.tensors import SAM  # noqa: E402
from keepsight.training.segmenting.sam import VideoTracker  # noqa: E402


@pytest.mark.parametrize("side", [SMALL, LARGE])
def test_a_prompt_and_a_remembered_step_agree(side):
    scene = Scene(640, 360, 120, mast=0)
    x, y, w, h = scene.truth[0]
    left, top = max(int(x + w / 2) - 56, 0), max(int(y + h / 2) - 56, 0)
    zoom, window = side // 112, Box(0, 0, side, side)
    images = [
        scene.frame(i)[top : top + 112, left : left + 112].repeat(zoom, 0).repeat(zoom, 1) for i in (0, 2)
    ]
    box = Box((x - left) * zoom, (y - top) * zoom, w * zoom, h * zoom)
    reference = VideoTracker(side)
    reference.model.mask_decoder.dynamic_multimask_via_stability = False
    expected = [reference.start(images[0], box), reference.step(images[1])]

    for integers in (False, True):
        segmenter = Segmenter(fetch(SAM, None, "segmenter"), side, integers, 1)
        first, second = (segmenter.view(as_frame(image), window) for image in images)
        prompted = segmenter.prompt(first, corners(box))[CLEAR]
        memory = Memory(segmenter.memorise(first, prompted.outline.enlarged > 0), prompted.pointer)
        recalled = max(segmenter.recall(second, memory), key=lambda reading: reading.quality)
        for ours, theirs in zip((prompted.outline.logits, recalled.outline.logits), expected, strict=True):
            assert 0.02 < (theirs > 0).mean() < 0.6
            assert ((ours > 0) & (theirs > 0)).sum() > 0.95 * ((ours > 0) | (theirs > 0)).sum()
            # transformers keeps its memories in 16 bits.
            assert integers or np.abs(ours - theirs).max() < 0.05
