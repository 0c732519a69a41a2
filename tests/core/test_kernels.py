import importlib
import math
import re
import sys

import numba.core.caching
import numpy as np
import pytest

from keepsight.core.kernels import kernel

CALLER = """
from keepsight.core.kernels import kernel
from made import callee
from made.numbers import OFFSET

@kernel()
def outer(x):
    return callee.inner(x) + OFFSET
"""
CALLEE = """
from keepsight.core.kernels import kernel

@kernel(inline="always")
def inner(x):
    return {} * x
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Imports a package anew, and gives its kernel's answer and whether that came from the cache."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (package := tmp_path / "made").mkdir()
    (package / "caller.py").write_text(CALLER)

    def run(factor, offset):
        (package / "callee.py").write_text(CALLEE.format(factor))
        (package / "numbers.py").write_text(f"OFFSET = {offset}")
        importlib.invalidate_caches()
        try:
            outer = importlib.import_module("made.caller").outer
            return outer(10), bool(outer.stats.cache_hits)
        finally:
            for name in [name for name in sys.modules if name.partition(".")[0] == "made"]:
                del sys.modules[name]

    return run


def test_cached_code_is_used_until_a_callee_or_constant_in_another_file_changes(run):
    assert run(2, 1) == (21, False)
    assert run(2, 1) == (21, True)
    assert run(3, 1) == (31, False)
    assert run(3, 2) == (32, False)


def test_kernels_run_with_nowhere_to_cache_them(run, monkeypatch):
    def refuse(self):
        raise PermissionError

    monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", refuse)
    assert run(2, 1) == run(2, 1) == (21, False)


def test_a_kernel_holds_its_own_copy_of_what_it_calls():
    @kernel(fastmath=True)
    def long_callee(values):
        return np.cumsum(values * values + 1) / np.cumprod(values - 2)

    @kernel()
    def caller(values):
        return long_callee(long_callee(values))

    caller(np.ones(3))
    assert not re.search(r"call .*@\S*long_callee", caller.inspect_llvm(caller.signatures[0]))


def test_a_kernel_takes_no_options_from_its_first_caller():
    @kernel()
    def ratio(a, b):
        return a / b

    @kernel(fastmath=True, error_model="numpy")
    def caller(a):
        return ratio(a, a)

    assert caller(2.0) == 1
    assert math.isnan(ratio(math.inf, math.inf)) and " fast " not in ratio.inspect_llvm(ratio.signatures[0])
    with pytest.raises(ZeroDivisionError):
        ratio(1.0, 0.0)
