"""Experience for the arbiter and the policy: the engine's own runs, with consultations at random gaps."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from keepsight.box import Box, overlap
from keepsight.segmenting.arbiter import SOURCES, Case, Verdict, edges
from keepsight.segmenting.engine import AccurateEngine, Action
from keepsight.segmenting.signals import EVIDENCE
from keepsight.training.adaptive.rollouts import KNOWING_ABSENCE, LONGEST_FAILURE
from keepsight.training.clips import Moment
from keepsight.training.environment import EpisodeSource

GAPS = (1, 2, 2, 3, 3, 4, 5, 7, 12)  # frames between consultations
NOWHERE = (0.0, 0.0, 0.0, 0.0)  # the edges of an absent target

#: Of the arbiter's cases: `boxes`, `evidence`, `edge_evidence` and `truth`. Of the consultations: `states`,
#: and `gains` in overlap.
type Experience = dict[str, NDArray[np.float32]]


def untrained_arbiter(case: Case) -> Verdict:
    """For the first round: each model's own word, and the middle of their boxes."""
    said = dict(zip(EVIDENCE, case.evidence.tolist(), strict=True))
    near = said["agreement"] > 0.3 or said["first_likeness"] > 0.6
    segmenter = (said["presence"] > 0) * (0.4 + 0.3 * (said["mask_quality"] > 0.6) + 0.25 * near)
    weights = np.zeros((len(SOURCES), 4), np.float32)
    weights[2:] = -1.5
    return Verdict(min(said["confidence"] + 0.2, 0.8), segmenter, segmenter, weights)


def run_episode(engine: AccurateEngine, moments: Iterator[Moment], random: Generator) -> Experience:
    rows: dict[str, list[object]] = {name: [] for name in (*Case._fields, "truth", "states", "gains")}
    frame, first = next(moments)
    assert first
    engine.start(frame, first)
    wait, failures = random.choice(GAPS), 0
    for frame, truth in moments:
        wait -= 1
        seen, was_lost = engine.observe(frame), engine.lost
        estimate = engine.apply(seen, Action.FOLLOW if wait else Action.CONSULT)
        for proposal in engine.proposals:
            for name, value in proposal.case._asdict().items():
                rows[name].append(value)
            rows["truth"].append(edges(truth) if truth else NOWHERE)
        worth = _worth(estimate.box, estimate.lost, truth)
        if not wait:
            rows["states"].append(seen.state)
            rows["gains"].append(worth - _worth(engine.unaided, was_lost, truth))
            wait = random.choice(GAPS)
        failures = failures + 1 if worth < 0.1 else 0
        if failures >= LONGEST_FAILURE:
            break
    return {name: np.array(values, np.float32) for name, values in rows.items() if values}


def gather(
    engine: AccurateEngine,
    episodes: EpisodeSource,
    count: int,
    seed: int,
    advance: Callable[[int], None],
) -> Experience:
    """Of `count` episodes, end to end."""
    parts = []
    for number in range(count):
        random = np.random.default_rng([seed, number])
        parts.append(run_episode(engine, iter(episodes(random)), random))
        advance(1)
    return joined(parts)


def joined(parts: list[Experience]) -> Experience:
    names = dict.fromkeys(name for part in parts for name in part)
    return {name: np.concatenate([part[name] for part in parts if name in part]) for name in names}


def _worth(box: Box, lost: bool, truth: Box | None) -> float:
    if truth is None:
        return KNOWING_ABSENCE * lost
    return 0.0 if lost else overlap(box, truth)
