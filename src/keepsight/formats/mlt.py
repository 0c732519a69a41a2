"""An MLT project, as Kdenlive and Shotcut use: the clip, with a Motion Tracker filter for each object."""

import xml.etree.ElementTree as ET
from collections import defaultdict
from collections.abc import Iterable, Mapping
from fractions import Fraction
from pathlib import Path
from xml.sax.saxutils import escape

from keepsight.box import Box
from keepsight.core.errors import KeepsightError
from keepsight.formats.output import Output
from keepsight.formats.rows import Footage, Row, Video
from keepsight.formats.table import Table
from keepsight.formats.track_table import REQUIRED, TrackTable

# Shotcut copies only the keyframes marked `~` to another filter, and sets them this far apart from frame 0.
_SHOTCUT_INTERVAL = 5
_END = "  </producer>\n</mlt>\n"


def write_mlt(output: Output, rows: Iterable[Row], footage: Footage) -> None:
    rate = Fraction(footage.fps).limit_denominator(1001)
    # For each object, its box at each position on the timeline. None where it does not show.
    tracks: defaultdict[int, dict[int, Box | None]] = defaultdict(dict)
    try:
        for row in rows:
            tracks[row.id].setdefault(_position(row.time, rate), footage.clipped(row))
    finally:
        reached = max((max(boxes) + 1 for boxes in tracks.values()), default=1)
        output.write(_head(footage, rate, max(reached, footage.frame_count() or 0)), _END)
        for id, boxes in sorted(tracks.items()):
            if any(boxes.values()):
                output.write(_filter(id, footage.labels[id], boxes), _END)
        output.write(_END)


def read_mlt(path: Path, root: ET.Element, video: Video | None) -> TrackTable:
    filters = [(one, _properties_of(one)) for one in root.iter("filter")]
    ours = [properties for one, properties in filters if "keepsight:id" in properties and not one.get("in")]
    if not ours:
        raise KeepsightError(f"{path} has no track by Keepsight, or its clip has been trimmed.")
    try:
        profile = next(root.iter("profile")).attrib
        rate = Fraction(int(profile["frame_rate_num"]), int(profile["frame_rate_den"]))
        size = int(profile["width"]), int(profile["height"])
        times = video.times().tolist() if video and hasattr(video, "times") else []
        positions = [_position(time, rate) for time in times]
        records = []
        for properties in ours:
            keys = (key.partition("=") for key in properties["results"].split(";"))
            rectangles = {int(position.rstrip("~")): values.split() for position, _, values in keys}
            # Keyframes past the video's end stay, so that another video's track is refused.
            beyond = range(positions[-1] + 1 if positions else 0, max(rectangles) + 1)
            for frame, position in enumerate([*positions, *beyond[: len(rectangles)]]):
                x, y, w, h, opacity = rectangles.get(position, ["0"] * 5)
                if float(opacity):
                    records.append(
                        (frame, x, y, w, h, properties["keepsight:id"], properties["keepsight:label"])
                    )
    except KeyError, StopIteration, ValueError, ZeroDivisionError:
        raise KeepsightError(f"{path} lacks its profile or its keyframes, or they are damaged.") from None
    return TrackTable(Table.of(path, (*REQUIRED, "id", "label"), records, "box"), sparse=True, size=size)


def _position(time: float, rate: Fraction) -> int:
    """The timeline has a constant rate, so a frame's place on it comes from its time."""
    return int(time * rate + 0.5)


def _head(footage: Footage, rate: Fraction, length: int) -> str:
    pixel = footage.pixel_shape
    shape = pixel * footage.width / footage.height
    # A folder or a stream is no clip for an editor, so the keyframes then sit on a black one.
    clip = {"mlt_service": "color", "resource": "black"}
    clip = {"mlt_service": "avformat", "resource": str(footage.path)} if footage.path else clip
    return f"""<?xml version="1.0" encoding="utf-8"?>
<mlt LC_NUMERIC="C" title="Keepsight">
  <profile width="{footage.width}" height="{footage.height}" progressive="1" colorspace="709"
    frame_rate_num="{rate.numerator}" frame_rate_den="{rate.denominator}"
    sample_aspect_num="{pixel.numerator}" sample_aspect_den="{pixel.denominator}"
    display_aspect_num="{shape.numerator}" display_aspect_den="{shape.denominator}"/>
  <producer id="clip" in="0" out="{length - 1}">
{_properties({"length": length} | clip, 4)}"""


def _filter(id: int, label: str, boxes: dict[int, Box | None]) -> str:
    """A keyframe at every position from 0. Where the object does not show, its box is held at opacity 0."""
    held = first = next(filter(None, boxes.values()))
    keys, marked = [], iter(boxes)
    following = next(marked)
    for position in range(max(boxes) + 1):
        following = next(marked) if following < position else following
        # Where a variable rate leaves a position without a frame, MLT shows the next one.
        box = boxes[following] if position >= next(iter(boxes)) else None
        held = box or held
        keys.append(f"{position}{'' if position % _SHOTCUT_INTERVAL else '~'}={_rect(held)} {bool(box):d}")
    properties = {
        "mlt_service": "opencv.tracker",
        "kdenlive_id": "opencv.tracker",
        "shotcut:motionTracker.name": f"{id} {label}".strip(),
        "keepsight:id": id,
        "keepsight:label": label,
        "shape_width": 2,
        "shape_color": "#2ee6a6",
        # Before the results: setting it afterwards would discard them.
        "rect": _rect(first),
        "results": ";".join(keys),
    }
    return f'    <filter id="object{id}">\n{_properties(properties, 6)}    </filter>\n'


def _rect(box: Box) -> str:
    return " ".join(f"{value:.3f}" for value in box)


def _properties(values: Mapping[str, object], indent: int) -> str:
    lines = (f'<property name="{name}">{escape(str(value))}</property>\n' for name, value in values.items())
    return "".join(" " * indent + line for line in lines)


def _properties_of(element: ET.Element) -> dict[str, str]:
    return {one.get("name", ""): one.text or "" for one in element.findall("property")}
