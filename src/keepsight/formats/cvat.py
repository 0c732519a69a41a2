"""The "CVAT for video 1.1" XML format."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from xml.sax.saxutils import escape, quoteattr

from keepsight.formats.output import Output
from keepsight.formats.rows import Footage, Row

UNNAMED = "object"
_END = "</annotations>\n"


def write_cvat(output: Output, rows: Iterable[Row], footage: Footage) -> None:
    # The file is ordered by object and the rows by frame, so the boxes wait here, at 40 bytes each.
    tracks: defaultdict[int, array[float]] = defaultdict(lambda: array("d"))
    reached = 0
    try:
        for row in rows:
            reached = row.frame + 1
            # CVAT needs a box with some area inside the picture.
            left, right = max(row.x, 0), min(row.x + row.w, footage.width)
            top, bottom = max(row.y, 0), min(row.y + row.h, footage.height)
            if not row.lost and right > left and bottom > top:
                tracks[row.id].extend((row.frame, left, top, right, bottom))
    finally:
        count = max(footage.frame_count() or 0, reached)
        output.write(_head(footage, count), _END)
        for number, id in enumerate(sorted(footage.labels)):
            if id in tracks:
                label = quoteattr(footage.labels[id] or UNNAMED)
                output.write(f'  <track id="{number}" label={label} source="semi-auto">\n', "</track>" + _END)
                for line in _boxes(tracks[id], count):
                    output.write(line, "</track>" + _END)
                output.write("  </track>\n", _END)
        output.write(_END)


def _head(footage: Footage, count: int) -> str:
    names = dict.fromkeys(label or UNNAMED for label in footage.labels.values())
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
