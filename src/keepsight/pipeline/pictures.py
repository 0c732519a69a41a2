"""Save a run's frames as the pictures of a training set."""

import io
from collections.abc import Sequence
from pathlib import Path

import PIL.Image

from keepsight.core.atomic import write_atomic
from keepsight.pipeline.run import Run
from keepsight.video.source import Picture, Pictures


class PictureSaver:
    """Writes each frame that it is asked for, in order, as a JPEG in every one of `folders`."""

    def __init__(self, run: Run, folders: Sequence[Path]) -> None:
        self._run, self._folders = run, folders
        self._second_pass: Pictures | None = None

    def __call__(self, frame: int, name: str) -> None:
        image, content = self._picture(frame).image, io.BytesIO()
        PIL.Image.fromarray(image[..., ::-1]).save(content, "JPEG", quality=95)
        for folder in self._folders:
            write_atomic(folder / name, content.getbuffer())

    def close(self) -> None:
        if self._second_pass:
            self._second_pass.close()

    def _picture(self, frame: int) -> Picture:
        if (current := self._run.progress.picture) and current.index == frame:
            return current
        # Rows that were tracked backward come out long after their pictures have gone by.
        self._second_pass = self._second_pass or self._run.source.frames(frame)
        return next(picture for picture in self._second_pass if picture.index == frame)
