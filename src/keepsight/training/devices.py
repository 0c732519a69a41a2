"""Where, and at what precision, torch trains."""

import torch

from keepsight.core.errors import KeepsightError


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 on CPUs that have it, where it trains convolutions several times faster."""
    native = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast("cpu", torch.bfloat16, enabled=native)


def choose_device(name: str) -> torch.device:
    """Read `--device`: cpu, cuda, cuda:1, mps, or auto for a GPU if there is one."""
    if name == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise KeepsightError(f"The device {name!r} is not available: {str(error).splitlines()[0]}") from error
