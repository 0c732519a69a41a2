import numpy as np
import pytest
import torch

from keepsight import KeepsightError
from keepsight.adaptive.geometry import NARROW
from keepsight.box import Box, overlap
from keepsight.demo import Scene
from keepsight.training.clips import load_clips
from keepsight.training.matcher import fit, scenarios
from keepsight.training.matcher.compositing import shade
from keepsight.training.matcher.corpus import Corpus
from keepsight.training.matcher.network import MatcherNet
from keepsight.training.matcher.samples import draw_batch
from keepsight.training.matcher.scenes import Painter
from keepsight.training.stills import Still


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder, scene = tmp_path_factory.mktemp("balloon"), Scene(320, 180, 20, mast=0)
    scene.save(folder / "video.mp4")
    np.savetxt(folder / "groundtruth.txt", scene.truth, delimiter=",")
    pixels = np.zeros((200, 200, 3), np.uint8)
    pixels[70:130, 80:120] = 255
    pixels.flags.writeable = False
    return Corpus(
        load_clips(folder),
        [Still(pixels, Box(80.0, 70.0, 40.0, 60.0), np.full((60, 40), 255, np.uint8))] * 40,
    )


def trained(corpus, folder, steps):
    torch.manual_seed(0)
    fit.fit_matcher(net := MatcherNet(), corpus, fit.Schedule(steps), folder, torch.device("cpu"))
    return net


def test_a_run_that_is_made_longer_equals_one_that_was_that_long(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(fit, "BATCHES", [(1, NARROW)])
    short, longer, long = (
        trained(corpus, tmp_path / name, steps) for name, steps in (("a", 3), ("a", 6), ("b", 6))
    )
    torch.testing.assert_close(longer.state_dict(), long.state_dict())
    assert not torch.equal(short.head.out.weight, long.head.out.weight)
    assert len(long.head.fine[0].weight[0].unique()) <= 2 * fit.LEVELS + 1
    with pytest.raises(KeepsightError, match="longer but not shorter"):
        trained(corpus, tmp_path / "b", 2)


def test_a_batch_depends_on_its_seed_alone(corpus):
    one, same, other = (draw_batch(corpus, (seed,), 12, NARROW) for seed in (1, 1, 2))
    assert all(map(np.array_equal, one, same, strict=True))
    assert not np.array_equal(one.crops, other.crops)
    assert all(np.isfinite(part).all() for part in one)
    assert 0.7 < one.present.mean() < 0.9
    np.testing.assert_allclose(one.shares.sum(1), 1, rtol=1e-5)


@pytest.mark.parametrize("seed", range(8))
def test_a_bent_object_keeps_a_true_box_and_mask(corpus, seed):
    scenario = scenarios.Scenario([scenarios.View.of(corpus.stills[0])] * scenarios.GROUP, corpus.stills, 1.0)
    painter, crop = (
        Painter(corpus, np.random.default_rng(seed), scenario, NARROW, False),
        np.empty((3, NARROW, NARROW), np.float32),
    )
    painter.waves[0], painter.angles = painter._waves(0.1), (0.4, 0.4)
    shot = painter.paint(0, crop)
    white = crop[0] > 190
    assert (white & (shot.mask > 0.5)).sum() > 0.9 * max(white.sum(), (shot.mask > 0.5).sum())
    (top, left), (bottom, right) = np.argwhere(white).min(0), np.argwhere(white).max(0) + 1
    box = Box.from_centre(*shot.place)
    x0, y0, x1, y1 = np.clip([box.x, box.y, box.x + box.w, box.y + box.h], 0, NARROW)
    assert overlap(Box(left, top, right - left, bottom - top), Box(x0, y0, x1 - x0, y1 - y0)) > 0.85


def test_a_shadow_deepens_along_its_ramp():
    canvas = np.full((3, 2, 8), 100, np.float32)
    shade(canvas, (0.25, 0.0, -0.5), -0.4)
    np.testing.assert_allclose(
        canvas, np.broadcast_to([100, 100, 100, 90, 80, 70, 60, 60], canvas.shape), 1e-5
    )
