"""Shows what a policy sees and chooses, as Xie et al.'s figures 2 and 5 do."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from keepsight.core.errors import KeepsightError
from keepsight.core.frames import as_frame
from keepsight.core.tracking import Estimate, Tracker
from keepsight.filters.engine import Responses
from keepsight.selection.engine import PoolEngine

HEIGHT = 192
GAP = 4
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#56B4E9", "#009E73", "#CC79A7", "#F0E442", "#0072B2", "#D55E00", "#999999")
ACCUMULATED = "#E69F00"
# Red, green and blue at even steps from no response to a full one.
HEAT = ((20, 60, 30, 120, 250), (10, 80, 150, 210, 230), (70, 140, 140, 80, 40))


class Decision(NamedTuple):
    estimate: Estimate
    action: int
    picture: Image.Image


def decisions(tracker: Tracker, frames: Iterable[Any], box: Any) -> Iterator[Decision]:
    """Track from `box` in the first frame, and draw each later frame beside its response maps."""
    engine = tracker.engine
    if not isinstance(engine, PoolEngine):
        raise KeepsightError("Only a cf-select tracker has filters to choose between.")
    for index, image in enumerate(frames):
        if index == 0:
            tracker.init(image, box)
            continue
        seen = engine.observe(as_frame(image, tracker.channel_order))
        action = tracker.policy(seen.state)
        picture = _draw(engine, seen, action, index)
        yield Decision(engine.apply(seen, action), action, picture)


def _draw(engine: PoolEngine, seen: Responses, action: int, index: int) -> Image.Image:
    frame, count = seen.frame, engine.action_count
    frame.prepare(0, 0, frame.width, frame.height)
    scale = HEIGHT / frame.height
    width = max(round(frame.width * scale), 1)
    view = Image.fromarray(frame.pixels[..., frame.channels[::-1]]).resize((width, HEIGHT))
    colours, font = [*COLOURS[: count - 1], ACCUMULATED], ImageFont.load_default(13)
    draw = ImageDraw.Draw(view)
    for other in sorted(range(count), key=lambda one: one == action):
        x, y, w, h = (number * scale for number in engine.propose(seen, other).box)
        draw.rectangle((x, y, x + w, y + h), outline=colours[other], width=3 if other == action else 1)
    draw.text((6, 4), f"frame {index}", "white", font, stroke_width=2, stroke_fill="black")

    sheet = Image.new("RGB", (width + count * (HEIGHT + GAP), HEIGHT), "white")
    sheet.paste(view)
    for other, name in enumerate(engine.filter_names()):
        levels = np.sqrt(np.maximum(seen.state[other], 0))
        heat = np.stack([np.interp(levels, np.linspace(0, 1, len(ramp)), ramp) for ramp in HEAT], -1)
        tile = Image.fromarray(heat.astype(np.uint8)).resize((HEIGHT, HEIGHT))
        draw = ImageDraw.Draw(tile)
        draw.text((9, 7), f"{name} {seen.peaks[other, 2]:.2f}", colours[other], font)
        if other == action:
            draw.rectangle((0, 0, HEIGHT - 1, HEIGHT - 1), outline=colours[other], width=5)
            draw.text((9, HEIGHT - 24), "chosen", "white", font)
        sheet.paste(tile, (width + GAP + other * (HEIGHT + GAP), 0))
    return sheet


def stacked(pictures: Iterable[Image.Image]) -> Image.Image:
    """Decisions' pictures, one above the other."""
    rows = [np.pad(np.asarray(one), ((0, GAP), (0, 0), (0, 0)), constant_values=255) for one in pictures]
    return Image.fromarray(np.vstack(rows)[:-GAP])
