"""A mask narrows the cover only where it can be trusted."""

import numpy as np
import pytest
from blobs import SIDE, blob_video, covered, disc, exposed, nearest_tracker, rows_of

from keepsight.core.masks import PackedMask
from keepsight.hiding import find_cover

WALK = [(40 + 2 * frame, 80) for frame in range(40)]


def square(x, y, w=SIDE, h=SIDE):
    return PackedMask.of(np.ones((h, w), bool), (x, y), (320, 192))


@pytest.fixture(scope="module")
def find(tmp_path_factory):
    video = blob_video(tmp_path_factory.mktemp("blobs") / "a.mp4", WALK)
    return lambda rows, **options: find_cover(video, rows, tracker=nearest_tracker(), threads=1, **options)


@pytest.mark.parametrize("wide_cover", [True, False])
def test_a_good_mask_is_covered_in_place_of_its_box(find, wide_cover):
    rows = rows_of(WALK)
    masked = [row.with_mask(PackedMask.of(disc(*place))) for row, place in zip(rows, WALK, strict=True)]
    close, boxed = (covered(find(each, wide_cover=wide_cover), 20) for each in (masked, rows))
    assert close[disc(*WALK[20])].all() and close.sum() < boxed.sum()


@pytest.mark.parametrize(
    ("fault", "frames"),
    [
        (lambda x, y: None, range(15, 25)),
        (lambda x, y: square(x, y, h=SIDE // 2), range(15, 25)),
        (lambda x, y: square(x + 60, y), range(40)),
        (lambda x, y: square(x, y, h=12), [20]),
    ],
    ids=["missing", "half", "elsewhere", "flicker"],
)
def test_a_bad_mask_exposes_nothing(find, fault, frames):
    rows = [
        row.with_mask((fault if row.frame in frames else square)(*place))
        for row, place in zip(rows_of(WALK), WALK, strict=True)
    ]
    assert not exposed(find(rows), WALK)


def test_a_mask_that_slips_with_its_box_exposes_nothing(find):
    slipped = WALK[:20] + [(x, 20) for x, _ in WALK[20:]]
    rows = [row.with_mask(square(*place)) for row, place in zip(rows_of(slipped), slipped, strict=True)]
    assert not exposed(find(rows), WALK)
