"""The `accurate` preset."""

import os
from pathlib import Path
from typing import Any

from keepsight.adaptive import building as adaptive
from keepsight.core.policies import FixedPolicy, PolicyChoice, choose_policy
from keepsight.core.tracking import Policy
from keepsight.models import hub, weights
from keepsight.models.network import Providers
from keepsight.models.policy import NetworkPolicy
from keepsight.segmenting.arbiter import Arbiter, NetworkArbiter
from keepsight.segmenting.engine import AccurateEngine, Action
from keepsight.segmenting.rules import Bounded
from keepsight.segmenting.segmenter import FOLDER, LARGE, Segmenter
from keepsight.segmenting.settings import AccurateSettings
from keepsight.segmenting.tensors import SAM

ARBITER, POLICY = "arbiter.onnx", "policy.onnx"


def build(
    policy: PolicyChoice, threads: int | None, providers: Providers = None, **options: Any
) -> tuple[AccurateEngine, Policy]:
    settings = AccurateSettings.of(**options)
    folder = FOLDER if settings.weights is None else Path(settings.weights).expanduser()
    digests = {name: weights.read_manifest(folder / name)["sha256"] for name in (ARBITER, POLICY)}

    def learned() -> Policy:
        return Bounded(NetworkPolicy(folder / POLICY), settings.longest_gap, settings.most_load)

    named = {
        "learned": learned,
        "always": lambda: FixedPolicy(Action.CONSULT),
        "periodic": lambda: Bounded(FixedPolicy(Action.FOLLOW), settings.period),
    }
    # Before the download, so that a slip of the pen costs no wait.
    chosen = choose_policy(policy, named)
    arbiter = NetworkArbiter(folder / ARBITER)
    return make_engine(settings, arbiter, {"arbiter": digests[ARBITER]}, threads, providers), chosen


def make_engine(
    settings: AccurateSettings,
    arbiter: Arbiter,
    digests: dict[str, str],
    threads: int | None = None,
    providers: Providers = None,
) -> AccurateEngine:
    # Beside the segmenter's cost, the matcher on every frame is nothing.
    tracker = adaptive.build(
        "always", 1, providers, weights=settings.tracker_weights, integers=settings.integers
    )
    path = hub.fetch(SAM, settings.segmenter, "segmenter")
    segmenter, picker = (
        Segmenter(path, side, settings.integers, threads or os.process_cpu_count() or 1, providers)
        for side in (settings.crop_size, LARGE)
    )
    return AccurateEngine(settings, tracker, segmenter, picker, arbiter, digests | {"segmenter": SAM.sha256})
