import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight import KeepsightError
from keepsight.demo import Scene
from keepsight.training.clips import Episodes, back_and_forth, load_clips
from keepsight.training.hardships import Hardships


def dataset(folder, scene, truth):
    (folder / "clip").mkdir()
    scene.save(folder / "clip" / "video.mp4")
    np.savetxt(folder / "clip" / "groundtruth.txt", truth, delimiter=",")
    return folder


@given(st.integers(0, 9), st.integers(1, 9), st.sampled_from([-1, 1]))
def test_back_and_forth_moves_one_frame_at_a_time(first, span, step):
    indices = list(itertools.islice(back_and_forth(first + span // 2, step, first, first + span), 40))
    assert indices[0] == first + span // 2
    assert set(indices) == set(range(first, first + span + 1))
    assert set(np.abs(np.diff(indices))) == {1}


def test_a_large_target_is_stored_shrunk_with_its_boxes(tmp_path):
    scene = Scene(640, 360, 3)
    [clip] = load_clips(dataset(tmp_path, scene, [[100, 50, 144, 144]] * 3))
    assert clip.pixels.shape == (3, 180, 320, 3)
    assert clip.box(2) == (50, 25, 72, 72)
    assert np.abs(clip.pixels[2] - scene.frame(2)[::2, ::2].astype(int)).mean() < 8


def test_a_data_set_without_two_boxes_is_refused(tmp_path):
    with pytest.raises(KeepsightError, match="no usable clip"):
        load_clips(dataset(tmp_path, Scene(160, 90, 2), [[9, 9, 20, 20], [np.nan] * 4]))


def test_a_hidden_target_has_no_truth(tmp_path):
    scene = Scene(160, 90, 6, mast=0)
    episodes = Episodes(load_clips(dataset(tmp_path, scene, scene.truth)), 40)
    hidden = 0
    for seed in range(8):
        plain, harder = (
            list(source(np.random.default_rng(seed))) for source in (episodes, Hardships(episodes, 1))
        )
        assert len(harder) == 41
        assert harder[0].truth == plain[0].truth
        for before, after in zip(plain, harder, strict=True):
            if after.truth is None:
                x, y = map(int, before.truth.centre)
                hidden += 1
                assert (before.frame.pixels != after.frame.pixels)[y - 2 : y + 2, x - 2 : x + 2].any()
    assert hidden > 10
