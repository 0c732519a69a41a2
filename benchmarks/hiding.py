"""How well `track` and then `render --effect blur` hide an object, judged on the rendered pixels.

    python benchmarks/hiding.py DATA/otb DATA/val --crowd DATA/train/mot15-ADL-Rundle-6

Exits with 1 if a figure misses its limit. docs/hiding.md has the definitions and the results.
"""

import argparse
import contextlib
import io
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.ndimage import distance_transform_edt

from keepsight import datasets
from keepsight.cli.app import run
from keepsight.core.parallel import Failure, run_all
from keepsight.video import open_source

CLEAR_FROM, USABLE_TO = 0.2, 0.25
MOST_CLEAR, LEAST_USABLE, MOST_CLEAR_FACE, MOST_CLEAR_CROWD, LEAST_VISIBLE_CROWD = 1, 80, 3, 2, 50
FACES = "Boy Deer DragonBaby FaceOcc1 Football Freeman1 Girl KiteSurf Man Soccer Surfer".split()  # noqa: SIM905

BLOCK = 4
# In luma levels: standard deviations that may survive encoding and that always do, and a change in a
# block's mean that encoding does not cause.
FAINT, STRONG, CHANGE = 2.0, 6.0, 6.0
KEPT = 0.4  # of a block's detail


def block_means(plane):
    rows, columns = (length // BLOCK for length in plane.shape)
    bands = plane[: rows * BLOCK, : columns * BLOCK].reshape(rows, BLOCK, -1).sum(1)
    return sum(bands[:, offset::BLOCK] for offset in range(BLOCK)) / BLOCK**2


def covered_blocks(source, rendered):
    """The blocks whose detail is gone, from two luma planes.

    A flat block looks the same blurred or not, so it takes the verdict of the nearest one that tells.
    """
    source, rendered = source.astype(np.float32), rendered.astype(np.float32)
    before, after = block_means(source), block_means(rendered)
    variance = block_means(source * source) - before**2
    kept = block_means(source * rendered) - before * after >= KEPT * variance
    covered = (np.abs(before - after) > CHANGE) | (~kept & (variance >= STRONG**2))
    undecided = ~covered & ~(kept & (variance >= FAINT**2))
    if undecided.all():
        return covered
    return covered[tuple(distance_transform_edt(undecided, return_distances=False, return_indices=True))]


def shares(box, shape, scale=1):
    """How much of each block lies in the box, enlarged about its centre."""
    middle, half = (box[:2] + box[2:] / 2) / BLOCK, scale * box[2:] / 2 / BLOCK
    across, down = (
        np.clip(high - np.arange(count), 0, 1) - np.clip(low - np.arange(count), 0, 1)
        for low, high, count in zip(middle - half, middle + half, shape[::-1], strict=True)
    )
    return np.outer(down.astype(np.float32), across.astype(np.float32))


def judge(source, rendered, truths):
    """Percentages of clear boxes, of usable frames, and of the picture outside the boxes that is visible."""
    clear, usable, visible = [], [], []
    for before, after in zip(open_source(source), open_source(rendered), strict=True):
        if not (boxes := [box for box in truths[:, before.index] if not np.isnan(box[0])]):
            continue
        covered = covered_blocks(before.canvas.planes[0], after.canvas.planes[0])
        insides = [shares(box, covered.shape) for box in boxes]
        clear += [inside[~covered].sum() > CLEAR_FROM * inside.sum() for inside in insides]
        beyond = 1 - np.max([shares(box, covered.shape, 2) for box in boxes], 0)
        usable.append(beyond[covered].sum() <= USABLE_TO * beyond.sum())
        rest = 1 - np.max(insides, 0)
        visible.append(rest[~covered].sum() / max(rest.sum(), 1))
    return [100 * np.mean(values) for values in (clear, usable, visible)]


def keepsight(*arguments):
    with contextlib.redirect_stderr(io.StringIO()) as said:
        if run([*map(str, arguments), "--threads", "1"]):
            raise RuntimeError(said.getvalue())


def write_first_boxes(path, truths):
    lines = ["frame,x,y,w,h,id"]
    for id, truth in enumerate(truths, 1):
        frame = np.flatnonzero(~np.isnan(truth[:, 0]))[0]
        lines.append(",".join(map(str, (frame, *truth[frame], id))))
    path.write_text("\n".join(lines))


def hide_and_judge(targets):
    """`targets` are sequences of one video. Each gives its first box, and nothing else."""
    source, truths = targets[0].source, np.array([target.truth for target in targets])
    with tempfile.TemporaryDirectory() as folder:
        keyframes, track, hidden = (Path(folder, name) for name in ("first.csv", "track.csv", "hidden.mp4"))
        write_first_boxes(keyframes, truths)
        keepsight("track", source, "--keyframes", keyframes, "-o", track)
        keepsight("render", source, track, "--effect", "blur", "-o", hidden)
        return judge(source, hidden, truths)


def measure(groups, jobs):
    results = {}
    for place, result in run_all(hide_and_judge, groups, jobs):
        if isinstance(result, Failure):
            sys.exit(f"{groups[place][0].name}: {result.message}")
        results[place] = result
        print(f"  {groups[place][0].name:24} clear {result[0]:5.1f}  usable {result[1]:5.1f}", flush=True)
    return np.array([results[place] for place in range(len(groups))])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "sets", nargs="*", type=Path, help="data sets, whose targets are hidden one at a time"
    )
    parser.add_argument("--crowd", type=Path, help="a sequence whose targets are hidden all at once")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    lines = []

    def note(name, value, *, most=100, least=0):
        limit = f"at least {least}" if least else f"at most {most}"
        lines.append(f"{name}: {value:.2f}% ({limit}){'' if least <= value <= most else '  MISSED'}")

    for folder in options.sets:
        sequences = sorted(datasets.load(folder), key=lambda one: -len(one.truth))
        clear, usable, _ = measure([[one] for one in sequences], options.jobs).T
        note(f"{folder.name}, clear", clear.mean(), most=MOST_CLEAR)
        note(f"{folder.name}, usable", usable.mean(), least=LEAST_USABLE)
        if faces := [
            (share, one.name) for share, one in zip(clear, sequences, strict=True) if one.name in FACES
        ]:
            note(
                f"{folder.name}, clear in the worst face ({max(faces)[1]})",
                max(faces)[0],
                most=MOST_CLEAR_FACE,
            )
    if options.crowd:
        clear, _, visible = hide_and_judge(datasets.load(options.crowd))
        note(f"{options.crowd.name}, clear", clear, most=MOST_CLEAR_CROWD)
        note(f"{options.crowd.name}, visible", visible, least=LEAST_VISIBLE_CROWD)
    print(*lines, sep="\n")
    sys.exit(any(line.endswith("MISSED") for line in lines))


if __name__ == "__main__":
    main()
