from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.core.errors import KeepsightError
from keepsight.formats import table
from keepsight.formats.boxes import read_boxes
from keepsight.formats.numbers import parse_number
from keepsight.formats.reading import read_keyframes, read_track
from keepsight.formats.rows import Keyframe

HD = SimpleNamespace(width=1920, height=1080, count=lambda: 2000)
KEYFRAMES = [Keyframe(0, (10.5, 20, 30, 40)), Keyframe(1200, (1234.25, 21, 31, 41))]
BOXES = [list(key.box) for key in KEYFRAMES]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    def save(text):
        path = tmp_path_factory.getbasetemp() / "table.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return save


@pytest.mark.parametrize(
    "text",
    [
        "frame,x,y,w,h\n0,10.5,20,30,40\n1200,1234.25,21,31,41",
        "\ufeffFrame, X, Y, Width (px), Height (px)\r\n0, 10.5, 20, 30, 40\r\n\r\n1200,1234.25,21,31,41\r\n",
        "sep=;\nframe;x;y;w;h\n0;10,5;20;30;40\n;;;;\n1.200;1.234,25;21;31;41\n",
        'My boxes, 2 May\n\nframe,x,y,w,h,,\n0,10.5,20,30,40,,\n"1,200","1,234.25",21,31,41,,\n,,,,,,\n',
        "frame\tx\ty\tw\th\r0\t10,5\t20\t30\t40\r1\u00a0200\t1 234,25\t21\t31\t41\r",
        "# frame x y w h\n  0   10.5 20 30 40\n# later\n1.2e3 1234.25 21 31 41\n",
        ',h,w,y,x,frame,note\n0,40,30,20,10.5,0.0,"two\nlines"\n1,41,31,21,1234.25,1200.0\n',
        "0,10.5,20,30,40\n1200,1234.25,21,31,41\n",
        "frame,x,y,w,h,lost\n0,10.5,20,30,40,FALSE\n5,1,1,9,9,TRUE\n1200,1234.25,21,31,41,0\n",
    ],
)
def test_keyframes_as_people_save_them(saved, text):
    assert read_keyframes(saved(text), HD) == KEYFRAMES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frame;x;y;w;h\n0;1,234;20;30;40", "line 2: x is '1,234', which could be 1234 or a decimal"),
        (
            "frame,x,y,w,h\n0,10,5,20,30,40",
            "line 2: Expected 5 values, but found 6. Are there decimal commas",
        ),
        ("frame,x1,y1,x2,y2\n0,10,20,30,40", "line 1: The header lacks x, y, w, h"),
        ("0,1,10,20,30,40", "line 1: Expected a header"),
        ("frame,x,y,w,h\n\n1.5,10,20,30,40", "line 3: frame must be a whole number"),
        ("frame,x,y,w,h\n0,10,,30,40", "line 2: y is empty"),
        ("frame,x,y,w,h\n0,1O,20,30,40", "line 2: x must be a number, not '1O'"),
        ("frame,x,y,w,h\n0,nan,20,30,40", "line 2: x must be a finite"),
        ("frame,x,y,w,h\n0,10,20,30,40\n0,50,20,30,40", "line 3: Object 1 already has a box"),
        ("frame,x,y,w,h\n0,5000,20,30,40", "line 2: The box .* outside"),
        ("frame,x,x,y,w,h\n0,1,10,20,30,40", "Two columns are named x"),
        ('frame,x,y,w,h,label\n0,10,20,30,40,"car\n1,10,20,30,40,car', "line 2: A quotation mark"),
        ("frame,x,y,w,h\n", "no keyframes"),
        ("frame,x,y,w,h".encode("utf-16"), "not UTF-8"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused_with_its_line(saved, text, message):
    with pytest.raises(KeepsightError, match=message):
        read_keyframes(saved(text), HD)


def test_labels_tell_objects_apart_where_there_are_no_ids(saved):
    rows = read_track(saved("label,frame,x,y,w,h\n#7,3,1,1,9,9\n'=cat,0,1,1,9,9\n#7,0,5,1,9,9"))
    assert [(row.frame, row.id, row.label) for row in rows] == [(0, 1, "#7"), (0, 2, "=cat"), (3, 1, "#7")]


@given(
    boxes=st.lists(st.lists(st.integers(-9999, 400_000), min_size=4, max_size=4), min_size=1, max_size=5),
    style=st.sampled_from(
        [(",", "."), (", ", "."), (";", "."), (";", ","), ("\t", ","), (" ", "."), (" ", ",")]
    ),
    head=st.sampled_from(["", "\ufeff", "Basketball 2013\n\n", "x{0}y{0}w{0}h\n", "# by hand, 1 2 3 4\n"]),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n\n", " \n"]),
)
def test_box_files_round_trip(saved, boxes, style, head, newline):
    separator, mark = style
    lines = [separator.join(f"{value / 100:.2f}".replace(".", mark) for value in box) for box in boxes]
    assert np.array_equal(
        read_boxes(saved(head.format(separator) + newline.join(lines))), np.array(boxes) / 100
    )


def test_box_files_keep_absent_rows_and_may_mix_separators(saved):
    boxes = read_boxes(saved("10.5,20,30,40\nNaN,nan,NaN,NaN\n1234.25\t21\t31\t41\n"))
    assert boxes[::2].tolist() == BOXES and np.isnan(boxes[1]).all()
    assert read_boxes(saved("1,2,3,4,5,6,7,8\n"), (4, 8)).shape == (1, 8)
    assert read_boxes(saved("\n")).shape == (0, 4)


@pytest.mark.parametrize(
    "first", ["1O,20,30,40", "10,20,30", "x1,y1,x2,y2", "1O,2O,30,40", "10,20", "#DIV/0!,20,30,40"]
)
def test_a_bad_first_line_never_passes_for_a_title(saved, first):
    with pytest.raises(KeepsightError, match="line 1"):
        read_boxes(saved(f"{first}\n10,20,30,40\n"))


@given(st.integers(-(10**8), 10**8), st.sampled_from([",.", ".,", " ,", "'."]))
def test_grouped_numbers(hundredths, marks):
    text = f"{hundredths / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert parse_number(text, False, None) == hundredths / 100


@given(st.text('frame,xywh;\t\n "019.-#\x00', max_size=60))
def test_any_text_gives_rows_or_a_message(saved, text):
    try:
        assert read_track(saved(f"frame,x,y,w,h\n{text}"))
    except KeepsightError as error:
        assert "table.csv" in str(error)


def test_a_table_past_the_limit_is_refused(saved):
    with (path := saved("")).open("wb") as file:
        file.truncate(table.MAX_BYTES + 1)
    with pytest.raises(KeepsightError, match="limit of 100 MB"):
        read_track(path)
