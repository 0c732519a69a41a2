"""The page's work on disk: one folder for each video."""

import hashlib
import os
from array import array
from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from keepsight.box import Box
from keepsight.core.atomic import write_atomic
from keepsight.core.errors import KeepsightError
from keepsight.formats.rows import Keyframe
from keepsight.video.source import Recording


class Subject(BaseModel):
    """An object, with its boxes by frame."""

    label: str = ""
    keyframes: dict[int, tuple[float, float, float, float]]


class Work(BaseModel):
    """All that the user decided. Tracks follow from it."""

    format: int = Field(default=1, ge=1, le=1)
    #: Counts the changes, so that a stale tab cannot undo a newer one's.
    revision: int = 0
    objects: dict[int, Subject] = {}
    backward: bool = False

    def keyframes(self) -> list[Keyframe]:
        return [
            Keyframe(frame, Box(*box), id, subject.label)
            for id, subject in sorted(self.objects.items())
            for frame, box in sorted(subject.keyframes.items())
        ]


class Result(BaseModel, arbitrary_types_allowed=True):
    """A stretch's rows, eight numbers each: frame, time, x, y, w, h, confidence, lost."""

    values: array = Field(default_factory=lambda: array("d"))
    complete: bool = False
    #: Differs between runs, so that the page knows whether rows extend those it has.
    serial: str = Field(default_factory=lambda: os.urandom(6).hex())

    def __len__(self) -> int:
        return len(self.values) // 8


class Store:
    def __init__(self, root: Path, source: Recording) -> None:
        # The pictures are part of the name, so that another video saved at this path starts afresh.
        digest = hashlib.sha256(os.fsencode(source.path.resolve()) + b"%d" % source.count())
        digest.update(source.signature())
        self.folder = root / f"{source.path.resolve().stem[:40]}-{digest.hexdigest()[:12]}"
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        self._work = self.folder / "work.json"

    def load_work(self) -> Work:
        try:
            return Work.model_validate_json(self._work.read_bytes()) if self._work.exists() else Work()
        except ValidationError:
            raise KeepsightError(
                f"Cannot read the saved work in {self._work}. Move it to start afresh."
            ) from None

    def save_work(self, work: Work) -> None:
        write_atomic(self._work, work.model_dump_json(indent=1).encode())

    def load_results(self) -> dict[str, Result]:
        return {
            path.stem: Result(
                values=array("d", np.fromfile(path, "<f8").tobytes()), complete=path.suffix == ".rows"
            )
            for path in self._result_files()
        }

    def save_results(self, results: dict[str, Result], changed: set[str]) -> None:
        paths = {
            key: self.folder / f"{key}.{'rows' if result.complete else 'part'}"
            for key, result in results.items()
        }
        for key in changed:
            write_atomic(paths[key], np.asarray(results[key].values, "<f8").tobytes())
        for path in set(self._result_files()) - set(paths.values()):
            path.unlink(missing_ok=True)

    def _result_files(self) -> list[Path]:
        return [*self.folder.glob("*.part"), *self.folder.glob("*.rows")]
