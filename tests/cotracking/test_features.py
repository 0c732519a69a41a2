import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.cotracking.colour_names import NAMES, colour_table
from keepsight.cotracking.features import (
    CELL,
    CHANNELS,
    COLOURS,
    FIRST_COLOUR,
    SIGNED,
    _orientations,
    dense_map,
)


def describe(patch):
    return dense_map(np.ascontiguousarray(patch, np.float32), colour_table(), np.zeros(CHANNELS, np.float32))


def noise(seed, height=32, width=40):
    return np.random.default_rng(seed).uniform(0, 255, (3, height, width)).astype(np.float32)


@pytest.mark.parametrize(
    ("rgb", "name"),
    [((200, 20, 20), "red"), ((30, 60, 220), "blue"), ((40, 160, 50), "green"), ((10, 10, 10), "black"),
     ((250, 250, 250), "white"), ((120, 120, 120), "grey"), ((240, 230, 40), "yellow")],
)  # fmt: skip
def test_a_plain_patch_has_its_colours_name_and_no_gradient(rgb, name):
    features = describe(np.broadcast_to(np.array(rgb[::-1])[:, None, None], (3, 8, 8)))
    colours = features[..., FIRST_COLOUR : FIRST_COLOUR + COLOURS]
    assert (colours.argmax(-1) == NAMES.index(name)).all()
    assert colours.sum(-1) == pytest.approx(1, abs=1e-5)
    assert not features[..., :FIRST_COLOUR].any()


def test_the_table_mostly_agrees_with_the_learned_one(shared):
    (theirs,) = np.load(shared / "peers" / "models" / "color_names.npz").values()
    assert (colour_table().argmax(1) == theirs.argmax(1)).mean() > 0.8


@given(st.integers(0, 99))
def test_orientations_equal_the_plain_formula(seed):
    patch = noise(seed, 16, 20)
    padded = np.pad(patch, ((0, 0), (1, 1), (0, 0)), "edge")
    gradients = (patch[:, :, 2:] - patch[:, :, :-2]) + 1j * (padded[:, 2:] - padded[:, :-2])[:, :, 1:-1]
    steepest = np.pad(np.take_along_axis(gradients, abs(gradients).argmax(0)[None], 0)[0], ((0, 0), (1, 1)))
    turns = np.angle(steepest)[..., None] / (2 * np.pi) * SIGNED - np.arange(SIGNED)
    bins = np.maximum(1 - abs((turns + SIGNED / 2) % SIGNED - SIGNED / 2), 0) * abs(steepest)[..., None]
    down, across = (
        np.maximum(1 - abs((np.arange(side) + 0.5) / CELL - 0.5 - np.arange(side // CELL)[:, None]), 0)
        for side in steepest.shape
    )
    expected = np.einsum("ry,cx,yxb->rcb", down, across, bins)
    assert _orientations(patch) == pytest.approx(expected, abs=0.02 * expected.max())


@given(st.integers(0, 99))
def test_a_shift_of_one_cell_shifts_the_map(seed):
    patch = noise(seed)
    assert describe(patch[:, CELL:, CELL:])[2:, 2:] == pytest.approx(describe(patch)[3:, 3:], abs=1e-4)
