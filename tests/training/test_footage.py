"""Heads from outlines, and model labels for unlabelled video."""

import numpy as np
import pytest
from footage import write_video
from PIL import Image, ImageDraw

from keepsight import KeepsightError, datasets
from keepsight.box import overlap
from keepsight.training import footage
from keepsight.training.heads import find_head
from keepsight.training.still_labels import outlined
from keepsight.training.teachers import Teachers, link


def figure(x=60, head=True):
    image = Image.new("1", (200, 160))
    ImageDraw.Draw(image).rectangle((x, 52, x + 59, 150), 1)
    if head:
        ImageDraw.Draw(image).ellipse((x + 18, 22, x + 41, 54), 1)
    return np.array(image)


def test_a_head_is_a_round_top_on_something_wider():
    assert overlap(find_head(*outlined(figure())).box, (78, 22, 24, 30)) > 0.85
    cone = np.abs(np.arange(200) - 100) < np.arange(160)[:, None] / 2
    assert find_head(*outlined(figure(head=False))) is find_head(*outlined(cone)) is None


def test_an_object_is_linked_until_the_choice_is_unclear():
    box, moved, person = [0.1, 0.1, 0.3, 0.6], [0.15, 0.1, 0.3, 0.6], np.ones(2, int)
    frames = [
        ([box], person[:1]),
        ([box, moved], np.array([2, 1])),
        ([box, moved], person),
        ([box], person[:1]),
    ]
    (track,) = link([(np.array(boxes), kinds) for boxes, kinds in frames])
    np.testing.assert_array_equal(track, [box, moved, [np.nan] * 4, [np.nan] * 4])


def test_footage_gives_poses_of_bodies_and_heads_and_is_labelled_once(tmp_path, monkeypatch):
    write_video(
        tmp_path / "a.MP4", [np.dstack([255 * figure(20 + 2 * i).astype(np.uint8)] * 3) for i in range(45)]
    )
    calls = []
    monkeypatch.setattr(
        footage, "_teachers", lambda: lambda frames: calls.append(1) or frames[None, ..., 0] > 128
    )
    for _ in range(2):
        bodies, heads = footage.load_footage([tmp_path])
    assert len(calls) == 1
    assert [still.body is not None for still in bodies + heads] == [False] * 4 + [True] * 4
    assert bodies[0].box.x < bodies[-1].box.x
    (tmp_path / "empty").mkdir()
    with pytest.raises(KeepsightError, match="holds no video"):
        footage.load_footage([tmp_path / "empty"])


def test_the_teachers_outline_a_real_person(shared):
    (sequence,) = datasets.load(shared / "data/train/jhmdb-catch-Goalkeeper_Training_Day")
    frames = [image[:, :, ::-1] for image in sequence.pictures(range(0, 6))][::5]
    boxes = [
        [next(outlined(mask)).box for mask in masks]
        for masks in Teachers()(np.stack(frames))
        if masks.any((1, 2)).all()
    ]
    assert max(min(map(overlap, own, sequence.truth[[0, 5]], strict=True)) for own in boxes) > 0.6
