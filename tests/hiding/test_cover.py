"""Whatever goes wrong in a track, its object stays covered, and no more of the picture than needs to be."""

import numpy as np
import pytest
from blobs import SIDE, WIDTH, blob_video, covered, exposed, nearest_tracker, rows_of, shunning_tracker
from hypothesis import given
from hypothesis import strategies as st

from keepsight import KeepsightError
from keepsight.hiding import Kind, find_cover
from keepsight.hiding.tracks import runs
from keepsight.pipeline.progress import Progress

WALK = [(40 + 2 * frame, 80) for frame in range(100)]


@pytest.fixture
def find(tmp_path):
    def run(rows, *paths, still=False, cut=None, radius=12, **options):
        video = blob_video(tmp_path / "a.mp4", *paths, still=still, cut=cut)
        return find_cover(video, rows, **{"tracker": nearest_tracker(radius), "threads": 1} | options)

    return run


def share(cover, *frames):
    return max(covered(cover, frame).mean() for frame in frames)


def spans(cover, kind):
    return [stretch.frames for stretch in cover.stretches if stretch.kind == kind]


def test_a_good_track_gets_a_close_cover(find):
    cover = find(rows_of(WALK), WALK)
    assert not exposed(cover, WALK) and not cover.stretches
    assert share(cover, *range(100)) < 0.02


@pytest.mark.parametrize("threads", [1, 2])
def test_frames_before_the_first_row_and_after_the_last_are_tracked(find, threads):
    other = [(x, 150) for x, _ in WALK[::-1]]
    cover = find(rows_of(WALK[40:60], first=40) + rows_of(other, id=2), WALK, other, threads=threads)
    assert not exposed(cover, WALK) and not exposed(cover, other) and not cover.stretches


def test_a_table_of_a_few_keyframes_is_tracked_between_them(find):
    cover = find(rows_of(WALK, 1.0)[10::30], WALK)
    assert not exposed(cover, WALK) and not cover.stretches


@pytest.mark.parametrize("confidence", [0.99, np.nan])
def test_a_confident_switch_to_a_look_alike_is_caught(find, confidence):
    other = [(x, 60 - max(frame - 30, 0) // 2) for frame, (x, _) in enumerate(WALK)]
    target = [(x, y + max(frame - 30, 0)) for frame, (x, y) in enumerate(WALK)]
    cover = find(rows_of(target[:30] + other[30:], confidence), target, other)
    assert not exposed(cover, target)
    [wide] = spans(cover, Kind.REACH)
    assert 15 < wide.start <= 30 and wide.stop == 100 and share(cover, 10) < 0.05


def crossing():
    """Two squares that meet in frames 40 to 49, and a track that doubts there and leaves with the other."""
    apart = [max(abs(2 * frame - 89) - 9, 0) for frame in range(100)]
    target = [
        (x, 90 + min(gap, 40) * (1 if x > 128 else -1)) for (x, _), gap in zip(WALK, apart, strict=True)
    ]
    other = [(x, 180 - y) for x, y in target]
    rows = rows_of(target[:45] + other[45:])
    return [row._replace(confidence=0.3) if 36 <= row.frame < 55 else row for row in rows], target, other


def reversed_rows(rows):
    return [row._replace(frame=99 - row.frame, time=(99 - row.frame) / 25) for row in rows[::-1]]


@pytest.mark.parametrize("backward", [False, True])
def test_both_are_covered_after_an_exchange_that_the_witness_repeats(find, backward):
    rows, target, other = crossing()
    if backward:
        rows, target, other = reversed_rows(rows), target[::-1], other[::-1]
    cover = find(rows, target, other, tracker=shunning_tracker(40))
    assert not exposed(cover, target)
    [told] = spans(cover, Kind.REACH)
    assert len(told) > 40 and share(cover, 0, 99) < 0.08


def test_a_keyframe_after_a_crossing_says_who_came_out(find):
    rows, target, other = crossing()
    rows[-1] = rows[-1]._replace(confidence=1.0)
    cover = find(rows, target, other, tracker=shunning_tracker(40))
    assert 80 in exposed(cover, target) and not cover.stretches


def test_a_short_detour_leaves_the_rest_of_the_track_sure(find):
    other = [(x, 150) for x, _ in WALK]
    cover = find(rows_of(WALK[:30] + other[30:45] + WALK[45:]), WALK, other)
    assert not exposed(cover, WALK) and not cover.stretches and share(cover, 60, 99) < 0.02


def test_the_cover_grows_to_the_whole_picture_and_begins_before_the_loss(find):
    path = WALK[:30] + [None] * 70
    cover = find(rows_of(path), path)
    shares = [share(cover, frame) for frame in (10, 27, 32, 40, 99)]
    assert (np.diff(shares) > 0.01).all() and shares[-1] == 1


def test_a_keyframe_narrows_a_gap_from_its_far_side(find):
    path = WALK[:10] + [None] * 80 + WALK[90:]
    cover = find(rows_of(path[:90]) + rows_of(path[90:], first=90), path)
    assert not exposed(cover, WALK) and share(cover, 88) < 0.1 < 0.5 < share(cover, 50)


def test_doubt_widens_the_cover_of_a_sure_box(find):
    rows = [row._replace(confidence=0.2) if 60 <= row.frame < 70 else row for row in rows_of(WALK)]
    cover = find(rows, WALK)
    assert share(cover, 57) > 2 * share(cover, 30) and not cover.stretches


def test_after_a_cut_the_object_can_be_anywhere_at_once(find):
    path = WALK[:30] + [(290, 10)] * 10
    assert not exposed(find(rows_of(WALK[:30] + [None] * 10), path, cut=30), path)


def leaving(step):
    places = [(152 + step[0] * frame, 88 + step[1] * frame) for frame in range(120)]
    return [(x, y) if -SIDE < x < WIDTH and -SIDE < y < 192 else None for x, y in places]


@pytest.mark.parametrize("step", [(4, 0), (-4, 0), (0, 3), (0, -3)])
def test_an_object_that_leaves_gets_a_strip(find, step):
    path = leaving(step)
    cover = find(rows_of(path[:5]), path)
    assert not exposed(cover, path) and not spans(cover, Kind.REACH)
    assert spans(cover, Kind.STRIP)[0].stop == 120
    last = covered(cover, 119)
    border = last[:, -int(step[0] > 0)] if step[0] else last[-int(step[1] > 0)]
    assert border.all() and last.mean() < 0.07


def test_an_object_that_came_in_had_a_strip_before(find):
    path = leaving((4, 0))[::-1]
    cover = find(rows_of(path[110:], first=110), path)
    assert not exposed(cover, path) and not spans(cover, Kind.REACH) and share(cover, 0) < 0.07


def test_standing_at_the_border_is_not_leaving(find):
    path = [(x, 180) for x, _ in WALK[:30]] + [None] * 70
    assert share(find(rows_of(path), path), 99) == 1


def test_an_object_is_not_gone_with_something_that_passed_in_front(find):
    target, passer = [(250, 80)] * 80, [(x, 80) if x < WIDTH else None for x in range(170, 490, 4)]
    # The tracker's own radius keeps it from jumping back, so both directions follow the one who passes.
    rows = rows_of(target[:20] + passer[20:])
    cover = find(
        rows, [None if 20 <= frame < 38 else (250, 80) for frame in range(80)], [None] * 20 + passer[20:]
    )
    assert spans(cover, Kind.STRIP) and not exposed(cover, [None] * 38 + target[38:])


def test_whoever_is_seen_after_an_exit_and_then_lost_gets_a_wide_cover(find):
    passer = [(x, 80) if x < WIDTH else None for x in range(170, 770, 4)]
    target = [(250, 80) if frame < 20 or 38 <= frame < 70 else None for frame in range(150)]
    cover = find(rows_of(target[:20] + passer[20:]), target, [None] * 20 + passer[20:])
    assert share(cover, 60) < 0.2 and share(cover, 149) == 1


def test_whoever_is_seen_after_an_exit_can_be_anywhere_after_a_cut(find):
    passer = [(x, 80) if x < WIDTH else None for x in range(170, 490, 4)]
    target = [(250, 80) if frame < 20 or 38 <= frame < 70 else None for frame in range(70)] + [(10, 10)] * 10
    cover = find(rows_of(target[:20] + passer[20:]), target, [None] * 20 + passer[20:], cut=70)
    assert not exposed(cover, [None] * 70 + target[70:])


def test_an_unlikely_drift_out_of_the_picture_is_no_exit(find):
    path = WALK[:30] + [None] * 70
    drift = [(100, y) for y in range(72, -12, -8)]
    rows = rows_of(WALK[:30] + drift + [None] * 59)
    rows[30:41] = [row._replace(confidence=0.2) for row in rows[30:41]]
    assert share(find(rows, path), 99) == 1


def test_a_box_that_keeps_to_the_unoccluded_half_is_covered_whole(find):
    rows = [row._replace(w=4) if 50 <= row.frame < 70 else row for row in rows_of(WALK, 0.999)]
    assert not exposed(find(rows, WALK, margin=0), WALK)


def test_whoever_comes_back_and_is_lost_gets_a_wide_cover(find):
    back = [(316 - 4 * frame, 20) for frame in range(30)]
    path = leaving((4, 0))[:60] + back + [None] * 60
    cover = find(rows_of(path), path)
    assert not exposed(cover, path) and share(cover, 149) == 1


def test_an_absent_mark_lifts_the_cover_until_the_next_box(find):
    path = WALK[:30] + [None] * 40 + WALK[70:]
    rows = rows_of(path[:31]) + rows_of(path[70:], first=70)
    rows[30] = rows[30]._replace(absent=True)
    cover = find(rows, path)
    assert not exposed(cover, path) and share(cover, *range(30, 70)) == 0 and not cover.stretches


def test_before_a_still_camera_only_what_moves_is_covered(find):
    path = WALK[:20] + [(250 - frame, 150) for frame in range(80)]
    cover = find(rows_of(WALK[:20] + [None] * 80), path, still=True)
    assert not exposed(cover, path) and share(cover, 99) < 0.1


def test_an_object_that_sits_still_is_not_taken_for_background(find):
    path = WALK[:20] + [None] * 40 + [(250, 150)] * 140
    assert not exposed(find(rows_of(WALK[:20] + [None] * 180), path, still=True), path)


def test_without_the_wide_cover_only_the_rows_count(find):
    progress = Progress()
    cover = find(rows_of(WALK[10:20] + [None] * 10, first=10), WALK, wide_cover=False, progress=progress)
    assert [frame for frame in range(100) if cover.regions(frame)] == list(range(10, 30))
    assert cover.regions(29) == cover.regions(19) and progress.done == 0


def test_a_persons_boxes_need_no_tracking_and_get_just_the_margin(find):
    progress = Progress()
    cover = find(rows_of(WALK, 1.0), WALK, margin=0.5, progress=progress)
    assert [region[:4] for region in cover.regions(5)] == [(42, 72, 74, 104)] and progress.done == 0


def test_a_part_of_the_video_is_checked_against_a_keyframe_outside_it(find):
    cover = find(rows_of(WALK[:30] + [None] * 70), WALK[:30] + [None] * 70, start=90, end=95)
    assert cover.frames == range(90, 96) and spans(cover, Kind.REACH) == [cover.frames]


@pytest.mark.parametrize("scale", [0.5, 1.3])
def test_a_track_from_a_copy_of_another_size_is_refused_though_it_fits(find, scale):
    rows = [row._replace(**{name: scale * getattr(row, name) for name in "xywh"}) for row in rows_of(WALK)]
    with pytest.raises(KeepsightError, match="copy of another size"):
        find(rows, WALK)


@given(st.lists(st.booleans()))
def test_runs_hold_just_the_true_flags(flags):
    found = runs(np.array(flags, bool))
    assert [index for run in found for index in run] == np.flatnonzero(flags).tolist()
    assert all(a.stop < b.start for a, b in zip(found, found[1:], strict=False))  # noqa: RUF007


@pytest.fixture(scope="module")
def short_video(tmp_path_factory):
    return blob_video(tmp_path_factory.mktemp("short") / "a.mp4", WALK[:12])


@given(
    st.lists(
        st.sampled_from(["key", "found", "unlikely", "lost", "absent", "none"]), min_size=12, max_size=12
    )
)
def test_any_mix_of_rows_leaves_no_frame_exposed_that_is_not_marked_absent(short_video, states):
    confidences = {"key": 1.0, "found": 0.9, "unlikely": 0.2, "lost": 0.0, "absent": 0.0}
    rows = [
        row._replace(confidence=confidences[state], lost=not confidences[state], absent=state == "absent")
        for row, state in zip(rows_of(WALK), states, strict=False)
        if state != "none"
    ]
    if rows:
        for frame in exposed(find_cover(short_video, rows, tracker=nearest_tracker(), threads=1), WALK[:12]):
            assert [row for row in rows if row.frame <= frame][-1].absent
