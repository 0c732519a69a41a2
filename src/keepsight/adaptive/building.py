"""The `default` and `fast` presets."""

from pathlib import Path
from typing import Any

from keepsight.adaptive.engine import Action, AdaptiveEngine
from keepsight.adaptive.networks import FINDER, MEMORISER
from keepsight.adaptive.quick import FEATURES
from keepsight.adaptive.rules import Bounded, Periodic, Threshold
from keepsight.adaptive.settings import FAST, AdaptiveSettings
from keepsight.core.errors import KeepsightError
from keepsight.core.frames import FloatArray
from keepsight.core.policies import FixedPolicy, PolicyChoice, choose_policy
from keepsight.core.tracking import Policy
from keepsight.models import weights
from keepsight.models.network import Network
from keepsight.models.policy import NetworkPolicy

SHIPPED = weights.FOLDER / "default"
JUDGE, POLICY = "judge.onnx", "policy.onnx"


class NetworkJudge:
    def __init__(self, path: Path) -> None:
        self._network = Network(path)

    def __call__(self, signals: FloatArray) -> float:
        return self._network(signals[None])[0].item()


def build(policy: PolicyChoice, threads: int | None, **options: Any) -> tuple[AdaptiveEngine, Policy]:
    settings = AdaptiveSettings.of(**options)
    folder = SHIPPED if settings.weights is None else Path(settings.weights).expanduser()
    for name in (FEATURES, FINDER, MEMORISER, JUDGE):
        if not (folder / name).is_file():
            raise KeepsightError(
                f"{folder} has no {name}: give a folder that `keepsight train default` wrote."
            )
    engine = AdaptiveEngine(settings, folder, NetworkJudge(folder / JUDGE), threads)

    def load(path: Path) -> Policy:
        return Bounded(NetworkPolicy(path, engine), settings.longest_gap)

    named = {
        "learned": lambda: load(folder / POLICY),
        "never": lambda: FixedPolicy(Action.TRUST),
        "always": lambda: Periodic(1),
        "periodic": lambda: Periodic(settings.period),
        "threshold": lambda: Bounded(Threshold(settings.threshold), settings.longest_gap),
    }
    return engine, choose_policy(policy, named, load)


def build_fast(policy: PolicyChoice, threads: int | None, **options: Any) -> tuple[AdaptiveEngine, Policy]:
    return build(policy, threads, **FAST | options)
