"""What the crops of one training group show: a target at five times, and what stands around it.

The five are two pairs of neighbouring frames, the pairs far apart in time, and a fifth crop from which the
target is usually missing.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from keepsight.box import Box
from keepsight.training.matcher import colours
from keepsight.training.matcher.compositing import Cutout, Matrix, Pixels
from keepsight.training.matcher.corpus import Corpus, busy_place, cut_out, moment, patch, pick
from keepsight.training.stills import Still

GROUP = 5
PAIR_OF = (0, 0, 1, 1, 1)
LONGEST_GAP = 150  # frames between the pairs


class View(NamedTuple):
    """The target at one time: a box in a picture, and the object that is, or is to be drawn, there."""

    pixels: Pixels
    box: Box
    target: Still
    pasted: bool = False
    colour_map: Matrix = colours.UNCHANGED  # of a pasted target

    @classmethod
    def of(cls, still: Still) -> View:
        return cls(still.pixels, still.box, still)


class Scenario(NamedTuple):
    views: list[View]
    rivals: list[Still]  # other objects of the target's kind
    deformation: float  # how much made-up change of shape the target needs
    recast: bool = False  # whether the pairs show different objects, which stands in for a change of pose


def real(corpus: Corpus, random: Generator) -> Scenario:
    """A clip's target as it moves."""
    clip = corpus.clip(random)
    present = clip.present
    one = int(random.integers(len(present)))
    other = random.integers(max(one - LONGEST_GAP, 0), min(one + LONGEST_GAP, len(present)))
    places = np.array([one, other])[list(PAIR_OF)] + random.integers(-10, 11, GROUP) * (0, 1, 0, 1, 1)
    views = [View.of(moment(clip, index)) for index in present.take(places, mode="clip")]
    return Scenario(views, [corpus.rival(random, views[0].target) for _ in range(2)], 0.4)


def any_scenario(corpus: Corpus, random: Generator) -> Scenario:
    if random.random() < 0.11:
        return _part(corpus, random)
    if random.random() < corpus.footage_share:
        return _filmed(corpus, random)
    if random.random() < corpus.still_share:
        return _still(corpus, random)
    kind = random.random()
    if kind < 0.15 and corpus.poses:
        return _poses(corpus, random)
    return _scrap(corpus, random) if kind > 0.75 + 0.25 * corpus.still_share else real(corpus, random)


def _part(corpus: Corpus, random: Generator) -> Scenario:
    """A box that holds no whole object, as when a face or a sign is followed."""
    part, other = (patch(random, corpus.target(random)) for _ in range(2))
    views = [View.of(part)] * GROUP
    if part.body and random.random() < 0.6:
        views[2:] = _elsewhere(corpus, random, [part] * 3)
    return Scenario(views, [other], 1.4 if part.body else 0.8)


def _still(corpus: Corpus, random: Generator) -> Scenario:
    """An object in its own scene, or in others. Only a change of scene tells it from its background."""
    index = int(random.integers(len(corpus.stills)))
    still, (other, *rivals) = corpus.stills[index], [corpus.neighbour(random, index) for _ in range(3)]
    if still.mask is None or other.mask is None:
        return Scenario([View.of(still)] * GROUP, rivals, 1.0)
    kind = random.random()
    if kind < 0.15:
        stand_in = _elsewhere(corpus, random, [other] * 3, colours.shifting(_colour(other), _colour(still)))
        return Scenario([View.of(still)] * 2 + stand_in, [corpus.rival(random, still)], 1.0, recast=True)
    if kind < 0.35:
        return Scenario([View.of(still)] * GROUP, rivals, 1.0)
    first = [View.of(still)] * 2 if kind < 0.75 else _elsewhere(corpus, random, [still] * 2)
    return Scenario(first + _elsewhere(corpus, random, [still] * 3), rivals, 1.0)


def _poses(corpus: Corpus, random: Generator) -> Scenario:
    """A clip's masked target, whose changes of pose are real, in its own scene and in another."""
    stills = _in_turn(random, pick(random, corpus.poses))
    views = [*map(View.of, stills[:2]), *_elsewhere(corpus, random, stills[2:])]
    return Scenario(views, [corpus.rival(random, stills[0])], 0.7)


def _filmed(corpus: Corpus, random: Generator) -> Scenario:
    """The same from model-labelled footage, with others of its kind."""
    stills, *others = (pick(random, corpus.footage) for _ in range(9))
    stills = _in_turn(random, stills)
    views = list(map(View.of, stills))
    if random.random() < 0.45:
        views[2:] = _elsewhere(corpus, random, stills[2:])
    # A head for a head.
    others.sort(key=lambda poses: (poses[0].body is None) != (stills[0].body is None))
    return Scenario(views, [poses[0] for poses in others[:2]], 0.7)


def _in_turn(random: Generator, poses: list[Still]) -> list[Still]:
    """One for each crop: neighbours within a pair, and others between the pairs."""
    picks = random.choice(len(poses), 2, replace=False)[list(PAIR_OF)]
    picks += random.integers(-1, 2, GROUP) * (0, 1, 0, 1, 1)
    return [poses[i] for i in picks.clip(0, len(poses) - 1)]


def _scrap(corpus: Corpus, random: Generator) -> Scenario:
    """A made-up object, so that the matcher is not bound to the kinds that it has seen."""
    scraps = [Still(*corpus.scrap(random)) for _ in range(2)]
    views = _elsewhere(corpus, random, scraps[:1] * 2) + _elsewhere(corpus, random, scraps[:1] * 3)
    return Scenario(views, [scraps[1]._replace(mask=scraps[0].mask)], 1.3)


def _elsewhere(
    corpus: Corpus, random: Generator, stills: list[Still], colour_map: Matrix = colours.UNCHANGED
) -> list[View]:
    """`stills` moving over an unrelated scene."""
    scene = corpus.target(random).pixels
    place, views = busy_place(random, scene), []
    for still in stills:
        zoom = place.side / still.box.side
        x, y = np.clip(place.centre + random.normal(0, 0.3 * place.side, 2), 0, scene.shape[1::-1])
        views.append(
            View(
                scene, Box.from_centre(x, y, still.box.w * zoom, still.box.h * zoom), still, True, colour_map
            )
        )
    return views


def distractor(corpus: Corpus, random: Generator, scenario: Scenario, alike: bool) -> tuple[Cutout, Matrix]:
    """Something else for the scene, with its colour map. Often it is a look-alike."""
    kind, view = random.random(), pick(random, scenario.views)
    if not alike and random.random() < 0.35:
        return corpus.anything(random), colours.UNCHANGED
    if kind < 0.3:
        return cut_out(view.target), colours.compose(colours.disguise(random), view.colour_map)
    rival = pick(random, scenario.rivals)
    if kind < 0.5 and not scenario.recast:
        return cut_out(rival), colours.shifting(_colour(rival), _colour(view.target))
    return cut_out(rival), colours.UNCHANGED


def _colour(still: Still) -> Matrix:
    """The mean over the middle of its box."""
    (x, y), w, h = still.box.centre, still.box.w / 3, still.box.h / 3
    rows, columns = (
        slice(max(int(at - reach), 0), math.ceil(at + reach), 3) for at, reach in ((y, h), (x, w))
    )
    part = still.pixels[rows, columns]
    return part.mean((0, 1)) if part.size else np.zeros(3)
