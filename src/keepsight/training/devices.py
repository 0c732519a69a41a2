"""Where, and at what precision, torch trains."""

from functools import cache

import torch

from keepsight.core.errors import KeepsightError


@cache
def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it, since it trains convolutions several times faster."""
    return torch.autocast("cuda" if device.type == "cuda" else "cpu", torch.bfloat16, has_bfloat16(device))


def choose_device(name: str) -> torch.device:
    """Read `--device`: cpu, cuda, cuda:1, mps, or auto for a GPU if there is one."""
    if name == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise KeepsightError(f"The device {name!r} is not available: {str(error).splitlines()[0]}") from error
