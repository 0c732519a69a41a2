import json
from copy import replace

import numpy as np
import pytest
import torch
from made_data import write_sequence
from PIL import Image

import keepsight
from keepsight.box import Box
from keepsight.cli.app import run
from keepsight.core.atomic import write_atomic
from keepsight.filters import features, fourier
from keepsight.filters.bank import FilterBank
from keepsight.filters.settings import FilterSettings
from keepsight.models import weights
from keepsight.training.clips import load_clips
from keepsight.training.features import network, painting, samples, train
from keepsight.training.features.samples import Sampler
from keepsight.training.matcher.corpus import Corpus
from keepsight.training.matcher.scenarios import Scenario, View
from keepsight.training.stills import Still

SMALL = train.Recipe(steps=4, crop_size=24, stride=2, ranking=True)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("footage")
    write_sequence(folder / "one", 30)
    return folder


@pytest.fixture(autouse=True)
def _few_batches(monkeypatch):
    monkeypatch.setattr(train, "HELD_OUT_BATCHES", 1)


def test_the_trained_filter_is_the_one_that_tracks():
    torch.manual_seed(0)
    sample, search = 100 * torch.randn(2, 1, 8, 16, 16)
    label, window = fourier.gaussian_label(16, 1.2), np.ones((16, 16), np.float32)
    bank = FilterBank(features.spectra(sample.numpy(), window)[0], label, 0.05)
    expected = fourier.invert(bank.respond(features.spectra(search.numpy(), window)))[0]
    fitted = network.fit_filter(
        network.normalise(sample), torch.from_numpy(fourier.invert(label))[None], 0.05
    )
    np.testing.assert_allclose(network.respond(fitted, network.normalise(search)), expected, atol=1e-4)


def test_the_quick_gradients_are_torchs_own():
    torch.manual_seed(0)
    net, crops, weight = network.FeatureNetwork(3), 255 * torch.rand(2, 3, 12, 12), torch.randn(2, 32, 4, 4)
    quick = network.normalise(net.train()(crops))
    plain = torch.nn.functional.local_response_norm(net.eval()(crops), 5)
    found, wanted = (torch.autograd.grad((one * weight).sum(), net.first.weight)[0] for one in (quick, plain))
    torch.testing.assert_close(found, wanted, rtol=1e-3, atol=1e-2)


@pytest.mark.parametrize("side", [6, 7])
def test_the_transforms_gradient_is_exact(side):
    maps = torch.randn(2, side, side, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    assert torch.autograd.gradcheck(network._Transform.apply, maps.requires_grad_())


def miss(crop, shift):
    """How far the middle of the bright pixels is from where `shift` says."""
    rows, columns = np.nonzero(crop > (crop.max() + crop.min()) / 2)
    return np.hypot(*(np.add([columns.mean(), rows.mean()], 0.5) - len(crop) * (0.5 + shift)))


def test_shifts_say_where_the_target_is(dataset):
    crops, shifts = Sampler(FilterSettings(), 60, False, load_clips(dataset))(12, np.random.default_rng(0))
    errors = list(map(miss, crops.reshape(-1, 3, 60, 60).mean(1), shifts.reshape(-1, 2), strict=True))
    assert np.percentile(errors, 80) < 1


@pytest.mark.parametrize("pasted", [False, True])
def test_a_painted_target_has_the_place_and_size_that_were_asked_for(dataset, monkeypatch, pasted):
    pixels = np.zeros((400, 400, 3), np.uint8)
    pixels[180:220, 150:210] = 255
    still = Still(pixels, Box(150, 180, 60, 40), np.full((40, 60), 255, np.uint8))
    view = View(0 * pixels, Box(200, 200, 30, 20), still, True) if pasted else View.of(still)
    monkeypatch.setattr(painting, "OCCLUDED", 0)
    monkeypatch.setattr(painting, "_paste_beside", lambda *_: None)
    cuts = [(index, np.array([0.2, -0.05 * index]), np.array([3.0, 4.0])) for index in range(4)]
    scenario, random = Scenario([view] * 5, [still], 0.5), np.random.default_rng(0)
    crops = painting.paint(Corpus(load_clips(dataset)), scenario, cuts, 60, random)
    for crop, (_, shift, _) in zip(crops[:, 0], cuts, strict=True):
        assert miss(crop, shift) < 1
        assert crop.sum() / 255 == pytest.approx(60**2 / 12, rel=0.1)


def test_shifted_colours_stay_above_black(dataset):
    still = Still(np.zeros((99, 99, 3), np.uint8), Box(30, 30, 40, 40), np.full((40, 40), 255, np.uint8))
    view = View(still.pixels, still.box, still, True, np.column_stack([np.eye(3), np.full(3, -90)]))
    scenario, cuts = Scenario([view] * 5, [still], 0), [(0, np.zeros(2), np.full(2, 3.0))]
    assert (
        painting.paint(Corpus(load_clips(dataset)), scenario, cuts, 24, np.random.default_rng(0)).min() == 0
    )


def test_an_interrupted_or_lengthened_run_reaches_the_same_weights(dataset, tmp_path, monkeypatch):
    sampler, steps, learn = SMALL.sampler(load_clips(dataset)), [], train.Run._learn
    monkeypatch.setattr(train, "export_onnx", lambda *_: None)

    def fit(folder, recipe=SMALL):
        one = train.Run(sampler, [], tmp_path / folder, recipe, torch.device("cpu"))
        one.fit()
        return one.average.state_dict()

    def interrupted_once(one):
        steps.append(one.step)
        if len(steps) == 3:
            raise KeyboardInterrupt
        return learn(one)

    unbroken = fit("a")
    fit("b", replace(SMALL, steps=3))
    torch.testing.assert_close(fit("b"), unbroken)
    monkeypatch.setattr(train, "CHECKPOINT_EVERY", 2)
    monkeypatch.setattr(train.Run, "_learn", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        fit("c")
    torch.testing.assert_close(fit("c"), unbroken)
    assert steps == [0, 1, 2, 2, 3]


def test_it_learns_from_stills_and_stops_at_the_best_check(dataset, tmp_path, monkeypatch, capsys):
    for number in range(40):
        Image.effect_noise((90, 90), 40).save(tmp_path / f"{number}.jpg")
        (tmp_path / f"{number}.txt").write_text("0 0.5 0.5 0.4 0.4")
    scores, painted = iter([50, 60, 55, 60]), []
    monkeypatch.setattr(train, "held_out_auc", lambda *_: next(scores))
    monkeypatch.setattr(train, "export_onnx", lambda _, __, path, ___: write_atomic(path, path.name.encode()))
    monkeypatch.setattr(train, "create", lambda *_, **__: None)
    monkeypatch.setattr(samples, "paint", lambda *given: painted.append(1) or painting.paint(*given))
    output = tmp_path / "out"
    command = ["train", "features", str(dataset), f"--val={dataset}", f"-o{output}", "--crop-size=24"]
    assert run([*command, f"--stills={tmp_path}", "--check-every=1", "--patience=2"]) == 0
    assert painted and len(json.loads((output / "history.json").read_bytes())["checkpoints"]) == 4
    assert (output / "features.onnx").read_bytes() == b"4.onnx"
    assert "40 objects" in weights.read_manifest(output / "features.onnx")["data"]
    assert run(command) == 2 and "stills" in capsys.readouterr().err


def test_the_command_writes_weights_that_track(dataset, tmp_path):
    options = ["--val", str(dataset), "--steps", "20", "--crop-size", "48", "--stride", "2"]
    assert run(["train", "features", str(dataset), "-o", str(tmp_path), *options]) == 0
    assert weights.read_manifest(tmp_path / "features.onnx")["validation"]["auc"] > 80
    assert keepsight.create("dcfnet", weights=tmp_path / "features.onnx").engine._filter.grid == 24


@pytest.mark.parametrize(
    ("option", "message"),
    [("--stride=5", "whole strides"), ("--device=abacus", "abacus"), ("--patience=2", "needs --val")],
)
def test_bad_options_are_refused(dataset, tmp_path, capsys, option, message):
    assert run(["train", "features", str(dataset), "-o", str(tmp_path), option]) == 2
    assert message in capsys.readouterr().err
