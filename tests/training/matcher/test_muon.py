import pytest
import torch

from keepsight.training.matcher.muon import Muon


@pytest.mark.parametrize("shape", [(8, 4, 3, 3), (24, 6, 1, 1)])
def test_it_steps_as_torchs_own_does(shape):
    torch.manual_seed(0)
    kernel = torch.nn.Parameter(torch.randn(shape).contiguous(memory_format=torch.channels_last))
    start = kernel.detach().flatten(1).clone()
    matrix = torch.nn.Parameter(start.clone())
    ours = Muon([{"params": [kernel], "lr": 0.1}], decay=0.3)
    theirs = torch.optim.Muon([matrix], 0.1, weight_decay=0.3, adjust_lr_fn="match_rms_adamw")
    for _ in range(4):
        kernel.grad = torch.randn(shape)
        matrix.grad = kernel.grad.flatten(1).clone()
        ours.step()
        theirs.step()
    assert (kernel.flatten(1) - matrix).norm() < 0.03 * (matrix - start).norm()
