import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import keepsight
from keepsight.box import overlaps
from keepsight.core.frames import as_frame
from keepsight.demo import Scene
from keepsight.filters import fourier
from keepsight.models import weights
from keepsight.selection.picture import decisions, stacked
from keepsight.selection.rules import Oracle, action_overlaps, apce

SCENE = Scene(240, 136, 60)
FRAMES = list(SCENE)[:20]
TRUTH = SCENE.truth[:20]


def started(name="cf-select", **options):
    tracker = keepsight.create(name, **options)
    tracker.init(FRAMES[0], TRUTH[0])
    return tracker


def boxes(tracker):
    return np.array([tracker.update(frame).box for frame in FRAMES[1:]])


@pytest.mark.parametrize(
    ("filters", "action", "learners"),
    [(3, 0, [2]), (3, 1, [1, 2]), (3, 2, [2]), (4, 1, [1, 3]), (4, 2, [2, 3]), (2, 0, [1])],
)
def test_who_learns_from_a_choice(filters, action, learners):
    tracker = started(policy=lambda state: action, filters=filters)
    tracker.update(FRAMES[1])
    maps = tracker.engine.observe(as_frame(FRAMES[2])).state
    assert [i for i in range(filters) if not np.array_equal(maps[i], maps[0])] == learners


@pytest.mark.parametrize(("policy", "rate"), [("always", 0.1), (lambda state: 1, 0.03), ("initial", 0)])
def test_fixed_choices_equal_a_single_filter(policy, rate):
    pool = started(policy=policy, learning_rate=0.1, dynamic_rate=0.03)
    single = started("dcfnet", learning_rate=rate)
    np.testing.assert_allclose(boxes(pool), boxes(single), atol=1e-3)


def test_the_state_is_each_filters_map_with_no_shift_in_the_middle():
    seen = started(policy="always").engine.observe(as_frame(FRAMES[0]))
    assert (seen.state.shape, seen.state.dtype) == ((3, 64, 64), np.float32)
    assert seen.state[:, 32, 32] == pytest.approx(seen.peaks[:, 2], abs=0.01)


@pytest.mark.parametrize(
    "options",
    [*({"policy": name} for name in ("ppo", "a2c", "dqn", "random", "apce", "peak")), {"filters": 4}],
)
def test_every_policy_tracks(options):
    assert overlaps(boxes(started(**options)), TRUTH[1:]).min() > 0.5


def test_with_joint_scales_each_map_is_that_of_its_filters_best_scale():
    engine, last = started(policy="always", paper=True, scale_step=1.1).engine, TRUTH[0]
    centre = last[:2] + last[2:] / 2
    zoomed = Image.fromarray(FRAMES[0]).transform(
        (240, 136),
        Image.Transform.AFFINE,
        (1 / 1.1, 0, centre[0] / 11, 0, 1 / 1.1, centre[1] / 11),
        Image.BILINEAR,
    )
    seen = engine.observe(as_frame(np.asarray(zoomed)))
    assert engine.propose(seen, 0).box.w == pytest.approx(1.1 * last[2])
    unscaled = fourier.find_peaks(engine._filter.respond(seen.features))[:, 2]
    assert (seen.state.max((1, 2)) > unscaled + 0.03).all()


def test_apce_follows_its_formula():
    maps = np.ones((2, 4, 4), np.float32)
    maps[0, 1, 1] = 3
    assert apce(maps) == pytest.approx([16, 0])


def test_the_oracle_takes_the_best_box_on_offer():
    oracle = Oracle(keepsight.create("cf-select", policy="always").engine, TRUTH)
    oracle.init(FRAMES[0], TRUTH[0])
    engine = started(policy="always").engine
    for frame, truth, box in zip(FRAMES[1:], TRUTH[1:], boxes(oracle), strict=True):
        seen = engine.observe(as_frame(frame))
        offers = action_overlaps(engine, seen, truth)
        assert overlaps(box, truth) == offers.max()
        engine.apply(seen, int(np.flatnonzero(offers == offers.max())[-1]))


def test_a_policy_for_another_pool_is_refused():
    with pytest.raises(keepsight.KeepsightError, match=r"does not fit.*actions = 3"):
        keepsight.create("cf-select", policy=weights.find("selector-ppo-3.onnx"), filters=4)
    with pytest.raises(keepsight.KeepsightError, match="No ppo policy for 5 filters"):
        keepsight.create("cf-select", filters=5)


def test_a_policy_for_other_features_is_refused(shared):
    with pytest.raises(keepsight.KeepsightError, match=r"does not fit.*features"):
        keepsight.create("cf-select", weights=shared / "peers/models/dcfnet.npz")


def test_a_policy_from_release_0_1_tracks_with_the_settings_it_was_trained_with(tmp_path):
    path = Path(shutil.copy(weights.find("selector-ppo-3.onnx"), tmp_path))
    trained = json.loads(
        """{"weights": "features.onnx", "crop_size": null, "learning_rate": 0.05, "window_scale": 3.0,
        "squareness": 0.0, "search_taper": 2.0, "sample_taper": 2.0, "label_width": 0.1,
        "regularisation": 0.0001, "scale_step": 1.025, "scale_penalty": 0.9925, "recrop": false,
        "lost_below": 0.08, "paper": false, "filters": 3}"""
    )
    features = "bd1dafa4c145b71f2c1bf30304e4197ca1467fa0a3f595be36747bd70431b442"
    signature = {"engine": "PoolEngine", "actions": 3, "state": [3, 64, 64], "features": features}
    manifest = {"format": 1, "sha256": weights.digest(path), "settings": trained, "signature": signature}
    path.with_suffix(".json").write_text(json.dumps(manifest))

    tracker = started(policy=path, scale_step=1.03)
    since = {
        "sample_scale": None,
        "momentum": 0,
        "lost_ratio": 0,
        "dynamic_rate": None,
        "joint_scales": False,
    }
    given = {"weights": "coarse-features.onnx", "scale_step": 1.03}
    assert tracker.engine.settings.as_dict() == trained | since | given
    assert overlaps(boxes(tracker), TRUTH[1:]).min() > 0.5


def test_a_policy_without_its_manifest_is_refused(tmp_path):
    path = shutil.copy(weights.find("selector-ppo-3.onnx"), tmp_path)
    with pytest.raises(keepsight.KeepsightError, match="manifest"):
        keepsight.create("cf-select", policy=path)


def test_pictures_mark_the_choice_and_leave_the_track_unchanged():
    found = list(decisions(keepsight.create("cf-select", policy="initial"), FRAMES, TRUTH[0]))
    np.testing.assert_array_equal([one.estimate.box for one in found], boxes(started(policy="initial")))
    picture = found[0].picture
    edges = [picture.getpixel((picture.width - 100 - 196 * back, 1)) for back in (2, 1, 0)]
    assert [edge == (0x56, 0xB4, 0xE9) for edge in edges] == [True, False, False]
    assert stacked(one.picture for one in found[:3]).height > 3 * picture.height
