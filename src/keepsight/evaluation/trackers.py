"""From a `--tracker` argument to something that can be run: ours, OpenCV's, or anyone's `module:Class`."""

import hashlib
import inspect
import os
import re
import sys
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from keepsight import presets
from keepsight.box import Box
from keepsight.core.errors import KeepsightError, unknown
from keepsight.core.tracking import Estimate
from keepsight.evaluation.results import folder_name

OPENCV_TRACKERS = {
    "csrt": "CSRT",
    "dasiamrpn": "DaSiamRPN",
    "kcf": "KCF",
    "mil": "MIL",
    "nano": "Nano",
    "vit": "Vit",
}

_loaded_versions: dict[Any, str] = {}


def make_tracker(spec: str) -> Any:
    """A fresh tracker with `init`, `update` (which gives an `Estimate`) and `fingerprint`."""
    head, settings = presets.split_spec(spec)
    name, _, rest = head.partition(":")
    if name in presets.PRESETS:
        return presets.from_spec(spec, threads=1)
    if name == "opencv":
        return OpenCVTracker(rest.lower(), settings)
    if not rest:
        raise unknown("tracker", name, [*presets.PRESETS, "opencv:NAME", "MODULE:CLASS"])
    return ForeignTracker(head, settings)


def split_label(argument: str) -> tuple[str, str]:
    """`[LABEL=]SPEC` as the name of the tracker's folder of results, and its spec."""
    labelled = re.fullmatch(r"([^:,=]+)=(.+)", argument)
    label, spec = labelled.groups() if labelled else (argument, argument)
    label = folder_name(label)
    if not 0 < len(label.encode()) <= 200:
        raise KeepsightError(f"The tracker {argument!r} needs a short name for its folder: write NAME={spec}")
    return label, spec


class OpenCVTracker:
    """`opencv:NAME`, on one thread. Settings are the fields of its `Params`, such as its model files."""

    def __init__(self, name: str, settings: dict[str, Any]) -> None:
        if name not in OPENCV_TRACKERS:
            raise unknown("OpenCV tracker", name, OPENCV_TRACKERS)
        class_name = f"Tracker{OPENCV_TRACKERS[name]}"
        try:
            cv2: Any = import_module("cv2")
            kind = getattr(cv2, class_name)
        except ImportError, AttributeError:
            raise KeepsightError(
                f"cv2.{class_name} is not installed. It is in opencv-contrib-python-headless, "
                "which must replace any other OpenCV wheel."
            ) from None
        cv2.setNumThreads(1)
        params = kind.Params()
        fields = [field for field in dir(params) if not field.startswith("_")]
        if wrong := settings.keys() - set(fields):
            raise unknown(f"setting of opencv:{name}", min(wrong), fields)
        try:
            for field, value in settings.items():
                setattr(params, field, value)
            values = {field: getattr(params, field) for field in fields}
            for field in {"backbone", "neckhead", "net", "model", "kernel_cls1", "kernel_r1"} & {*fields}:
                if not Path(values[field]).is_file():
                    raise KeepsightError(
                        f"There is no model at {values[field]}. Write opencv:{name},{field}=FILE"
                    )
            self._tracker = kind.create(params)
        except (cv2.error, TypeError) as error:
            raise KeepsightError(f"OpenCV refused opencv:{name}: {' '.join(str(error).split())}") from None
        self._identity = [class_name, cv2.__version__], values
        self._scored = name in ("dasiamrpn", "nano", "vit")

    def init(self, frame: Any, box: Box) -> None:
        x, y, w, h = (round(number) for number in box)
        self._tracker.init(frame, (x, y, max(w, 1), max(h, 1)))
        self._box = box

    def update(self, frame: Any) -> Estimate:
        found, box = self._tracker.update(frame)
        found = bool(found) and min(box[2:]) > 0
        if found:
            self._box = Box(*map(float, box))
        return Estimate(
            self._box, self._tracker.getTrackingScore() if self._scored else float(found), not found
        )

    def fingerprint(self) -> str:
        return _digest(*self._identity)


class ForeignTracker:
    """`module:Class` or `file.py:Class`. Settings go to its constructor."""

    def __init__(self, name: str, settings: dict[str, Any]) -> None:
        self._factory, self._settings = _import(name), settings
        try:
            self._tracker = self._factory(**settings)
        except Exception as error:
            raise KeepsightError(f"Making {name} raised {type(error).__name__}: {error}") from error
        if not all(callable(getattr(self._tracker, method, None)) for method in ("init", "update")):
            raise KeepsightError(f"{name} needs the methods init(frame, box) and update(frame).")
        self._wants_pil = any(base.__module__.startswith("got10k.") for base in type(self._tracker).__mro__)

    def init(self, frame: Any, box: Box) -> None:
        self._tracker.init(self._picture(frame), np.array(box) if self._wants_pil else box)
        self._box = box

    def update(self, frame: Any) -> Estimate:
        """Takes an `Estimate`, a box, None, OpenCV's `(ok, box)`, or `(box, confidence)`."""
        answer = box = self._tracker.update(self._picture(frame))
        confidence, lost = np.nan, answer is None
        try:
            if hasattr(answer, "box"):
                box, confidence, lost = (
                    answer.box,
                    getattr(answer, "confidence", np.nan),
                    getattr(answer, "lost", False),
                )
            elif not lost and len(answer) == 2 and np.isscalar(answer[0]):
                lost, box = not answer[0], None if not answer[0] else answer[1]
            elif not lost and len(answer) == 2:
                box, confidence = answer
            if box is not None:
                self._box = Box(*np.asarray(box, np.float64).reshape(4).tolist())
            return Estimate(self._box, float(confidence), bool(lost))
        except TypeError, ValueError:
            raise KeepsightError(f"update should return x, y, w, h, but returned {answer!r:.80}.") from None

    def fingerprint(self) -> str:
        """Its source file, its settings and the files that they name, and whatever its constructor loaded."""
        own = self._tracker.fingerprint() if hasattr(self._tracker, "fingerprint") else self._state()
        return _digest(
            [self._factory.__qualname__, own], {**self._settings, "__file__": _source_file(self._factory)}
        )

    def _state(self) -> str | None:
        import joblib

        try:
            first, second = (
                joblib.hash(vars(one)) for one in (self._tracker, self._factory(**self._settings))
            )
        except Exception:  # Pickling may raise anything.
            return None
        # A state that differs each time would make every stored result look stale.
        return first if first == second else None

    def _picture(self, frame: Any) -> Any:
        if not self._wants_pil:
            return frame
        from PIL import Image

        return Image.frombytes("RGB", frame.shape[1::-1], frame.tobytes(), "raw", "BGR")


def _import(name: str) -> Any:
    path, _, attribute = name.rpartition(":")
    try:
        module = _import_file(Path(path).absolute()) if path.endswith(".py") else _import_module(path)
        factory = getattr(module, attribute)
    except Exception as error:
        raise KeepsightError(
            f"Cannot load the tracker {name} ({type(error).__name__}: {error}). "
            f"Keepsight's own are {', '.join(presets.PRESETS)}."
        ) from error
    # Dask's workers and notebooks outlive edits, and would store the old code's boxes as the new code's.
    version = _digest([], {"source": _source_file(factory)})
    if _loaded_versions.setdefault(factory, version) != version:
        raise KeepsightError(f"{name} has been edited since this process loaded it. Restart the process.")
    return factory


def _import_module(name: str) -> ModuleType:
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    return import_module(name)


def _import_file(path: Path) -> ModuleType:
    """Under a name of its own, since two trackers' files are often both tracker.py."""
    name = f"{path.stem}_{_digest([str(path)], {})[:8]}"
    if name not in sys.modules:
        sys.path.insert(0, str(path.parent))
        spec: Any = spec_from_file_location(name, path)
        sys.modules[name] = module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _source_file(factory: Any) -> str | None:
    return getattr(inspect.getmodule(factory), "__file__", None)


def _digest(parts: list[Any], settings: dict[str, Any]) -> str:
    """A setting that names a file counts by the file's content."""
    digest = hashlib.sha256(repr(parts).encode())
    for key, value in sorted(settings.items()):
        digest.update(key.encode())
        is_file = isinstance(value, str) and os.path.isfile(value)  # noqa: PTH113 (Path raises on long text)
        digest.update(Path(value).read_bytes() if is_file else repr(value).encode())
    return digest.hexdigest()
