import os
from pathlib import Path

import pytest
from hypothesis import settings

# Torch's threads spin while they wait for each other, which takes minutes beside another test process.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# The hub's HTTP client fails on a timeout of over 24 days, which a slow mirror's settings may ask for.
if timeout := os.environ.get("HF_HUB_ETAG_TIMEOUT"):
    os.environ["HF_HUB_ETAG_TIMEOUT"] = str(min(int(timeout), 86_400))

settings.register_profile("quick", max_examples=50, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of real footage and peers."""
    folder = Path(os.environ.get("KEEPSIGHT_DATA", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip(f"no real footage at {folder}; set KEEPSIGHT_DATA")
    return folder


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """Keep decoded training clips out of the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KEEPSIGHT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
