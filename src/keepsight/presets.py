"""The trackers, by name."""

from importlib import import_module
from numbers import Integral
from typing import Any

from keepsight.core.errors import KeepsightError, unknown
from keepsight.core.policies import PolicyChoice
from keepsight.core.tracking import Tracker

# Each names a function `(policy, threads, **settings) -> (engine, policy)`. They are imported on demand,
# since every engine has its own kernels to load.
PRESETS = {
    "default": "adaptive.building:build",
    "fast": "adaptive.building:build_fast",
    "accurate": "segmenting.building:build",
    "cf-select": "selection.engine:build",
    "dcfnet": "filters.engine:build",
    "qact": "cotracking.engine:build",
    "cotrack": "cotracking.engine:build_classic",
}
#: The others' networks are too small to gain from a second thread.
THREADED = ("accurate",)


def create(
    name: str = "default",
    *,
    policy: PolicyChoice = None,
    threads: int | None = None,
    channel_order: str = "bgr",
    **settings: Any,
) -> Tracker:
    """Make a tracker. `policy` is a name, the path of a trained policy, or a function of the state."""
    if not isinstance(name, str) or name not in PRESETS:
        raise unknown("tracker", name, PRESETS)
    threads = check_threads(threads)
    module, function = PRESETS[name].split(":")
    build = getattr(import_module(f"keepsight.{module}"), function)
    engine, chosen = build(policy, threads, **settings)
    return Tracker(engine, chosen, channel_order)


def check_threads(threads: int | None) -> int | None:
    if threads is None:
        return None
    if not isinstance(threads, Integral) or threads < 1:
        raise KeepsightError(f"threads must be a whole number from 1 up, or None, not {threads!r}.")
    return int(threads)


def from_spec(spec: str, **options: Any) -> Tracker:
    """Make a tracker from the command line's `NAME[:POLICY][,SETTING=VALUE...]`. `options` go to `create`."""
    head, settings = split_spec(spec)
    name, _, policy = head.partition(":")
    options |= settings
    if policy:
        options["policy"] = policy
    if "name" in options:
        raise KeepsightError(f"In the tracker {spec!r}, the name comes first and is not a setting.")
    return create(name, **options)


def preset_of(spec: str) -> str:
    return split_spec(spec)[0].partition(":")[0]


def split_spec(spec: str) -> tuple[str, dict[str, Any]]:
    """What comes before the first comma, and the settings after it."""
    head, *pairs = spec.split(",")
    settings = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals:
            raise KeepsightError(f"In the tracker {spec!r}, {pair!r} should be SETTING=VALUE.")
        settings[key.strip()] = _value(text.strip())
    return head, settings


def _value(text: str) -> Any:
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return {"true": True, "false": False, "none": None}.get(text.lower(), text)
