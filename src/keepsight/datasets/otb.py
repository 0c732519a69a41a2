"""OTB as it is distributed (Wu, Lim and Yang): 1-based boxes, a few trimmed sequences, and three subsets."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from keepsight.datasets.files import read_integers
from keepsight.datasets.sequence import Sequence, name_key, open_footage

# Folders with more images than boxes: how many come before the first box, and how many boxes there are.
TRIMMED = {
    "david": (299, 471),
    "diving": (0, 215),
    "football1": (0, 74),
    "freeman3": (0, 460),
    "freeman4": (0, 283),
}
# The official toolkit starts Tiger1 at its sixth frame and row.
TIGER1_ROWS, TIGER1_DROPPED = 354, 5
# The number in the first annotated image's name, where it is not 1. `initOmit` files count by these.
FIRST_NUMBERS = {"blurcar1": 247, "blurcar3": 3, "blurcar4": 18, "david": 300, "tiger1": 6}

_IN_BOTH = """Basketball Bolt Car4 CarDark CarScale Couple David Deer Dudek Football Freeman4 Girl Ironman
    Jumping Liquor Matrix MotorRolling Shaking Singer2 Skating1 Skiing Soccer Sylvester Tiger2 Trellis Walking
    Walking2 Woman"""
_ONLY_2013 = """Boy Coke Crossing David2 David3 Dog1 Doll FaceOcc1 FaceOcc2 Fish FleetFace Football1 Freeman1
    Freeman3 Jogging.1 Jogging.2 Lemming Mhyang MountainBike Singer1 Subway Suv Tiger1"""
_ONLY_TB50 = """Biker Bird1 BlurBody BlurCar2 BlurFace BlurOwl Box Car1 ClifBar Crowds Diving DragonBaby
    Human3 Human4.2 Human6 Human9 Jump Panda RedTeam Skating2.1 Skating2.2 Surfer"""
_IN_NEITHER = """Bird2 BlurCar1 BlurCar3 BlurCar4 Board Bolt2 Car2 Car24 Coupon Dancer Dancer2 Dog Girl2 Gym
    Human2 Human5 Human7 Human8 KiteSurf Man Rubik Skater Skater2 Toy Trans Twinnings Vase"""
SUBSETS = {
    "otb2013": f"{_IN_BOTH} {_ONLY_2013}".split(),
    "tb50": f"{_IN_BOTH} {_ONLY_TB50}".split(),
    "otb100": f"{_IN_BOTH} {_ONLY_2013} {_ONLY_TB50} {_IN_NEITHER}".split(),
}


def sequence(name: str, truth: NDArray[np.float64], source: Path, folder: Path) -> Sequence:
    key, offset, dropped = name_key(name), None, 0
    if key == "tiger1" and len(truth) == TIGER1_ROWS:
        dropped = TIGER1_DROPPED
        truth = truth[dropped:]
    before, rows = (
        (TIGER1_DROPPED, TIGER1_ROWS - TIGER1_DROPPED) if key == "tiger1" else TRIMMED.get(key, (0, 0))
    )
    # Copies exist whose footage is trimmed already.
    if len(truth) == rows and source.exists() and open_footage(source, name).count() > rows:
        offset = before
    unfit = _unfit_starts(folder.parent / "initOmit", key)
    return Sequence(name, truth, source, "otb", 1, offset, unfit_starts=unfit, dropped_rows=dropped)


def _unfit_starts(folder: Path, key: str) -> tuple[int, ...]:
    """From the toolkit's `initOmit` folder, if the user has put it beside the sequences."""
    for path in folder.glob("*.txt"):
        if name_key(path.stem) == key:
            bounds = (read_integers(path) - FIRST_NUMBERS.get(key, 1)).tolist()
            ranges = zip(bounds[::2], bounds[1::2], strict=False)
            return tuple(frame for first, last in ranges for frame in range(first, last + 1))
    return ()
