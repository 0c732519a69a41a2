from pathlib import Path

import numpy as np
import pytest
from made_data import moving_truth, white_box, write_boxes, write_images, write_sequence

from keepsight import Box, Estimate, datasets


@pytest.fixture
def absences(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return __import__("absences")


class Honest:
    """Finds the white target wherever it is, or says that it is lost."""

    def init(self, frame, box):
        self.box = box

    def update(self, frame):
        seen = (frame[..., 1] > 150).any()
        self.box = Box(*white_box(frame)) if seen else self.box
        return Estimate(self.box, float(seen), not seen)


class Stubborn(Honest):
    def update(self, frame):
        return Estimate(self.box, 1.0, False)


def test_edits_hide_the_target_exactly_where_they_say(absences, tmp_path):
    write_sequence(tmp_path / "target", 30)
    write_images(tmp_path / "empty" / "img", np.zeros((4, 4)))
    write_boxes(tmp_path / "empty" / "groundtruth.txt", moving_truth(4))
    made = [
        case for case in absences.cases(datasets.load(tmp_path), absences.KINDS) if "target" in case[1].name
    ]
    assert [kind for kind, _ in made] == ["covered", "leaves", "cut"]
    for kind, sequence in made:
        images = list(sequence.frames())
        assert sequence.absent.sum() >= 20 and sequence.visible[-30:].all()
        shown = np.array(
            [(image[..., 1] > 150).mean() / (images[0][..., 1] > 150).mean() for image in images]
        )
        assert not shown[sequence.absent].any() and (shown[sequence.visible] >= 0.5).all(), kind
        assert white_box(images[-1]) == pytest.approx(list(sequence.truth[-1]))


def test_shares(absences, tmp_path):
    truth = moving_truth(60)
    truth[10:30] = 0
    write_images(tmp_path / "gone" / "img", truth)
    write_boxes(tmp_path / "gone" / "groundtruth.txt", truth)
    results = absences.measure({"honest": Honest, "stubborn": Stubborn}, str(tmp_path), ["real"])
    assert results["honest"]["all"] == {
        "absent_flagged": {"percent": 100, "of": 15},
        "tracked_flagged": {"percent": 0, "of": 39},
        "returns_found": {"percent": 100, "of": 1},
        "f_score": pytest.approx(100),
    }
    assert [results["stubborn"]["all"][name]["percent"] for name in absences.SHARES] == [0, 0, 0]
