"""Random changes of colour, as 3×4 maps of BGR pixels."""

import numpy as np
from numpy.random import Generator

from keepsight.training.matcher.compositing import Matrix

UNCHANGED = np.eye(3, 4)
GREY = np.column_stack([np.tile([0.114, 0.587, 0.299], (3, 1)), np.zeros(3)])
NEGATIVE = np.array([0, 0, 0, 255]) - UNCHANGED


def compose(second: Matrix, first: Matrix) -> Matrix:
    return second[:, :3] @ first + second * (0, 0, 0, 1)


def lighting(random: Generator, strength: float) -> Matrix:
    """A change of brightness, contrast, colour balance and saturation. A few are harsh."""
    strength *= 2.5 if random.random() < 0.1 else 1
    exposure, contrast, saturation, *balance = np.exp(
        random.normal(0, strength, 6) * (1, 0.7, 0.8, 0.25, 0.25, 0.25)
    )
    mixing = contrast * (saturation * UNCHANGED + (1 - saturation) / 3)
    mixing[:, 3] = 110 * (1 - contrast)
    return exposure * np.array(balance)[:, None] * mixing


def camera(random: Generator) -> Matrix:
    """How a whole clip might look: other hues, grey, or grey and inverted as a thermal picture often is."""
    look, kind = lighting(random, 0.17), random.random()
    if kind < 0.15:
        return compose(GREY if kind > 0.03 else compose(NEGATIVE, GREY), look)
    return look[random.permutation(3)] if kind < 0.35 else look


def disguise(random: Generator) -> Matrix:
    """Colours unlike the present ones, whatever those are: the same thing in other clothes."""
    cast = random.uniform(0, 255, 3) if random.random() < 0.6 else np.full(3, 255.0 * random.integers(2))
    share = random.uniform(0.3, 0.6)
    return np.column_stack([(1 - share) * np.eye(3)[random.permutation(3)], share * cast])


def tint(random: Generator) -> Matrix:
    """Colours that differ a little more in hue than most changes of light make them."""
    hue = np.cos(random.uniform(0, 2 * np.pi) + np.arange(3) * 2 * np.pi / 3)
    return np.exp(random.uniform(0.15, 0.4) * hue + random.normal(0, 0.12))[:, None] * UNCHANGED


def shifting(start: Matrix, end: Matrix) -> Matrix:
    """Takes the colour `start` to `end`."""
    return np.column_stack([np.eye(3), end - start])
