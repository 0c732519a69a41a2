"""Painting the crops of one training group, as a tracker would have cut them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from keepsight.adaptive.geometry import FILL, SIDES, Window
from keepsight.box import Box
from keepsight.core.frames import FloatArray
from keepsight.training.matcher import colours, compositing
from keepsight.training.matcher.compositing import Cutout, Matrix, Pixels, Warp
from keepsight.training.matcher.corpus import Corpus, cut_out
from keepsight.training.matcher.scenarios import PAIR_OF, Scenario, View, distractor
from keepsight.training.matcher.shapes import OVAL, SLAB

# What becomes of the target in the fifth crop, and how often.
FATES = ["away"] * 4 + ["erased"] * 5 + ["covered"] * 5 + ["leaving"] * 2 + ["replaced"] * 4
BLANK = np.full((1, 1, 3), FILL, np.uint8)
BLANK.flags.writeable = False
STRAIGHT = np.zeros((4, 3))
NOISE = np.random.default_rng(0).standard_normal(2**17, np.float32)

type Place = tuple[float, float, float, float]  # centre and size, in crop pixels


class Shot(NamedTuple):
    """What a crop shows."""

    prior: tuple[float, float]
    place: Place
    present: bool
    mask: FloatArray | None  # of the visible target, where that is known


class Painter:
    """Draws what the crops of `scenario` share. With `augment` off, they show real footage as it is."""

    def __init__(
        self, corpus: Corpus, random: Generator, scenario: Scenario, size: int, augment: bool
    ) -> None:
        self.corpus, self.random, self.scenario, self.size, self.augment = (
            corpus,
            random,
            scenario,
            size,
            augment,
        )
        self.deformation = amount = scenario.deformation * augment
        least, usual, most = SIDES[size]
        self.side = least * (most / least) ** random.random() if self._chance(0.8) else usual
        self.mirrors = [self._chance(0.5)] * 2
        self.mirrors[1] ^= self._chance(0.2 * amount)
        angle = random.uniform(-math.pi, math.pi) if self._chance(0.07) else 0.0
        self.angles = angle, angle + random.normal(0, 1.0 if self._chance(0.08) else 0.2 * amount)
        stretch = math.exp(random.normal(0, 0.15 * amount))
        self.stretches = stretch, stretch * math.exp(random.normal(0, 0.14 * amount))
        self.waves = [self._waves(0.05 * amount) for _ in range(2)]
        look = colours.camera(random) if augment else colours.UNCHANGED
        self.lights = (
            look,
            colours.compose(look, colours.lighting(random, augment * (0.06, 0.25)[self._chance(0.5)])),
        )
        # Blur in crop pixels, as from enlarging a small target.
        softness = random.uniform(2, 7) if self._chance(0.22) else 0.0
        self.softness = softness, softness * (random.random() < 0.7)
        part = scenario.views[0].target.body is not None
        # The user's idea of the box, relative to the labeller's: shifts in sides, and log sizes.
        self.reframing = random.normal(0, (0.06, 0.08, 0.2, 0.2)) * self._chance(0.5 if part else 0.22)
        # How a tracker's box has strayed in each pair, in the same terms. The first is often a first frame.
        drifts = random.normal(0, (0.55, 0.55, 0.75, 0.75), (2, 4)) + random.normal(0, 0.7, (2, 1)) * (
            0,
            0,
            1,
            1,
        )
        self.drifts = drifts * random.uniform(0.02, (0.2, 0.3))[:, None]
        if self._chance(0.14):
            # It has swollen over a neighbour, or shrunk to a part. Only the first view can bring it back.
            self.drifts[1] += random.normal((0, 0, 0.35, 0.35), (0.2, 0.2, 0.45, 0.45)).clip(-0.7, 1.0)
        # A far or thin target takes on the colours behind it.
        self.opacity = random.uniform(0.45, 0.9) if softness and self._chance(0.5) else 1.0
        self.distractors = [
            distractor(corpus, random, scenario, False) for _ in range(3) if self._chance(0.27)
        ]
        self.beyond = self._scenery() if self._chance(0.75) else BLANK

    def paint(self, role: int, out: FloatArray) -> Shot:
        random, view, pair = self.random, self.scenario.views[role], PAIR_OF[role]
        fate = "stays" if role < 4 else FATES[random.integers(len(FATES))]
        if fate == "replaced" and not view.pasted:
            view = View.of(self.scenario.rivals[0])
        elif fate == "replaced":
            fate = "erased"
        window, warp, place = self._aim(view, pair, fate == "away")
        canvas, cover, mask = np.empty_like(out), *np.zeros((2, self.size, self.size), np.float32)
        compositing.draw_scene(canvas, view.pixels, warp, self.beyond)
        if view.target.mask is not None and not view.pasted:
            place = compositing.draw_cutout(canvas, mask, cut_out(view.target), warp, colours.UNCHANGED, 0.0)
        if fate == "erased" and not view.pasted:
            self._erase(canvas, cover, view, place)
        for cutout, colour_map in self.distractors:
            # Behind a pasted target anything may stand; a real one must not be hidden by accident.
            distance = random.uniform(0.4 if view.pasted else 0.9, 1.8)
            growth = random.uniform(1.5, 3) if view.pasted and self._chance(0.2) else 1.0
            self._paste(canvas, cover, cutout, colour_map, place, distance, growth)
        if fate == "erased" and self._chance(0.6):
            alike = distractor(self.corpus, random, self.scenario, True)
            self._paste(canvas, cover, *alike, place, random.uniform(0, 0.8))
        if view.pasted and fate != "erased":
            place, cover[:] = self._paste_target(canvas, mask, view, warp), 0
        if fate == "covered" or self._chance((0.05, 0.3)[role % 2]):
            self._occlude(canvas, cover, place, fate == "covered")
        present = fate not in ("away", "erased", "replaced") and _hidden(cover, place) < 0.8
        x, y, w, h = self.reframing
        place = (
            place[0] + x * place[2],
            place[1] + y * place[3],
            place[2] * math.exp(w),
            place[3] * math.exp(h),
        )
        if self._chance(0.15):
            self._shade(canvas, place)
        self._develop(canvas, pair, role, out)
        if fate == "leaving" or self._chance(0.08):
            shown = random.uniform(-0.4, 0.7) if role == 4 else random.uniform(0.5, 2)
            place, present = self._end_picture(out, cover, place, shown), present and shown > 0.2
        known = view.target.mask is not None or not present
        return Shot(window.prior, place, present, mask * (1 - cover) * present if known else None)

    def _chance(self, probability: float) -> bool:
        return self.augment and self.random.random() < probability

    def _scenery(self) -> Pixels:
        """For what lies past a picture's border, which would else be grey in most crops of a still."""
        pixels = self.corpus.target(self.random).pixels
        if any(np.may_share_memory(pixels, view.target.pixels) for view in self.scenario.views):
            return BLANK
        top, left = (self.random.integers(max(length - self.size, 1)) for length in pixels.shape[:2])
        part = pixels[top : top + self.size, left : left + self.size].copy()
        part.flags.writeable = False
        return part

    def _waves(self, amount: float) -> Matrix:
        """Amplitudes of `amount` target sides, with phases at the target's centre."""
        random = self.random
        amplitudes = random.normal(0, amount, 4).clip(-0.12, 0.12) * (1.3, 0.8, 1.3, 0.8) * self.side
        return np.column_stack([amplitudes, random.uniform(2.5, 6, 4) / self.side, random.uniform(0, 7, 4)])

    def _aim(self, view: View, pair: int, away: bool) -> tuple[Window, Warp, Place]:
        """Cut the window around where a tracker would have expected the target."""
        random, size, box = self.random, self.size, view.box
        angle = self.angles[pair] + random.normal(0, 0.06 * self.deformation)
        stretch = self.stretches[pair] * math.exp(random.normal(0, 0.04 * self.deformation))
        shape = np.array(turned_size(box.w * stretch, box.h / stretch, angle))
        scale, aspect = (random.standard_t(4, 2) * (0.07, 0.06)).clip(-0.6, 0.6)
        expected = shape * np.exp(
            self.reframing[2:] + 0.7 * self.drifts[pair, 2:] + (scale + aspect, scale - aspect)
        )
        window = Window.around(Box(0, 0, *expected), self.side, size)
        zoom = size / np.array(window.extent)
        reach = size / 2 - 14 if random.random() < 0.3 else 0.13 * size
        centre = size / 2 + random.uniform(-reach, reach, 2)
        if away:
            # Look towards the middle of the frame, where there is something else to see.
            x, y = box.centre - np.array(view.pixels.shape[1::-1]) * random.uniform(0.2, 0.8, 2)
            bearing = math.atan2(y, -x if self.mirrors[pair] else x) + angle
            centre = size / 2 + on_square(bearing) * (size / 2 + shape * zoom * random.uniform(0.4, 1))
        affine = compositing.placement(
            box, (0, 0), (box.w * stretch, box.h / stretch), angle, self.mirrors[pair]
        )
        affine[:, :2] /= zoom
        affine[:, 2] -= affine[:, :2] @ centre
        waves = self.waves[pair].copy()
        waves[:, 2] += random.normal(0, 0.5, 4) - waves[:, 1] * centre[[1, 0, 0, 1]]
        # Only a mask tells where a bent target's box is.
        bends = view.target.mask is not None
        return (
            window,
            Warp(affine, waves * (1.0 if bends else 0.3 * self.deformation, 1, 1)),
            (*centre, *(shape * zoom)),
        )

    def _paste_target(self, canvas: FloatArray, mask: FloatArray, view: View, warp: Warp) -> Place:
        cutout, box = cut_out(view.target), view.box
        affine = compositing.placement(cutout.box, box.centre, (box.w, box.h), 0, False)
        warp = warp._replace(affine=affine @ np.vstack([warp.affine, (0, 0, 1)]))
        opacity = self.opacity
        if body := view.target.body:
            # A part comes with its body, or the matcher would learn that a target is always a whole thing.
            whole = Cutout(cutout.pixels, *body)
            compositing.draw_cutout(canvas, np.zeros_like(mask), whole, warp, view.colour_map, opacity)
            opacity = 0.0
        return compositing.draw_cutout(canvas, mask, cutout, warp, view.colour_map, opacity)

    def _paste(
        self,
        canvas: FloatArray,
        cover: FloatArray,
        cutout: Cutout,
        colour_map: Matrix,
        beside: Place,
        distance: float,
        growth: float | Matrix = 1.0,
    ) -> None:
        """Paste at about the target's size, `distance` target sides from it."""
        random = self.random
        x, y = beside[:2] + on_square(random.uniform(0, 2 * math.pi)) * distance * np.array(beside[2:])
        w, h = np.exp(random.normal(0, 0.15, 2)) * growth * np.array(beside[2:])
        affine = compositing.placement(
            cutout.box, (x, y), (w, h), random.normal(0, 0.15), random.random() < 0.5
        )
        compositing.draw_cutout(canvas, cover, cutout, Warp(affine, self._waves(0.03)), colour_map, 1.0)

    def _occlude(self, canvas: FloatArray, cover: FloatArray, place: Place, wholly: bool) -> None:
        random = self.random
        known = self.distractors and random.random() < 0.4
        cutout, colour_map = (
            self.distractors[0] if known else (self.corpus.anything(random), colours.UNCHANGED)
        )
        distance, growth = (
            random.uniform((0, 1.2), (0.3, 2.4)) if wholly else random.uniform((0.3, 0.6), (0.9, 1.4))
        )
        if not wholly and self._chance(0.25):
            # A pole or a rail.
            distance, growth = distance / 2, random.permutation((0.3, 2.5))
        self._paste(canvas, cover, cutout, colour_map, place, distance, growth)

    def _erase(self, canvas: FloatArray, cover: FloatArray, view: View, place: Place) -> None:
        """Paint the target over with what lies beside it."""
        box, (height, width) = view.box, view.pixels.shape[:2]
        x = box.x + 1.4 * box.w * (1 if box.centre[0] < width / 2 else -1)
        y = box.y + 0.5 * box.h * (1 if box.centre[1] < height / 2 else -1)
        beside = Cutout(view.pixels, Box(x, y, box.w, box.h), SLAB if self.random.random() < 0.5 else OVAL)
        affine = compositing.placement(beside.box, place[:2], (1.35 * place[2], 1.35 * place[3]), 0, False)
        compositing.draw_cutout(canvas, cover, beside, Warp(affine, STRAIGHT), colours.UNCHANGED, 1.0)

    def _shade(self, canvas: FloatArray, place: Place) -> None:
        """A shadow or a light whose edge, sharp or soft, lies across the target or near it."""
        bearing, width = self.random.uniform(0, 2 * math.pi), 2 * 50 ** self.random.random()
        x, y = math.cos(bearing) / width, math.sin(bearing) / width
        start = 0.5 - x * place[0] - y * place[1] + self.random.normal(0, 0.4 * self.side / width)
        compositing.shade(canvas, (x, y, start), self.random.uniform(-0.7, 0.5))

    def _develop(self, canvas: FloatArray, pair: int, role: int, out: FloatArray) -> None:
        """What a camera adds: blur, exposure and noise."""
        random, light = self.random, self.lights[pair]
        if self._chance(0.2 if role % 2 else 0.05):
            canvas = compositing.blurred(canvas, *random.normal(0, 8, 2))
        elif self.softness[pair] or self._chance(0.1):
            width = self.softness[pair] or random.uniform(1.5, 4)
            canvas = compositing.blurred(compositing.blurred(canvas, width, 0.0), 0.0, width)
        if self._chance(0.5):
            light = colours.compose(light, colours.lighting(random, 0.06))
        level = random.uniform(0, 7) if self._chance(0.3) else 0.0
        compositing.relight(canvas, light, NOISE[random.integers(len(NOISE) - self.size**2) :], level, out)

    def _end_picture(self, crop: FloatArray, cover: FloatArray, place: Place, shown: float) -> Place:
        """Let the frame's border pass so that `shown` of the target's width or height is inside."""
        axis, sign = self.random.integers(2), 2 * self.random.integers(2) - 1
        middle, length = place[axis], place[axis + 2]
        border = int(min(max(middle + sign * (shown - 0.5) * length, 0), self.size))
        outside = slice(border, None) if sign > 0 else slice(border)
        (crop if axis else crop.swapaxes(1, 2))[:, outside] = FILL
        (cover if axis else cover.T)[outside] = 1
        kept, clipped = min(max(shown, 0.2), 1), list(place)
        clipped[axis], clipped[axis + 2] = middle - sign * (1 - kept) * length / 2, kept * length
        return clipped[0], clipped[1], clipped[2], clipped[3]


def on_square(bearing: float) -> Matrix:
    direction = np.array([math.cos(bearing), math.sin(bearing)])
    return direction / np.abs(direction).max()


def turned_size(w: float, h: float, angle: float) -> tuple[float, float]:
    """The box around a turned ellipse: objects rarely fill their boxes' corners."""
    cos, sin = math.cos(angle), math.sin(angle)
    return math.hypot(w * cos, h * sin), math.hypot(w * sin, h * cos)


def _hidden(cover: FloatArray, place: Place) -> float:
    cx, cy, w, h = place
    rows, columns = (
        slice(max(int(c - 0.4 * s), 0), max(int(c + 0.4 * s) + 1, 0)) for c, s in ((cy, h), (cx, w))
    )
    part = cover[rows, columns]
    return float(part.mean()) if part.size else 1.0
