"""The `default` and `fast` presets."""

from pathlib import Path
from typing import Any

from keepsight.adaptive.engine import Action, AdaptiveEngine
from keepsight.adaptive.folder import POLICY, SHIPPED, VERIFIER, open_folder, warn_of_migration
from keepsight.adaptive.rules import Bounded, Periodic, Threshold
from keepsight.adaptive.settings import FAST, AdaptiveSettings
from keepsight.adaptive.transitions import NetworkVerifier
from keepsight.core.policies import FixedPolicy, PolicyChoice, choose_policy
from keepsight.core.tracking import Policy
from keepsight.models import weights
from keepsight.models.network import Providers
from keepsight.models.policy import NetworkPolicy


def build(
    policy: PolicyChoice, threads: int | None, providers: Providers = None, **options: Any
) -> tuple[AdaptiveEngine, Policy]:
    settings = AdaptiveSettings.of(**options)
    path = SHIPPED if settings.weights is None else Path(settings.weights).expanduser()
    folder = open_folder(path, settings.integers)
    verifier = NetworkVerifier(
        folder.heads / VERIFIER, weights.read_manifest(folder.heads / VERIFIER)["inputs"]
    )
    engine = AdaptiveEngine(settings, folder, verifier, threads, providers)

    def learned() -> Policy:
        return Bounded(NetworkPolicy(folder.heads / POLICY), settings.longest_gap)

    def load(file: Path) -> Policy:
        if weights.read_manifest(file)["format"] == 1:
            warn_of_migration(file.parent)
            return learned()
        return Bounded(NetworkPolicy(file, engine), settings.longest_gap)

    named = {
        "learned": learned,
        "never": lambda: FixedPolicy(Action.TRUST),
        "always": lambda: Periodic(1),
        "periodic": lambda: Periodic(settings.period),
        "threshold": lambda: Bounded(Threshold(settings.threshold), settings.longest_gap),
    }
    return engine, choose_policy(policy, named, load)


def build_fast(policy: PolicyChoice, threads: int | None, **options: Any) -> tuple[AdaptiveEngine, Policy]:
    return build(policy, threads, **FAST | options)
