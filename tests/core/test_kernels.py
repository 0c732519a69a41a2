import importlib
import sys

import numba.core.caching
import pytest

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
