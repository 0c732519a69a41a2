"""GOT-10k (Huang, Zhao and Huang): frames, boxes and per-frame labels side by side in each folder."""

import re
from pathlib import Path

import numpy as np

from keepsight.datasets import vot
from keepsight.datasets.files import find_footage, read_integers, read_lines, read_truth
from keepsight.datasets.sequence import Sequence
from keepsight.video.folder import list_images


def matches(folder: Path) -> bool:
    if folder.name.startswith("GOT-10k_") or any(
        (folder / n).exists() for n in ("meta_info.ini", "cover.label")
    ):
        return True
    # The test split has no labels, and one box a sequence. Elsewhere, a lone box is a file cut short.
    truth = folder / "groundtruth.txt"
    listed = (
        folder.parent.name == "test" and (folder.parent / "list.txt").exists() and not vot.is_marked(folder)
    )
    return listed and truth.exists() and len(read_lines(truth)) == 1


def read(folder: Path) -> list[Sequence]:
    truth, unannotated = read_truth(folder / "groundtruth.txt"), None
    if (cover := folder / "cover.label").exists():
        # A hidden target still has a box in the file, which the benchmark does not score.
        truth[1:][read_integers(cover, len(truth))[1:] == 0] = np.nan
    elif len(truth) == 1:
        truth = np.vstack([truth, np.full((max(len(list_images(folder)) - 1, 0), 4), np.nan)])
        unannotated = np.isnan(truth[:, 0])
    source, size = find_footage(folder), _size(folder)
    return [Sequence(folder.name, truth, source, "got10k", unannotated=unannotated, size=size, any_size=True)]


def _size(folder: Path) -> tuple[int, int] | None:
    meta = folder / "meta_info.ini"
    found = meta.exists() and re.search(r"resolution:\D*(\d+)\D+(\d+)", " ".join(read_lines(meta)))
    return (int(found[1]), int(found[2])) if found else None
