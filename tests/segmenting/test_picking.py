from types import SimpleNamespace

import numpy as np

from keepsight.box import Box
from keepsight.core.frames import as_frame
from keepsight.core.prompts import as_prompt
from keepsight.segmenting.outline import Outline
from keepsight.segmenting.picking import pick, sketch
from keepsight.segmenting.segmenter import Reading


def test_a_doubted_whole_that_runs_off_the_picture_is_the_ground():
    def reading(cells, quality):
        logits = np.full((25, 25), -9, np.float32)
        logits[cells] = 9
        return Reading(Outline(Box(0, 0, 100, 100), logits), quality, 1, np.zeros(1))

    thing, ground = reading(np.s_[10:15, 10:15], 0.85), reading(np.s_[:20, :20], 0.01)
    segmenter = SimpleNamespace(
        overview=lambda _: None, view=lambda *_: None, prompt=lambda *_: [thing, ground, thing, thing]
    )
    click = as_prompt(100, 100, None, [(50, 50)], None)
    frame = as_frame(np.zeros((100, 100, 3), np.uint8))
    assert pick(segmenter, frame, click).box == sketch(segmenter, frame, (50, 50)).box == (40, 40, 20, 20)
