"""The base of every engine's frozen, validated settings."""

import dataclasses
import math
import numbers
import os
from typing import Any, Self, get_args, get_type_hints

from keepsight.core.errors import KeepsightError, unknown


def setting(default: Any, low: float = -math.inf, high: float = math.inf) -> Any:
    """A numeric field that must lie from `low` to `high`, ends included."""
    return dataclasses.field(default=default, metadata={"range": (low, high)})


@dataclasses.dataclass(frozen=True)
class Settings:
    """Subclass as a frozen dataclass of bool, int, float, str (paths too) or Literal fields."""

    @classmethod
    def of(cls, **values: Any) -> Self:
        """Build from users' keywords, refusing unknown ones."""
        names = [field.name for field in dataclasses.fields(cls)]
        for name in values:
            if name not in names:
                raise unknown("setting", name, names)
        return cls(**values)

    def __post_init__(self) -> None:
        kinds = get_type_hints(type(self))
        for field in dataclasses.fields(self):
            value = _checked(field.name, getattr(self, field.name), kinds[field.name])
            low, high = field.metadata.get("range", (None, None))
            if low is not None and value is not None and not low <= value <= high:
                raise KeepsightError(f"The setting {field.name} must be from {low} to {high}, not {value!r}.")
            object.__setattr__(self, field.name, value)

    def as_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


_ACCEPTED: dict[type, Any] = {bool: bool, int: numbers.Integral, float: numbers.Real, str: (str, os.PathLike)}


def _checked(name: str, value: Any, annotation: Any) -> Any:
    """The value as a plain Python one, so that settings compare and serialise alike however they came."""
    options = get_args(annotation) or (annotation,)
    for option in options:
        if option is type(None) and value is None:
            return None
        if option in _ACCEPTED:
            if isinstance(value, _ACCEPTED[option]) and isinstance(value, bool) == (option is bool):
                return option(value)
        elif type(option) is type(value) and option == value:
            return value
    wanted = " or ".join(getattr(option, "__name__", repr(option)) for option in options)
    raise KeepsightError(f"The setting {name} must be {wanted}, not {value!r}.")
