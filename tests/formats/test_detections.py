from types import SimpleNamespace

import pytest

from keepsight import KeepsightError
from keepsight.formats.detections import read_detections

VIDEO = SimpleNamespace(width=320, height=200, count=lambda: 30)
MOT = "1,-1,11,21,30,40,0.9,-1,-1,-1\n1,-1,101,21,30,40,0.2,-1,-1,-1\n11,-1,16,21,30,40,0.3,-1,-1,-1\n"
BOXES = {0: [(10, 20, 30, 40), (100, 20, 30, 40)], 10: [(15, 20, 30, 40)]}


def read(tmp_path, text, **options):
    (tmp_path / "det.txt").write_text(text)
    return read_detections(tmp_path / "det.txt", VIDEO, **options)


@pytest.mark.parametrize(
    "text",
    [
        MOT,
        "\ufeff" + MOT.replace(",", "\t").replace("\n", "\r\n\r\n"),
        MOT.replace(",-1,-1,-1", ""),
        "Frame;X;Y;W;H;Score\n0;10;20;30;40;0,9\n0;100;20;30;40;0,2\n10;15;20;30;40;0,3\n",
    ],
)
def test_each_way_of_saving_gives_the_same_boxes(tmp_path, text):
    assert read(tmp_path, text) == BOXES
    # The detector ran on frame 10, though nothing of it is kept.
    assert read(tmp_path, text, min_score=0.5) == {0: BOXES[0][:1], 10: []}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MOT + "31,-1,16,21,30,40,0.3,-1,-1,-1", "line 4.*only 30 frames"),
        (MOT + "3,-1,900,21,30,40,0.3,-1,-1,-1", "line 4.*outside"),
        ("0,-1,11,21,30,40,0.9", "line 1"),
        ("1,-1,0.1,0.2,0.3,0.4,0.9", "too small"),
        ("frame,x,y,w,h\n", "from 1 to"),
    ],
)
def test_a_file_that_cannot_be_this_videos_is_refused(tmp_path, text, message):
    with pytest.raises(KeepsightError, match=message):
        read(tmp_path, text)
