"""Rows of frames with several trackers' boxes, as papers show them."""

from collections.abc import Iterable, Mapping

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from keepsight.core.errors import KeepsightError
from keepsight.datasets import Sequence
from keepsight.datasets.files import is_box
from keepsight.evaluation.metrics import Floats
from keepsight.evaluation.palette import colours
from keepsight.evaluation.scoring import Scores

TILE_WIDTH = 280
GAP = 4
LEGEND_LINE = 24
TRUTH = "truth"


def strip(sequence: Sequence, boxes: Mapping[str, Floats], frames: int | Iterable[int] = 5) -> Image.Image:
    """One sequence, without a legend. `frames` lists frame numbers, or says how many to spread evenly."""
    if isinstance(frames, int):
        frames = np.unique(np.linspace(0, len(sequence.truth) - 1, frames + 1)[1:].astype(int)).tolist()
    tiles = [_tile(sequence, boxes, index) for index in frames]
    row = Image.new("RGB", (len(tiles) * (TILE_WIDTH + GAP) - GAP, tiles[0].height), "white")
    for place, tile in enumerate(tiles):
        row.paste(tile, (place * (TILE_WIDTH + GAP), 0))
    return row


def strips(scores: Scores, frames: Mapping[str, int | Iterable[int]]) -> Image.Image:
    """A row for each sequence named in `frames` (see `strip`), above a legend. The truth is white."""
    places = {one.sequence.name: place for place, one in enumerate(next(iter(scores.values())))}
    rows = []
    for name, wanted in frames.items():
        if name not in places:
            raise KeepsightError(f"There are no scores for the sequence {name!r}.")
        across = {tracker: own[places[name]] for tracker, own in scores.items()}
        boxes = {tracker: one.runs[0].boxes for tracker, one in across.items()}
        rows.append(strip(next(iter(across.values())).sequence, boxes, wanted))
    width = max(row.width for row in rows)
    rows.append(_legend(_colours(scores), width))
    sheet = Image.new("RGB", (width, sum(row.height + GAP for row in rows)), "white")
    top = 0
    for row in rows:
        sheet.paste(row, (0, top))
        top += row.height + GAP
    return sheet


def _colours(names: Iterable[str]) -> dict[str, str]:
    return {**colours(names), TRUTH: "white"}


def _tile(sequence: Sequence, boxes: Mapping[str, Floats], index: int) -> Image.Image:
    if not 0 <= index < len(sequence.truth):
        raise KeepsightError(f"{sequence.name} has frames 0 to {len(sequence.truth) - 1}, not {index}.")
    picture = Image.fromarray(next(sequence.frames(index))[..., ::-1])
    scale = TILE_WIDTH / picture.width
    tile = picture.resize((TILE_WIDTH, max(round(picture.height * scale), 1)), Image.Resampling.LANCZOS)
    draw, every = ImageDraw.Draw(tile), {**boxes, TRUTH: sequence.truth}
    # Backwards, so that the first tracker is on top.
    for name, colour in reversed(_colours(boxes).items()):
        if is_box(every[name][index : index + 1])[0]:
            x, y, w, h = np.clip(every[name][index] * scale, -1e4, 1e4)
            draw.rectangle((x, y, x + w, y + h), outline=colour, width=1 if name == TRUTH else 2)
    font = ImageFont.load_default(13)
    draw.text((5, 3), f"{sequence.name} #{index}", "yellow", font, stroke_width=2, stroke_fill="black")
    return tile


def _legend(named: dict[str, str], width: int) -> Image.Image:
    legend = Image.new("RGB", (width, LEGEND_LINE * len(named)), "white")
    draw, font = ImageDraw.Draw(legend), ImageFont.load_default(14)
    x, y = 0.0, 0
    for name, colour in named.items():
        length = 46 + draw.textlength(name, font)
        if x and x + length > width:
            x, y = 0, y + LEGEND_LINE
        draw.rectangle((x + 4, y + 8, x + 26, y + 15), colour, outline="black" if name == TRUTH else colour)
        draw.text((x + 32, y + 3), name, "black", font)
        x += length
    return legend.crop((0, 0, width, y + LEGEND_LINE))
