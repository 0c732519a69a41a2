import numpy as np
import pytest

from keepsight.adaptive.border import Border
from keepsight.box import Box
from keepsight.core.frames import as_frame

FRAME = as_frame(np.zeros((200, 300), np.uint8))


@pytest.mark.parametrize(
    ("box", "hidden"),
    [
        ((0, 80, 10, 40), True),  # a sliver at the left
        ((290, 80, 40, 40), True),  # a whole box, mostly past the right
        ((0, 80, 18, 40), False),  # a little over half is out
        ((0, 80, 15, 15), False),  # only farther away
        ((100, 80, 15, 40), False),  # thin, but clear of the border
        ((100, 180, 40, 20), False),  # cut off at the waist
        ((100, 192, 40, 8), True),
        ((0, 0, 300, 600), False),  # fills the picture
    ],
)
def test_a_square_target_at_the_border(box, hidden):
    assert Border(Box(100, 80, 40, 40), FRAME).hides(Box(*box), FRAME) == hidden
