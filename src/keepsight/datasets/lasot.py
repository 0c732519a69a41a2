"""LaSOT (Fan et al.): `<class>/<class>-<n>/`, with two files that flag where the target is absent."""

from pathlib import Path

import numpy as np

from keepsight.datasets.files import find_footage, read_integers, read_truth
from keepsight.datasets.sequence import Sequence

ABSENCE_FILES = ("full_occlusion.txt", "out_of_view.txt")
SPLIT_LISTS = ("training_set.txt", "testing_set.txt")


def matches(folder: Path) -> bool:
    return any((folder / name).exists() for name in ABSENCE_FILES)


def read(folder: Path) -> list[Sequence]:
    truth = read_truth(folder / "groundtruth.txt", origin=1)
    absent = np.zeros(len(truth), bool)
    for name in ABSENCE_FILES:
        if (folder / name).exists():
            absent |= read_integers(folder / name, len(truth)) != 0
    unannotated = np.isnan(truth[:, 0]) & ~absent
    truth[absent] = np.nan
    return [Sequence(folder.name, truth, find_footage(folder), "lasot", origin=1, unannotated=unannotated)]
