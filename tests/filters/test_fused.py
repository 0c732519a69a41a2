import copy

import numpy as np

from keepsight import Box
from keepsight.core.frames import as_frame
from keepsight.demo import Scene
from keepsight.filters import fourier
from keepsight.filters.fused import FusedFilter
from keepsight.filters.settings import FilterSettings


def test_the_fused_steps_are_the_plain_ones():
    scene = Scene(320, 180, 40, mast=0)
    box, fused = Box(*scene.truth[0]), FusedFilter(FilterSettings(crop_size=48, learning_rate=0.3))
    first, later = (fused.features(as_frame(scene.frame(index)), box) for index in (0, 1))
    fused.start(first, box)
    plain = copy.deepcopy(fused)
    fused.learn(later, box, (0.7, -0.4))
    plain.bank.learn(plain.sample(later[0], box, (0.7, -0.4)), 0.3, (0.7, -0.4))
    np.testing.assert_allclose(fused.locate(later), fourier.find_peaks(plain.respond(later))[0], atol=1e-3)
