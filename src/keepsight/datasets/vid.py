"""ImageNet VID: an XML file a frame in `Annotations/VID/<split>/`, and the frames in `Data/VID/<split>/`."""

from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from keepsight.core.errors import KeepsightError
from keepsight.datasets.files import as_truth, subfolders
from keepsight.datasets.sequence import Sequence


def matches(path: Path) -> bool:
    return _root(path) is not None


def read(path: Path) -> list[Sequence]:
    """`path` is a split, or a folder in one, under either tree; or the root, if it has only one split."""
    root = _root(path) or path
    annotations, inside = root / "Annotations" / "VID", Path(*path.relative_to(root).parts[2:])
    if not inside.parts and len(splits := subfolders(annotations)) > 1:
        choices = " or ".join(str(root / "Data" / "VID" / split.name) for split in splits)
        raise KeepsightError(f"{path} has several splits. Give one: {choices}")
    snippets = sorted({file.parent for file in (annotations / inside).glob("**/[!.]*.xml")})
    footage = root / "Data" / "VID"
    return [one for folder in snippets for one in _targets(folder, footage / folder.relative_to(annotations))]


def _root(path: Path) -> Path | None:
    inside = (up for up in path.parents if path.relative_to(up).parts[0] in ("Data", "Annotations"))
    return next((root for root in (path, *inside) if (root / "Annotations" / "VID").is_dir()), None)


def _targets(snippet: Path, source: Path) -> list[Sequence]:
    """Each track, from its first frame to its last."""
    tracks: dict[int, dict[int, list[float]]] = defaultdict(dict)
    for file in snippet.glob("[!.]*.xml"):
        try:
            for target in ElementTree.parse(file).iterfind("object"):
                corners = [target.findtext(f"bndbox/{tag}", "") for tag in ("xmin", "ymin", "xmax", "ymax")]
                left, top, right, bottom = map(float, corners)
                # Both corners are pixels of the target, counted from 0, as is the frame in the file's name.
                box = [left, top, right - left + 1, bottom - top + 1]
                tracks[int(target.findtext("trackid", ""))][int(file.stem)] = box
        except (ElementTree.ParseError, ValueError) as error:
            raise KeepsightError(f"{file} is not a VID annotation: {error}.") from None
    sequences = []
    for track, boxes in sorted(tracks.items()):
        first = min(boxes)
        rows = np.array([boxes.get(frame, [np.nan] * 4) for frame in range(first, max(boxes) + 1)])
        sequences.append(Sequence(f"{snippet.name}.{track}", as_truth(rows), source, "vid", offset=first))
    return sequences
