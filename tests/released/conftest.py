import shutil
from pathlib import Path

import pytest

RELEASES = sorted(Path(__file__).parent.glob("*.*.*/"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def sample(request, tmp_path, monkeypatch):
    """A copy of what `write.py` stored with one release, as the current folder."""
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "sample"))
    return Path.cwd()
