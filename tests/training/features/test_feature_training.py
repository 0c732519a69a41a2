import numpy as np
import pytest
import torch
from made_data import write_sequence

import keepsight
from keepsight.cli.app import run
from keepsight.filters import features, fourier
from keepsight.filters.bank import FilterBank
from keepsight.filters.settings import FilterSettings
from keepsight.models import weights
from keepsight.training.clips import load_clips
from keepsight.training.features import network, train
from keepsight.training.features.samples import draw_batch

SMALL = train.Recipe(steps=4, crop_size=24, stride=2, ranking=True)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("footage")
    write_sequence(folder / "one", 30)
    return folder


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


def test_shifts_say_where_the_target_is(dataset):
    crops, shifts = draw_batch(load_clips(dataset), 12, FilterSettings(), 60, np.random.default_rng(0))
    errors = []
    for crop, shift in zip(crops.reshape(-1, 3, 60, 60).mean(1), shifts.reshape(-1, 2), strict=True):
        rows, columns = np.nonzero(crop > (crop.max() + crop.min()) / 2)
        errors.append(np.hypot(*(np.add([columns.mean(), rows.mean()], 0.5) - 60 * (0.5 + shift))))
    assert np.percentile(errors, 80) < 1


def test_an_interrupted_run_resumes_to_the_same_weights(dataset, tmp_path, monkeypatch):
    clips, cpu, draws = load_clips(dataset), torch.device("cpu"), []
    unbroken = train._fit(clips, tmp_path / "a", SMALL, cpu)

    def interrupted_once(*arguments):
        draws.append(1)
        if len(draws) == 3:
            raise KeyboardInterrupt
        return draw_batch(*arguments)

    monkeypatch.setattr(train, "CHECKPOINT_EVERY", 2)
    monkeypatch.setattr(train, "draw_batch", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        train._fit(clips, tmp_path / "b", SMALL, cpu)
    torch.testing.assert_close(
        train._fit(clips, tmp_path / "b", SMALL, cpu).state_dict(), unbroken.state_dict()
    )
    assert len(draws) == 5


def test_the_command_writes_weights_that_track(dataset, tmp_path):
    options = ["--val", str(dataset), "--steps", "20", "--crop-size", "48", "--stride", "2"]
    assert run(["train", "features", str(dataset), "-o", str(tmp_path), *options]) == 0
    assert weights.read_manifest(tmp_path / "features.onnx")["validation"]["auc"] > 80
    assert keepsight.create("dcfnet", weights=tmp_path / "features.onnx").engine._filter.grid == 24


@pytest.mark.parametrize(
    ("option", "message"), [("--stride=5", "whole strides"), ("--device=abacus", "abacus")]
)
def test_bad_options_are_refused(dataset, tmp_path, capsys, option, message):
    assert run(["train", "features", str(dataset), "-o", str(tmp_path), option]) == 2
    assert message in capsys.readouterr().err
