"""DAVIS: `JPEGImages/480p/NAME` and `Annotations/480p/NAME`. Its boxes are those of its masks."""

from pathlib import Path

import numpy as np

from keepsight.datasets.files import subfolders
from keepsight.datasets.sequence import Sequence
from keepsight.formats.label_maps import MAX_ID, read_labels
from keepsight.formats.masks import mask_files, split_labels
from keepsight.video.folder import list_images


def matches(root: Path) -> bool:
    return (root / "JPEGImages").is_dir() and any((root / "Annotations").glob("*/*/*.png"))


def read(root: Path) -> list[Sequence]:
    """A sequence for each object, at 480p if there are several sizes."""
    sizes = subfolders(root / "Annotations")
    annotations = next((size for size in sizes if size.name == "480p"), sizes[0])
    return [
        one
        for masks in subfolders(annotations)
        for one in _objects(root / "JPEGImages" / annotations.name / masks.name, masks)
    ]


def _objects(source: Path, masks: Path) -> list[Sequence]:
    names = [path.name for path in list_images(source)] if source.is_dir() else []
    files = mask_files(masks, names)
    unannotated = np.ones(len(names) or max(files) + 1, bool)
    truths: dict[int, np.ndarray] = {}
    for frame, path in files.items():
        if frame < len(unannotated):
            unannotated[frame] = False
            for id, mask in split_labels(read_labels(path)).items():
                truths.setdefault(id, np.full((len(unannotated), 4), np.nan))[frame] = mask.bounds
    # The last index marks pixels that are void.
    truths.pop(MAX_ID, None)
    return [
        Sequence(
            f"{masks.name}.{id}" if len(truths) > 1 else masks.name,
            truth,
            source,
            "davis",
            unannotated=unannotated,
            masks=masks,
            mask_id=id,
        )
        for id, truth in sorted(truths.items())
    ]
