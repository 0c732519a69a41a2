import pkgutil

import pytest

# What the user docs of a release have shown.
NAMES = """
    Box EndedEarlyError Estimate KeepsightError MultiTracker Tracker create track
    adapters.opencv.TrackerKeepsight box.overlap cotracking.picture.draw_uncertainty datasets.load
    evaluation.evaluate evaluation.plots evaluation.strips evaluation.tables
    selection.picture.decisions selection.rules.Oracle video.open_source
    training.clips.Episodes training.clips.load_clips training.environment.Reward
    training.environment.TrackingEnv
"""


@pytest.mark.parametrize("name", NAMES.split())
def test_documented_names_stay_where_they_were(name):
    if name.startswith("training"):
        pytest.importorskip("gymnasium")
    assert pkgutil.resolve_name(f"keepsight.{name}").__name__.endswith(name.rpartition(".")[2])
