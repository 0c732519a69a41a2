import numpy as np
import pytest

from keepsight.formats.reading import read_track
from keepsight.video import open_source


@pytest.mark.parametrize("name", ["track.jsonl", "mot.txt", "cvat.xml"])
def test_each_format_gives_the_boxes_of_the_csv(sample, name):
    video = open_source("data/balloon/video.mp4")
    found, expected = (
        [(row.frame, row.id, *row.box) for row in read_track(f"tracks/{one}", video) if not row.lost]
        for one in (name, "track.csv")
    )
    np.testing.assert_allclose(found, expected, atol=2e-3)
