"""Small generated sequences, and trackers simple enough to predict, for the tests of the bench."""

import os
import time
from pathlib import Path

import numpy as np
from PIL import Image

from keepsight.video.writer import VideoWriter

WIDTH, HEIGHT = 96, 64


def moving_truth(count):
    """A 16×12 box that moves a pixel a frame, and wraps."""
    return np.array([[10 + i % 60, 20, 16, 12] for i in range(count)], float)


def picture(box):
    image = np.full((HEIGHT, WIDTH, 3), (60, 40, 20), np.uint8)
    x, y, w, h = map(int, box)
    image[y : y + h, x : x + w] = 255
    return image


def write_boxes(path, boxes, origin=0, separator=","):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, np.add(boxes, (origin, origin, 0, 0)), "%.10g", separator)


def write_images(folder, truth, pattern="{:04d}.jpg", first=1):
    folder.mkdir(parents=True, exist_ok=True)
    for number, box in enumerate(truth, first):
        Image.fromarray(picture(box)[..., ::-1]).save(folder / pattern.format(number), "JPEG", quality=95)


def write_video(path, truth, fps=10):
    path.parent.mkdir(parents=True, exist_ok=True)
    with VideoWriter(path, WIDTH, HEIGHT, fps) as writer:
        for index, box in enumerate(truth):
            writer.write(picture(box), index / fps)


def write_sequence(folder, count=12, origin=0):
    truth = moving_truth(count)
    write_images(folder / "img", truth)
    write_boxes(folder / ("groundtruth_rect.txt" if origin else "groundtruth.txt"), truth, origin)
    return truth


def white_box(image):
    points = np.argwhere(np.asarray(image)[..., 1] > 150)[:, ::-1]
    return [*points.min(0), *(np.ptp(points, axis=0) + 1)]


def spec(name, **settings):
    """The `--tracker` argument for a class in this file."""
    return ",".join(
        [f"{name}={Path(__file__)}:{name}", *(f"{key}={value}" for key, value in settings.items())]
    )


class White:
    """Exact, but for `shift`. Appends each start to the file `log`.starts."""

    def __init__(self, shift=0, log=None, delay=0):
        self.shift, self.log, self.delay = shift, log, delay

    def init(self, frame, box):
        if self.log:
            with Path(f"{self.log}.starts").open("a") as file:
                print(os.getpid(), file=file)
        time.sleep(self.delay)

    def update(self, frame):
        return np.add(white_box(frame), (self.shift, 0, 0, 0))


class Still:
    def __init__(self, answer="box"):
        self.answer = answer

    def init(self, frame, box):
        self.box = box

    def update(self, frame):
        forms = {
            "box": self.box,
            "ok": (True, self.box),
            "lost": (False, (0, 0, 0, 0)),
            "scored": (self.box, 0.25),
        }
        return (forms | {"nothing": None, "short": (1, 2, 3)})[self.answer]


class Fragile(White):
    """Breaks on the 13th frame of a run, for as long as the file `switch`.on exists."""

    def __init__(self, how, switch):
        super().__init__()
        self.how, self.switch, self.count = how, switch, 1

    def update(self, frame):
        self.count += 1
        if self.count == 13 and Path(f"{self.switch}.on").exists():
            if self.how == "crash":
                os._exit(1)
            raise KeyboardInterrupt if self.how == "interrupt" else RuntimeError("out of luck")
        return super().update(frame)


class Weighted(White):
    """Loads its shift from a file that no setting names."""

    def __init__(self):
        super().__init__(float(Path("shift.weights").read_text()))
