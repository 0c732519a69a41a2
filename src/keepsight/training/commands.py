"""The command that a manifest records."""

from collections.abc import Mapping
from typing import Any

from keepsight.core.settings import Settings


def command_line(name: str, options: Mapping[str, Any], settings: Settings) -> str:
    """`keepsight train NAME` with `options`, and with the settings that are not the defaults."""
    usual = type(settings)().as_dict()
    words = [f"--{option.replace('_', '-')} {value}" for option, value in options.items()]
    words += [f"--setting {key}={value}" for key, value in settings.as_dict().items() if value != usual[key]]
    return " ".join([f"keepsight train {name} DATASET -o DIR", *words])
