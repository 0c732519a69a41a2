"""Where Keepsight keeps files between runs."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """For what can be made again. It may not exist yet."""
    return Path(os.environ.get("KEEPSIGHT_CACHE") or platformdirs.user_cache_dir("keepsight", False))
