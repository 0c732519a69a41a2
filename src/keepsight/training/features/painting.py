"""Crops of the matcher's made-up scenes, cut as a correlation filter would cut them."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from keepsight.core.frames import FloatArray
from keepsight.training.matcher import colours, compositing
from keepsight.training.matcher.compositing import Cutout, Matrix, Warp
from keepsight.training.matcher.corpus import Corpus, cut_out
from keepsight.training.matcher.scenarios import PAIR_OF, Scenario, View, any_scenario, distractor
from keepsight.training.matcher.scenes import STRAIGHT, on_square

OCCLUDED = 0.15  # the share of frames

type Pair = NDArray[np.float64]  # x and y


def filter_scenario(corpus: Corpus, random: Generator) -> Scenario:
    """One that a filter can solve: the same object throughout, and not a clip's frames from far apart."""
    while True:
        scenario = any_scenario(corpus, random)
        first, last = scenario.views[0].target, scenario.views[-1].target
        if not scenario.recast and (first is last or first.mask is not None):
            return scenario


def paint(
    corpus: Corpus,
    scenario: Scenario,
    cuts: Sequence[tuple[int, Pair, Pair]],
    size: int,
    random: Generator,
) -> FloatArray:
    """(len(cuts), 3, size, size). A cut is a view's number, the target's shift in window sides, and the
    window's extent in target sides. Cuts of one view show the same moment.
    """
    amount = scenario.deformation
    others = [distractor(corpus, random, scenario, False) for _ in range(2) if random.random() < 0.3]
    # Turn, log stretch, and the amplitudes and phases of four waves: for each pair, and then each frame.
    spread = amount * np.array([0.1, 0.06, *[0.03] * 4, *[3] * 4])
    poses = random.normal(0, spread, (2, 10))[list(PAIR_OF)] + random.normal(
        0, spread / 3, (len(PAIR_OF), 10)
    )
    # Drawing samples points, where a tracker's crop averages areas. Drawn larger and halved, the two agree.
    seed, side = int(random.integers(2**32)), 2 * size
    canvases = np.empty((len(cuts), 3, side, side), np.float32)
    for canvas, (index, shift, extent) in zip(canvases, cuts, strict=True):
        view, (angle, stretch), own = (
            scenario.views[index],
            poses[index, :2],
            np.random.default_rng([seed, index]),
        )
        centre, unit = (0.5 + shift) * side, side / extent
        shape = unit * view.box[2:] / view.box.side * np.exp([stretch, -stretch])
        frequency = 4 / unit[[1, 0, 0, 1]]
        phases = poses[index, 6:] - frequency * centre[[1, 0, 0, 1]]
        waves = np.column_stack([poses[index, 2:6] * unit[[0, 0, 1, 1]], frequency, phases])
        scene = Warp(compositing.placement(view.box, tuple(centre), tuple(shape), angle, False), waves)
        # On a plain ground, the picture's own outline would give the target's place away.
        compositing.draw_scene(canvas, view.pixels, scene, corpus.target(own).pixels)
        for other in others:
            _paste_beside(canvas, *other, centre, shape, own.uniform(0.9, 1.6), own)
        if view.pasted:
            _paste_target(canvas, view, centre, shape, angle, waves)
        if own.random() < OCCLUDED:
            _paste_beside(
                canvas, corpus.anything(own), colours.UNCHANGED, centre, shape, own.uniform(0.5, 0.9), own
            )
    rows = canvases[:, :, ::2] + canvases[:, :, 1::2]
    # A look-alike's colours may be shifted below black, where the network's logarithm has no value.
    return np.divide(rows[..., ::2] + rows[..., 1::2], 4, dtype=np.float32).clip(0, 255)


def _paste_target(
    canvas: FloatArray, view: View, centre: Pair, shape: Pair, angle: float, waves: Matrix
) -> None:
    """With its body, if it is a part."""
    cutout = cut_out(view.target)
    warp = Warp(compositing.placement(cutout.box, tuple(centre), tuple(shape), angle, False), waves)
    if view.target.body:
        cutout = Cutout(cutout.pixels, *view.target.body)
    compositing.draw_cutout(canvas, np.zeros_like(canvas[0]), cutout, warp, view.colour_map, 1.0)


def _paste_beside(
    canvas: FloatArray,
    cutout: Cutout,
    colour_map: Matrix,
    centre: Pair,
    shape: Pair,
    distance: float,
    random: Generator,
) -> None:
    place = centre + on_square(random.uniform(0, 2 * np.pi)) * distance * shape
    warp = Warp(compositing.placement(cutout.box, tuple(place), tuple(shape), 0, False), STRAIGHT)
    compositing.draw_cutout(canvas, np.zeros_like(canvas[0]), cutout, warp, colour_map, 1.0)
