import os
from pathlib import Path

from keepsight.core import kernel_cache


def test_a_private_folder_is_made_only_when_nothing_is_writable(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    kernel_cache.ensure_writable()
    assert os.environ == {}
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    kernel_cache.ensure_writable()
    assert Path(os.environ["NUMBA_CACHE_DIR"]).stat().st_mode & 0o777 == 0o700
