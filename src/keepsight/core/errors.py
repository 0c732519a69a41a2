"""The errors that users see."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class KeepsightError(ValueError):
    """Bad input. The command exits with status 2."""


class EndedEarlyError(KeepsightError):
    """A run stopped before the end of its input; what it gave so far is valid. Exit status 1."""


def unknown(kind: str, value: object, valid: Iterable[str]) -> KeepsightError:
    """The error for a name that is not one of `valid`."""
    return KeepsightError(f"Unknown {kind} {value!r}. Valid ones: {', '.join(valid) or 'none'}.")


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import of an optional dependency into advice."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise KeepsightError(
            f"This needs the '{extra}' extra ({error.name} is missing). "
            f'In a clone of Keepsight, run: pip install ".[{extra}]"'
        ) from error
