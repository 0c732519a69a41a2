"""Recognises a data set from its layout, and picks sequences out of it."""

import os
from collections.abc import Iterable
from pathlib import Path

from keepsight.core.errors import KeepsightError, unknown
from keepsight.datasets import davis, folder, got10k, lasot, otb, uav123, vid, vot, youtube_bb
from keepsight.datasets.attributes import with_attributes
from keepsight.datasets.files import find_footage, read_lines, subfolders, truth_files
from keepsight.datasets.sequence import Sequence, name_key

# Each has `matches(path)` and `read(path)`: of a whole data set, and of one sequence's folder.
WHOLE_LAYOUTS = (uav123, vid, davis)
FOLDER_LAYOUTS = (got10k, lasot, vot)


def load(path: str | os.PathLike[str]) -> list[Sequence]:
    """The sequences of a data set, of one sequence's folder, or those that a text file lists."""
    root = Path(os.path.abspath(path))  # noqa: PTH100 (`resolve` would rename a linked sequence)
    if not root.exists():
        raise KeepsightError(f"There is no data set at {path}.")
    if root.is_file() and not youtube_bb.matches(root):
        return _listed(root)
    sequences = _read(root)
    if all((root / name).is_file() for name in lasot.SPLIT_LISTS):
        names = {one.name for one in sequences}
        if all(names.intersection(read_lines(root / name)) for name in lasot.SPLIT_LISTS):
            choices = " or ".join(str(root / name) for name in lasot.SPLIT_LISTS)
            raise KeepsightError(f"{path} has several splits. Give one: {choices}")
    return sequences


def select(sequences: list[Sequence], names: Iterable[str] = (), subset: str | None = None) -> list[Sequence]:
    """The sequences that are named, in any spelling, and that are in one of OTB's subsets."""
    if wanted := {name_key(name): name for name in names}:
        keys = [{name_key(one.name), name_key(one.name.rpartition(".")[0])} for one in sequences]
        if missing := sorted(wanted.keys() - set().union(*keys)):
            some = ", ".join(one.name for one in sequences[:5])
            raise KeepsightError(
                f"The data set has no sequence {wanted[missing[0]]!r}. Its first ones: {some}."
            )
        sequences = [one for one, spellings in zip(sequences, keys, strict=True) if spellings & wanted.keys()]
    if subset is not None:
        if subset.lower() not in otb.SUBSETS:
            raise unknown("subset", subset, otb.SUBSETS)
        members = {name_key(name) for name in otb.SUBSETS[subset.lower()]}
        sequences = [one for one in sequences if name_key(one.name) in members]
        if not sequences:
            raise KeepsightError(f"None of the sequences is in {subset}.")
    return sequences


def _listed(listing: Path) -> list[Sequence]:
    if listing.suffix.lower() != ".txt" or listing in truth_files(listing.parent):
        raise KeepsightError(f"{listing} is not a data set. Give the folder that holds the sequences.")
    if not (names := read_lines(listing)):
        raise KeepsightError(f"{listing} lists no sequence.")
    if listing.parent.parent.name == "ImageSets" and davis.matches(root := listing.parents[2]):
        # DAVIS 2016 lists each frame's paths, and later editions list names.
        return select(_read(root), {Path(line.split()[0]).parent.name or line for line in names})
    return select(_read(listing.parent), names)


def _read(root: Path) -> list[Sequence]:
    if root.is_file():
        sequences = youtube_bb.read(root)
    elif layout := next((layout for layout in WHOLE_LAYOUTS if layout.matches(root)), None):
        sequences = layout.read(root)
    elif folders := _sequence_folders(root):
        sequences = [one for path in folders for one in _read_folder(path)]
    else:
        sequences = youtube_bb.read(root) if youtube_bb.matches(root) else []
    if not sequences:
        raise KeepsightError(f"{root} is not a data set in a known layout. {_advice(root)}")
    seen: dict[str, Sequence] = {}
    for one in sequences:
        if not len(one.truth):
            raise KeepsightError(f"The annotation file of {one.name} in {root} is empty.")
        if (other := seen.setdefault(name_key(one.name), one)) is not one:
            raise KeepsightError(f"Two sequences in {root} have one name: {other.name} and {one.name}.")
    return with_attributes(sequences, root)


def _read_folder(path: Path) -> list[Sequence]:
    return next((layout for layout in FOLDER_LAYOUTS if layout.matches(path)), folder).read(path)


def _sequence_folders(root: Path) -> list[Path]:
    if truth_files(root):
        return [root]
    children = subfolders(root)
    found = [child for child in children if truth_files(child)]
    if not found:
        return [path for child in children for path in subfolders(child) if lasot.matches(path)]
    # Leaving a sequence out would change the scores without a word.
    for child in sorted(set(children) - set(found)):
        if (footage := find_footage(child)) != child and footage.exists():
            raise KeepsightError(f"{child} has footage, but no groundtruth.txt.")
    if (root / "list.txt").is_file():
        for name in read_lines(root / "list.txt"):
            if not (root / name).is_dir():
                raise KeepsightError(f"{root / 'list.txt'} names {name}, but there is no such folder.")
    return found


def _advice(root: Path) -> str:
    inner = [str(child) for child in subfolders(root) if any(map(truth_files, subfolders(child)))]
    if inner:
        return f"Give one of its parts: {' or '.join(inner[:4])}"
    return "The simplest is a folder a sequence, each with groundtruth.txt and video.mp4 or img/."
