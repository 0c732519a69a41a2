"""A frame beside its histogram of uncertainty, as in figure 1 of Meshgi et al."""

from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from keepsight.box import Box
from keepsight.core.crop import crop
from keepsight.core.errors import KeepsightError
from keepsight.core.frames import Frame, as_frame
from keepsight.core.tracking import Tracker
from keepsight.cotracking.engine import CotrackingEngine, Labelling
from keepsight.cotracking.states import SHAPES, summarise

SIDE = 300
KEPT, QUERIED, TARGET = "#56b4e9", "#e69f00", "#ffffff"


def draw_uncertainty(tracker: Tracker, frame: Any) -> Image.Image:
    """Show how a `qact` or `cotrack` tracker labelled `frame`, which is the last one it was updated with.

    Left, the search window with a dot at each sample's centre: orange if the SVM was queried, and large if
    the label was positive. Right, the histogram, with the margin.
    """
    engine = tracker.engine
    if not isinstance(engine, CotrackingEngine) or engine.labelling is None:
        raise KeepsightError(
            "The picture needs a qact or cotrack tracker that has been updated with a frame."
        )
    picture = Image.new("RGB", (SIDE * 5 // 2, SIDE), "white")
    picture.paste(_window(engine, engine.labelling, as_frame(frame, tracker.channel_order)))
    _histogram(ImageDraw.Draw(picture), engine.labelling)
    return picture


def _window(engine: CotrackingEngine, labelling: Labelling, frame: Frame) -> Image.Image:
    around, cell = labelling.around, np.array(engine.sampler.cell(labelling.around))
    side = float((2 * labelling.grid.reach * cell + around[2:]).max())
    pixels = crop(frame, around.centre, (side, side), (SIDE, SIDE), fill=128)
    window = Image.fromarray(pixels[::-1].transpose(1, 2, 0).round().astype(np.uint8))
    draw, zoom = ImageDraw.Draw(window), SIDE / side
    places = SIDE / 2 + labelling.grid.shifts * cell * zoom
    for place, queried, logit in zip(places.tolist(), labelling.queried, labelling.logits, strict=True):
        draw.circle(
            place, 4 if logit > 0 else 2, QUERIED if queried else KEPT, "black" if logit > 0 else None
        )
    centre = SIDE / 2 + np.subtract(engine.box.centre, around.centre) * zoom
    x, y, w, h = Box.from_centre(centre[0], centre[1], engine.box.w * zoom, engine.box.h * zoom)
    draw.rectangle((x, y, x + w, y + h), outline=TARGET, width=2)
    return window


def _histogram(draw: ImageDraw.ImageDraw, labelling: Labelling) -> None:
    left, width, top, bottom = SIDE + 25, 400, 60, SIDE - 40
    font, bins = ImageFont.load_default(14), len(labelling.histogram)
    threshold = 1 - 2 * labelling.margin
    for index, height in enumerate(labelling.histogram / labelling.histogram.max() * (bottom - top)):
        x = left + index * width / bins
        colour = QUERIED if (index + 0.5) / bins >= threshold else KEPT
        if height:
            draw.rectangle((x, bottom - height, x + width / bins - 1, bottom), colour)
    draw.line((left, bottom, left + width, bottom), "black")
    draw.line((left + threshold * width, top - 5, left + threshold * width, bottom + 4), "black", 2)
    draw.text((left, bottom + 8), "0: certain", "black", font)
    draw.text((left + width / 2, bottom + 8), "KNN's uncertainty", "black", font, "ma")
    draw.text((left + width, bottom + 8), "1: uncertain", "black", font, "ra")
    mean, variance, shape = summarise(labelling.histogram)
    draw.text((left, 10), f"Mean {mean:.2f}, variance {variance:.3f}, shape: {SHAPES[shape]}", "black", font)
    asked = f"{labelling.queried.sum()} of {len(labelling.queried)} samples go to the SVM"
    draw.text((left, 30), f"Margin {labelling.margin:.3f}: {asked}", "black", font)
