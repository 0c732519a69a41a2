"""`keepsight demo`"""

from pathlib import Path
from typing import Annotated

import typer

from keepsight.cli.options import TrackerName, frame_bar


def command(
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write to.")] = Path(
        "keepsight-demo"
    ),
    tracker: TrackerName = "default",
) -> None:
    """Generate a short scene, track it, write the video and the CSV, and print the score."""
    from keepsight import pipeline
    from keepsight.box import overlaps
    from keepsight.demo import Scene
    from keepsight.evaluation.metrics import success_curve
    from keepsight.formats.reading import read_track

    scene = Scene()
    output.mkdir(parents=True, exist_ok=True)
    clip, table, video = (output / name for name in ("scene.mp4", "track.csv", "tracked.mp4"))
    box = scene.truth[0].round()
    scene.save(clip)
    run = pipeline.track(clip, box, labels=["balloon"], tracker=tracker)
    with frame_bar("Tracking", run.progress):
        pipeline.save(run, table, video=video)
    shared = overlaps([row.box for row in read_track(table)], scene.truth)
    numbers = ",".join(f"{value:.0f}" for value in box)
    print(
        f"Followed a balloon for {len(scene)} frames, as it came closer and passed behind a mast.\n"
        f"Score: success AUC {100 * success_curve(shared).mean():.1f}, mean overlap {shared.mean():.2f}\n"
        f"Video: {video}\n"
        f"Track: {table}\n\n"
        "To do the same with any video:\n"
        f"  keepsight track {clip} --box {numbers} -o out.csv --render out.mp4"
    )
