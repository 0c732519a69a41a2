"""Weights that are too large to ship: from Hugging Face's hub on first use, or from a user's folder."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from keepsight.core.errors import KeepsightError


class Published(NamedTuple):
    """A file on the hub, at a fixed revision."""

    repository: str
    revision: str
    name: str
    sha256: str

    @property
    def url(self) -> str:
        return f"https://huggingface.co/{self.repository}/resolve/{self.revision}/{self.name}"


def fetch(file: Published, folder: str | None, setting: str) -> Path:
    """The whole `file`, from `folder` or else the hub's cache. `setting` is how users name that folder."""
    if folder is None:
        path, remedy = _download(file, setting), "Delete it, and the next run will download it again."
    else:
        path, remedy = Path(folder).expanduser(), f"Save {file.url} there."
        path = path if path.is_file() else path / file.name
    try:
        with path.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise KeepsightError(f"Cannot read {path}: {error.strerror}. {remedy}") from None
    if digest != file.sha256:
        raise KeepsightError(f"{path.resolve()} is damaged, or is not {file.repository}'s. {remedy}")
    return path


def _download(file: Published, setting: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        # At a commit's hash, a file that is in the cache takes no request.
        return Path(hf_hub_download(file.repository, file.name, revision=file.revision))
    except Exception as error:  # the hub's, its HTTP client's and the disk's errors share no narrower base
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise KeepsightError(
            f"Could not download {file.repository} ({cause}). Try again with a network, or save {file.url} "
            f"in a folder and name that in the setting {setting}."
        ) from error
