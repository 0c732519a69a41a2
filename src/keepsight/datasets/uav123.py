"""UAV123 (Mueller, Smith and Ghanem): `anno/<set>/<name>.txt`, over footage in `data_seq/<set>/`."""

import re
from pathlib import Path

from keepsight.datasets.files import entries, read_integers, read_truth, subfolders
from keepsight.datasets.sequence import Sequence

ATTRIBUTES = ("SV", "ARC", "LR", "FM", "FOC", "POC", "OV", "BC", "IV", "VC", "CM", "SOB")

# Long videos are cut into parts, such as car1_1 to car1_3. The image that each part starts at:
PART_STARTS = {
    "bird1": (1, 775, 1573),
    "car1": (1, 751, 1627),
    "car6": (1, 487, 1807, 2953, 3925),
    "car8": (1, 1357),
    "car16": (1, 415),
    "group1": (1, 1333, 2515, 3925),
    "group2": (1, 907, 1771),
    "group3": (1, 1567, 2827, 4369),
    "person2": (1, 1189),
    "person4": (1, 1501),
    "person5": (1, 877),
    "person7": (1, 1249),
    "person8": (1, 1075),
    "person12": (1, 601),
    "person14": (1, 847, 1813),
    "person17": (1, 1501),
    "person19": (1, 1243, 2791),
    "truck4": (1, 577),
    "uav1": (1, 1555, 2473),
}


def matches(path: Path) -> bool:
    return bool(_annotation_folders(path))


def read(path: Path) -> list[Sequence]:
    """`path` is the root, which stands for UAV123 itself, or one set, such as `anno/UAV20L`."""
    annotations = _annotation_folders(path)[0]
    footage = annotations.parents[1] / "data_seq" / annotations.name.replace("UAV20L", "UAV123")
    step = 3 if annotations.name.endswith("10fps") else 1
    sequences = []
    for file in entries(annotations):
        if file.suffix == ".txt":
            source, offset = _stretch(footage, file.stem, step)
            attributes = _attributes(annotations / "att" / file.name)
            sequences.append(
                Sequence(file.stem, read_truth(file, 1), source, "uav123", 1, offset, attributes)
            )
    return sequences


def _annotation_folders(path: Path) -> list[Path]:
    folders = subfolders(path / "anno") if (path / "anno").is_dir() else [path]
    return [folder for folder in folders if folder.parent.name == "anno" and folder.name.startswith("UAV")]


def _stretch(footage: Path, name: str, step: int) -> tuple[Path, int | None]:
    part = re.fullmatch(r"(.+)_([1-9])", name)
    if not part or (footage / name).is_dir() or int(part[2]) > len(PART_STARTS.get(part[1], ())):
        return footage / name, None
    return footage / part[1], (PART_STARTS[part[1]][int(part[2]) - 1] - 1) // step


def _attributes(path: Path) -> frozenset[str]:
    if not path.exists():
        return frozenset()
    flags = read_integers(path, len(ATTRIBUTES))
    return frozenset(name for name, flag in zip(ATTRIBUTES, flags, strict=True) if flag)
