"""The "CVAT for video 1.1" XML format."""

import math
import xml.etree.ElementTree as ET
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

from keepsight.core.errors import KeepsightError
from keepsight.formats.output import Output
from keepsight.formats.rows import UNNAMED, Footage, Row
from keepsight.formats.table import Table
from keepsight.formats.track_table import REQUIRED, TrackTable

_END = "</annotations>\n"


def write_cvat(output: Output, rows: Iterable[Row], footage: Footage) -> None:
    # The file is ordered by object and the rows by frame, so the boxes wait here, at 40 bytes each.
    tracks: defaultdict[int, array[float]] = defaultdict(lambda: array("d"))
    reached = 0
    try:
        for row in rows:
            reached = row.frame + 1
            # CVAT needs a box with some area inside the picture.
            if box := footage.clipped(row):
                tracks[row.id].extend((row.frame, box.x, box.y, box.x + box.w, box.y + box.h))
    finally:
        count = max(footage.frame_count() or 0, reached)
        output.write(_head(footage, count), _END)
        for id in sorted(tracks):
            # CVAT's tracks count from 0.
            number, label = id - (0 not in footage.labels), quoteattr(footage.labels[id] or UNNAMED)
            output.write(f'  <track id="{number}" label={label} source="semi-auto">\n', "</track>" + _END)
            for line in _boxes(tracks[id], count):
                output.write(line, "</track>" + _END)
            output.write("  </track>\n", _END)
        output.write(_END)


def read_cvat(path: Path, root: ET.Element) -> TrackTable:
    if root.tag != "annotations" or root.find("image") is not None:
        raise KeepsightError(f'{path} holds no tracks. From CVAT, export "CVAT for video 1.1".')
    records = []
    for track in root.findall("track"):
        label = track.get("label", UNNAMED)
        for shape in track:
            try:
                if shape.tag != "box":
                    raise ValueError(f"it is a {shape.tag}, and only boxes can be read")
                id = int(track.attrib["id"]) + 1
                lost = shape.get("outside")
                records.append((shape.get("frame"), *_upright(shape), id, lost, label * (label != UNNAMED)))
            except (KeyError, ValueError) as error:
                problem = f"{error} is missing" if isinstance(error, KeyError) else error
                raise KeepsightError(
                    f"{path}, track {track.get('id')}, frame {shape.get('frame')}: {problem}."
                ) from None
    sides = [root.findtext(f"meta//original_size/{side}", "").strip() for side in ("width", "height")]
    size = (int(sides[0]), int(sides[1])) if all(map(str.isdecimal, sides)) else None
    return TrackTable(
        Table.of(path, (*REQUIRED, "id", "lost", "label"), records, "box"), sparse=True, size=size
    )


def _upright(box: ET.Element) -> tuple[float, ...]:
    """x, y, w, h of the upright box around one that CVAT may have turned about its centre."""
    left, top, right, bottom = (float(box.attrib[name]) for name in ("xtl", "ytl", "xbr", "ybr"))
    angle = math.radians(float(box.get("rotation", 0)))
    cos, sin, w, h = abs(math.cos(angle)), abs(math.sin(angle)), right - left, bottom - top
    wide, high = w * cos + h * sin, w * sin + h * cos
    return left - (wide - w) / 2, top - (high - h) / 2, wide, high


def _head(footage: Footage, count: int) -> str:
    names, _ = footage.classes()
    labels = "".join(f"        <label><name>{escape(name)}</name><attributes/></label>\n" for name in names)
    return f"""<?xml version="1.0" encoding="utf-8"?>
<annotations>
  <version>1.1</version>
  <meta>
    <task>
      <size>{count}</size>
      <mode>interpolation</mode>
      <start_frame>0</start_frame>
      <stop_frame>{count - 1}</stop_frame>
      <labels>
{labels}      </labels>
      <original_size><width>{footage.width}</width><height>{footage.height}</height></original_size>
    </task>
  </meta>
"""


def _boxes(values: array[float], count: int) -> Iterator[str]:
    """Every box is a keyframe, since CVAT imports no others. It extends a track until it is `outside`."""
    for start in range(0, len(values), 5):
        frame, left, top, right, bottom = values[start : start + 5]
        following = values[start + 5] if start + 5 < len(values) else count
        corners = f'xtl="{left:.3f}" ytl="{top:.3f}" xbr="{right:.3f}" ybr="{bottom:.3f}"'
        for outside in range(1 + (following > frame + 1)):
            flags = f'outside="{outside}" occluded="0" keyframe="1"'
            yield f'    <box frame="{frame + outside:.0f}" {flags} {corners} z_order="0"/>\n'
