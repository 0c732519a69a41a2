import numpy as np
import pytest
import timm
import torch

from keepsight.adaptive.geometry import NARROW, STRIDE
from keepsight.training.matcher import backbone
from keepsight.training.matcher.fourier import CELLS, Fourier
from keepsight.training.matcher.head import CHANNELS, Maps, refined_boxes
from keepsight.training.matcher.network import COARSE, FILTERED, FINE, KEYS, Embedding, MatcherNet, Memory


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
    keys, filtered, appearance = (torch.randn(1, count, CELLS, CELLS) for count in (KEYS, FILTERED, FINE))
    box = torch.tensor([[7 * STRIDE + 0.5, 9 * STRIDE + 0.5, 40, 40]])
    memory = net.remember(keys, filtered, box)
    memory = Memory(*(torch.stack([part, part], 1) for part in memory[:2]), *memory[2:])
    moved = [maps[..., :cells, :cells] for maps in (keys, filtered.roll((-4, 1), (2, 3)), appearance)]
    crop = Embedding(*moved, torch.zeros(1, COARSE, cells // 2, cells // 2))
    _, response = net.find(crop, memory, torch.zeros(1, 1, 2 * cells, 2 * cells), box[:, 2:])
    assert divmod(int(response.argmax()), cells) == (9 - 4, 7 + 1)


@torch.no_grad()
def test_the_folded_backbone_is_timms(monkeypatch):
    def with_statistics(name, pretrained):
        torch.manual_seed(0)
        model = create(name).train()
        model(torch.randn(4, 3, 64, 64))
        return model.eval()

    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", with_statistics)
    ours, model = backbone.Backbone(True), with_statistics(backbone.MODEL, True)
    # A grey rim, since the two pad with different greys.
    crops = torch.nn.functional.pad(255 * torch.rand(1, 3, 64, 64), (160,) * 4, value=114)
    mean, spread = (torch.tensor(model.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))
    theirs = model.blocks[:3](model.bn1(model.conv_stem((crops.flip(1) / 255 - mean) / spread)))
    torch.testing.assert_close(
        ours(crops)[1][..., 10:14, 10:14], theirs[..., 10:14, 10:14], atol=2e-3, rtol=2e-3
    )


def test_the_quick_gradient_equals_torchs_own():
    torch.manual_seed(0)
    layer = backbone.FoldedConv(torch.randn(4, 1, 5, 5), torch.randn(4), 2, 4)
    x, weights = torch.randn(2, 4, 10, 10, requires_grad=True), torch.randn(2, 4, 5, 5)
    torch.testing.assert_close(*(torch.autograd.grad(run(x), x, weights) for run in (layer, layer.plain())))


def test_only_the_cells_along_an_edge_move_it():
    maps = Maps(*torch.zeros(1, sum(CHANNELS), 16, 16).split(CHANNELS, 1))
    maps.edge_score[:] = -12
    # Votes for a left edge at x = 36.5, a bottom edge at y = 80.5, and a right edge of something far above.
    maps.edge_score[0, 0, 8, 4] = maps.edge_score[0, 3, 10, 8] = maps.edge_score[0, 1, 0, 12] = 6
    maps.edge_shift[0, 0, 8, 4] = 0.5
    rough = torch.tensor([64.0, 68, 48, 40]).view(1, 4, 1)
    cx, cy, w, h = refined_boxes(rough, maps, torch.arange(16) * STRIDE + 0.5).flatten().tolist()
    assert (cx - w / 2, cx + w / 2, cy - h / 2, cy + h / 2) == pytest.approx((36.5, 88, 48, 80.5), abs=0.1)
