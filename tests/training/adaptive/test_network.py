import numpy as np
import pytest
import torch
from timm.layers import BatchNormAct2d

from keepsight.adaptive.window import CELLS, NARROW, STRIDE
from keepsight.training.adaptive.backbone import Layer
from keepsight.training.adaptive.network import FILTERED, KEYS, Fourier, MatcherNet


def test_the_matrix_transform_is_the_fourier_transform():
    maps, fourier = torch.randn(2, 3, CELLS, CELLS, generator=torch.manual_seed(0)), Fourier()
    expected = np.fft.rfft2(maps.numpy(), norm="ortho").swapaxes(2, 3).reshape(2, 3, -1)
    spectra = fourier(maps)
    np.testing.assert_allclose(spectra[:, :, 0].numpy() + 1j * spectra[:, :, 1].numpy(), expected, atol=1e-4)
    torch.testing.assert_close(fourier.inverse(spectra), maps, atol=1e-4, rtol=0)


@pytest.mark.parametrize("cells", [CELLS, NARROW // STRIDE])
@torch.no_grad()
def test_the_filter_answers_where_the_target_went_in_a_crop_of_any_size(cells):
    torch.manual_seed(0)
    net = MatcherNet().eval()
    keys, filtered, looks = (torch.randn(1, count, CELLS, CELLS) for count in (KEYS, FILTERED, 32))
    box = torch.tensor([[7 * STRIDE + 0.5, 9 * STRIDE + 0.5, 40, 40]])
    memory = net.remember(keys, filtered, box)
    views = tuple(torch.stack([part, part], 1) for part in memory[:2])
    moved = [maps[..., :cells, :cells] for maps in (keys, filtered.roll((-4, 1), (2, 3)), looks)]
    _, response = net.find(moved, views, memory[2:], torch.zeros(1, 1, 2 * cells, 2 * cells), box[:, 2:])
    assert divmod(int(response.argmax()), cells) == (9 - 4, 7 + 1)


def test_the_quick_gradient_equals_torchs_own():
    torch.manual_seed(0)
    conv = torch.nn.Conv2d(4, 4, 5, 2, groups=4)
    layer, x = Layer(conv, BatchNormAct2d(4, apply_act=False)), torch.randn(2, 4, 10, 10, requires_grad=True)
    weights = torch.randn(2, 4, 5, 5)
    ours, theirs = (
        torch.autograd.grad(run(layer, x), x, weights) for run in (Layer.forward, torch.nn.Conv2d.forward)
    )
    torch.testing.assert_close(ours, theirs)
