"""The zip that GOT-10k's server takes."""

from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from keepsight.core.atomic import atomic_path
from keepsight.datasets import Sequence
from keepsight.evaluation.results import Results, box_text


def write_submission(results: Results, sequences: list[Sequence], path: Path) -> None:
    """One repeat a sequence, which is what the server expects of a deterministic tracker."""
    runs = {sequence.name: results.read(sequence)[0] for sequence in sequences}
    with atomic_path(path) as draft, ZipFile(draft, "w", ZIP_DEFLATED) as archive:
        for name, run in runs.items():
            archive.writestr(f"{name}/{name}_001.txt", box_text(run.boxes))
            archive.writestr(f"{name}/{name}_time.txt", "".join(f"{time:.8f}\n" for time in run.seconds))
