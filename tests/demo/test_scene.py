import numpy as np

from keepsight.demo import Scene


def test_the_truth_bounds_the_balloon():
    # Both cameras are at the same place in these frames, and the balloons are not.
    scene, other = Scene(count=1000, mast=0), Scene(count=2, mast=0)
    other._boxes[0] = other._boxes[1]
    ys, xs = np.nonzero((scene.frame(0) != other.frame(0)).any(2)[:, :320])
    assert np.allclose([xs.min(), ys.min(), np.ptp(xs) + 1, np.ptp(ys) + 1], scene.truth[0], atol=2)


def test_the_balloon_grows_and_a_wide_mast_hides_it():
    assert np.ptp(Scene(160, 90).truth[:, 2]) > 0.5 * Scene(160, 90).truth[0, 2]
    assert 5 < np.isnan(Scene(160, 90, mast=0.2).truth[:, 0]).sum() < 40
