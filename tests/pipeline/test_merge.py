import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from keepsight.pipeline.merge import BOX, LOST, merge

TRUTH = np.array([[frame / 25, 2.0 * frame, 10, 20, 20, 0.9, 0] for frame in range(41)])


def slipped(frames, confidence, lost=0):
    track = TRUTH.copy()
    track[frames, 2:] = 200, 20, 20, confidence, lost
    return track


@given(st.integers(1, 39), st.floats(0, 1))
def test_the_track_that_reaches_the_far_keyframe_beats_one_that_slipped(frame, confidence):
    assert np.allclose(merge(slipped(np.s_[frame:], confidence), TRUTH), TRUTH)
    assert np.allclose(merge(TRUTH, slipped(np.s_[:frame], confidence)), TRUTH)


def test_two_tracks_that_stop_at_an_occlusion_cover_a_side_each():
    merged = merge(slipped(np.s_[10:], 0.1, lost=1), slipped(np.s_[:15], 0.1, lost=1))
    assert np.flatnonzero(merged[:, LOST]).tolist() == [10, 11, 12, 13, 14]
    assert np.array_equal(merged[:, BOX], TRUTH[[*range(10), *[9] * 5, *range(15, 41)], BOX])


def test_drift_is_spread_so_that_the_track_meets_both_keyframes():
    forward, backward = TRUTH.copy(), TRUTH.copy()
    forward[:, 1] += np.linspace(0, 3, 41)
    backward[:, 1] -= np.linspace(3, 0, 41)
    assert np.allclose(merge(forward, backward), TRUTH)
