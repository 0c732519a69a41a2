"""Where a video's work is saved: in a folder named by the video's content, wherever that lies."""

import hashlib
from pathlib import Path

import numpy as np

from keepsight.video.folder import ImageFolder
from keepsight.video.source import Recording

# Larger videos are sampled, in blocks spread evenly over their files.
_BLOCK, _BLOCKS = 2**14, 2**12


def work_folder(root: Path, source: Recording) -> Path:
    paths = source.paths if isinstance(source, ImageFolder) else [source.path]
    # A playlist's own text says little, so the frames count too.
    digest = hashlib.sha256(b"%d" % source.count() + source.signature())
    for path in paths:
        size, blocks = path.stat().st_size, max(_BLOCKS // len(paths), 1)
        digest.update(b"%d," % size)
        with path.open("rb") as file:
            for place in (np.arange(blocks) + 0.5) * size / blocks if size > blocks * _BLOCK else [None]:
                file.seek(int(place or 0))
                digest.update(file.read(_BLOCK if place else -1))
    name = digest.hexdigest()[:16]
    folder = min(root.glob(f"*-{name}/"), default=root / f"{source.path.resolve().stem[:40]}-{name}")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder
