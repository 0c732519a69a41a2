import numpy as np
import pytest

from keepsight.box import Box, overlap
from keepsight.core.frames import as_frame
from keepsight.training.adaptive import changes
from keepsight.training.clips import Moment

LENGTH = 20
ROWS, COLUMNS = np.ogrid[:200, :300]
OVAL = np.hypot((COLUMNS - 99.5) / 30, (ROWS - 89.5) / 15) < 1
SHOWN = Moment(as_frame(np.repeat(np.uint8(250) * OVAL[..., None], 3, 2)), Box(70, 75, 60, 30))
AWAY = Moment(as_frame(np.zeros((200, 300, 3), np.uint8)), None)


def ends(change, moments, seed):
    first, *_, last = change(iter(moments), np.random.default_rng(seed), LENGTH)
    return first, last


def oval_in(frame):
    rows, columns = np.nonzero(frame.pixels[..., 0] > 180)
    return Box(columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1)


@pytest.mark.parametrize("change", [changes._turning, changes._mirrored_while_away])
@pytest.mark.parametrize("seed", range(6))
def test_the_truth_moves_with_a_target_that_comes_back_changed(change, seed):
    first, last = ends(change, [SHOWN] * 3 + [AWAY] * 10 + [SHOWN] * 2, seed)
    assert np.allclose(first.truth, SHOWN.truth)
    assert overlap(last.truth, oval_in(last.frame)) > 0.88 and overlap(last.truth, SHOWN.truth) < 0.95


def test_a_target_that_stays_in_view_is_never_mirrored():
    assert ends(changes._mirrored_while_away, [SHOWN] * LENGTH, 0)[1].truth == SHOWN.truth


@pytest.mark.parametrize("change", [changes._relit, changes._hazy])
def test_light_and_haze_leave_the_first_frame_and_the_truth(change):
    differences = []
    for seed in range(6):
        first, last = ends(change, [SHOWN] * (LENGTH + 1), seed)
        assert np.array_equal(first.frame.pixels, SHOWN.frame.pixels) and last.truth == first.truth
        differences.append(np.abs(last.frame.pixels - first.frame.pixels.astype(float))[OVAL].mean())
    assert max(differences) > 10
