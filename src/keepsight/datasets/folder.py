"""The plain layout: a folder a sequence, with its footage and `groundtruth.txt` (0-based)."""

import re
from pathlib import Path

from keepsight.datasets import otb
from keepsight.datasets.files import find_footage, read_truth, truth_files
from keepsight.datasets.sequence import Sequence


def read(folder: Path) -> list[Sequence]:
    """A sequence for each annotation file. `groundtruth_rect*.txt` is OTB's, and read by its rules."""
    source = find_footage(folder)
    sequences = []
    for path in truth_files(folder):
        rect, suffix = re.findall(r"(?i)groundtruth(_rect)?[-_. ]*(.*)", path.stem)[0]
        name = f"{folder.name}.{suffix}" if suffix else folder.name
        truth = read_truth(path, origin=1 if rect else 0)
        if not rect:
            masks = folder / "masks" if (folder / "masks").is_dir() else None
            id = int(suffix) if suffix.isdecimal() else 1
            sequences.append(Sequence(name, truth, source, masks=masks, mask_id=id))
        elif len(truth) or name.casefold() != "human4.1":  # OTB ships that one file empty.
            sequences.append(otb.sequence(name, truth, source, folder))
    return sequences
