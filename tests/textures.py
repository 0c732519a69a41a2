"""Generated pictures of a textured square on a textured ground."""

import numpy as np
from PIL import Image

from keepsight.box import Box, overlap

WIDTH, HEIGHT, SIDE = 480, 320, 48
HOME = (120, 140)


def texture(width, height, cell, seed, low=0, high=256):
    coarse = np.random.default_rng(seed).integers(low, high, (height // cell, width // cell, 3), np.uint8)
    return Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC)


GROUND = Image.blend(texture(WIDTH, HEIGHT, 32, 0, 50, 190), texture(WIDTH, HEIGHT, 5, 1, 50, 190), 0.4)
TARGET = texture(SIDE, SIDE, 8, 2)
OTHER = texture(70, 90, 10, 3, 20, 120)


def picture(*places, other=None):
    image = GROUND.copy()
    for place in places:
        image.paste(TARGET, tuple(map(round, place)))
    if other:
        image.paste(OTHER, other)
    return np.asarray(image)


def box_at(place):
    return Box(*place, SIDE, SIDE)


def on(estimate, place):
    return not estimate.lost and overlap(estimate.box, box_at(place)) > 0.6
