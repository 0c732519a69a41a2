import numpy as np
import pytest

from keepsight.core.frames import as_frame
from keepsight.core.motion import MotionModel

FRAME = as_frame(np.zeros((100, 200, 3), np.uint8))


def moving(momentum):
    model = MotionModel((0, 50), momentum)
    for index in range(1, 31):
        model.update((6 * index, 50 - index))
    return model


@pytest.mark.parametrize("momentum", [0, 0.5, 1])
def test_it_expects_its_share_of_a_steady_step(momentum):
    assert moving(momentum).predict() == pytest.approx((180 + 6 * momentum, 20 - momentum))


def test_it_coasts_to_a_stop_inside_the_frame():
    model = moving(1)
    for _ in range(200):
        model.coast(FRAME)
    assert model.predict() == pytest.approx((200, 11))
