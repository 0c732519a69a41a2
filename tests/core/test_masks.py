import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from keepsight import Box, KeepsightError
from keepsight.core.masks import PackedMask, as_mask
from keepsight.core.prompts import Prompt, as_prompt
from keepsight.formats.rows import Row

SQUARE = np.pad(np.ones((4, 6), bool), ((2, 14), (3, 21)))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=19)))
def test_packing_loses_nothing(pixels):
    packed = PackedMask.of(pixels)
    assert np.array_equal(packed.array(), pixels) if pixels.any() else packed is None


@pytest.mark.parametrize(
    "mask", [SQUARE, SQUARE * 1.0, np.dstack([SQUARE * 255] * 3), Image.fromarray(SQUARE), SQUARE.tolist()]
)
def test_a_mask_may_come_in_any_usual_form(mask):
    assert as_mask(mask, 30, 20).box == (3, 2, 6, 4)


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ({"points": [(30, 5)]}, r"\(30, 5\) is outside the frame, which is 30x20"),
        ({"points": [(5, 5)], "avoid": [(np.nan, 1)]}, "outside the frame"),
        ({"points": [(0.5, 0.25)]}, "fractions"),
        ({"points": [(1, 2, 3)]}, "pairs of numbers"),
        ({"points": [(1, 2)] * 65}, "limit is 64"),
        ({"avoid": [(1, 2)]}, "points on the object"),
        ({"mask": SQUARE & False}, "empty"),
        ({"mask": SQUARE.T}, "20x30, and the frame is 30x20"),
        ({"mask": SQUARE * np.arange(30)}, "mask == id"),
        ({"mask": "mask.png"}, "not a str"),
        ({"mask": SQUARE, "points": [(4, 4)]}, "not both"),
    ],
)
def test_a_bad_start_names_its_fault(start, message):
    with pytest.raises(KeepsightError, match=message):
        as_prompt(30, 20, **start)


def test_a_prompt_survives_pickling_and_a_second_check():
    again = as_prompt(30, 20, pickle.loads(pickle.dumps(as_prompt(30, 20, points=(4, 5), avoid=[(9, 9)]))))
    assert isinstance(again, Prompt)
    assert (again.points, again.avoid, again.boxed) == (((4, 5),), ((9, 9),), False)
    assert type(as_prompt(30, 20, (1, 2, 5, 5), points=[])) is Box


def test_a_rows_mask_is_no_column():
    row = Row(0, 0.0, 1, 3, 2, 6, 4, 1.0, False)
    masked = pickle.loads(pickle.dumps(row.with_mask(PackedMask.of(SQUARE))))
    assert masked == row and row.mask is None and np.array_equal(masked.mask, SQUARE)
