"""A place for compiled kernels where neither the package's folder nor the home folder can be written to."""

import atexit
import os
from pathlib import Path


def ensure_writable() -> None:
    """Numba refuses to load a cached kernel with nowhere to keep it, as in a read-only container."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111 (never raises)
    places = Path(__file__).parent, cache if os.access(cache, os.F_OK) else cache.parent
    if "NUMBA_CACHE_DIR" in os.environ or any(os.access(place, os.W_OK) for place in places):
        return
    import tempfile

    # Private and short-lived: numba runs what it finds there, so a shared folder would not be safe.
    folder = tempfile.TemporaryDirectory(prefix="keepsight-")
    atexit.register(folder.cleanup)
    os.environ["NUMBA_CACHE_DIR"] = folder.name
