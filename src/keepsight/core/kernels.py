"""Compiled loops, cached on disk.

Numba checks only a function's own file before it loads cached code, although that code includes the
functions that it calls and the constants that it reads. `kernel` checks those too.

A kernel's results must not depend on which process filled the cache, or in what order. So it inherits no
option from its first caller, and it is inlined: a call would go to whichever copy was loaded first, and the
copies round differently.
"""

import hashlib
import inspect
import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache
from numba.extending import is_jitted

_OPTIONS: dict[str, Any] = {"fastmath": False, "error_model": "python", "forceinline": True}


def kernel[F: Callable[..., Any]](
    signature: Any = None, nogil: bool = True, **options: Any
) -> Callable[[F], F]:
    """`numba.njit(cache=True, nogil=True)`, with further `options`. A `signature` is compiled at once."""

    def decorate(function: F) -> F:
        compiled = numba.njit(nogil=nogil, **_OPTIONS | options)(function)  # noqa: TID251
        if is_jitted(compiled):  # not under NUMBA_DISABLE_JIT
            # With nowhere to write, as in a read-only container, each run compiles anew.
            with suppress(RuntimeError):
                compiled._cache = _Cache(function)  # type: ignore[attr-defined]
            if signature is not None:
                compiled.compile(signature)
                compiled.disable_compile()
        return cast("F", compiled)

    return decorate


class _Cache(FunctionCache):
    def _index_key(self, sig: Any, codegen: Any) -> tuple[Any, str]:
        inputs = b"".join(_inputs(self._py_func, set()))
        return super()._index_key(sig, codegen), hashlib.sha256(inputs + repr(_OPTIONS).encode()).hexdigest()


def _inputs(function: FunctionType, seen: set[Any]) -> Iterator[bytes]:
    """What goes into a function's machine code from its own package: source files and constants."""
    yield Path(function.__code__.co_filename).read_bytes()
    package = function.__module__.partition(".")[0]
    names, modules = sorted(_names(function.__code__)), [function.__globals__]
    for module in modules:
        for value in [module[name] for name in names if name in module]:
            if inspect.ismodule(value):
                if value.__name__.partition(".")[0] == package and vars(value) not in modules:
                    modules.append(vars(value))
            elif not callable(value):
                yield pickle.dumps(value)
            # Kernels and intrinsics both wrap a Python function.
            elif isinstance(callee := inspect.unwrap(value), FunctionType) and callee not in seen:
                seen.add(callee)
                if callee.__module__.partition(".")[0] == package:
                    yield from _inputs(callee, seen)


def _names(code: CodeType) -> set[str]:
    """The globals and attributes that `code` mentions."""
    return set(code.co_names).union(*(_names(inner) for inner in code.co_consts if inspect.iscode(inner)))
