import io
from contextlib import closing

import numpy as np
import PIL.Image
import pytest
from footage import number_of, numbered_video
from hypothesis import given
from hypothesis import strategies as st

from keepsight.ui import previews
from keepsight.video import open_source
from keepsight.video.canvas import Canvas


@pytest.mark.parametrize("budget", [previews.MAX_BYTES, 30_000])
def test_previews_are_of_the_exact_frame_and_keep_to_their_budget(tmp_path, monkeypatch, budget):
    monkeypatch.setattr(previews, "MAX_BYTES", budget)
    jumps = np.random.default_rng(0).integers(0, 200, 25).tolist()
    with closing(previews.Previews(open_source(numbered_video(tmp_path / "a.mp4", 200)))) as cache:
        for index in [*jumps, *range(199, 160, -1), *range(0, 60, 2)]:
            image = PIL.Image.open(io.BytesIO(cache.get(index, halvings := index // 100)))
            assert image.size == (160 >> halvings, 96 >> halvings)
            assert number_of(np.array(image.resize((160, 96)))) == index
    assert sum(map(len, cache._cache.values())) <= budget


@given(st.integers(1, 40), st.integers(1, 40))
def test_halving_averages_each_four_pixels_at_any_size(width, height):
    grey = np.random.default_rng(0).integers(0, 256, (height, width, 1), np.uint8)
    canvas = Canvas.from_bgr(grey.repeat(3, 2))
    luma, half = canvas.planes[0], canvas.halved()
    means = luma.reshape(len(luma) // 2, 2, -1, 2).mean((1, 3))
    assert (half.height, half.width) == means.shape
    assert np.abs(half.planes[0][: half.height, : half.width] - means).max() <= 0.5
