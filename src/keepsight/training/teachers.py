"""Model labels for footage that has none: DETR (Carion et al.) finds objects, and SAM 2.1 outlines them."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from transformers import DetrForObjectDetection, Sam2Config, Sam2Model

from keepsight.box import overlaps
from keepsight.segmenting.tensors import SAM
from keepsight.training.devices import mixed_precision
from keepsight.training.segmenting.sam import MEAN, SPREAD, resize

DETECTOR = "facebook/detr-resnet-50"
DETECTOR_AREA, SEGMENTER_SIDE = 320 * 240, 256  # pixels: enough for the large objects that are kept
LEAST_SHARE = 0.15  # of the picture's side, for an object's
MOST_OBJECTS = 3
DETECTED, OUTLINED = 0.9, 0.6  # the least that each teacher must expect of its own answer
LINKED = 0.3  # the overlap by which a detection continues an object


class Teachers:
    def __init__(self) -> None:
        self._detector = DetrForObjectDetection.from_pretrained(DETECTOR).eval()
        self._detector.to(memory_format=torch.channels_last)
        config = resize(Sam2Config.from_pretrained(SAM.repository, revision=SAM.revision), SEGMENTER_SIDE)
        self._segmenter = Sam2Model.from_pretrained(
            SAM.repository, revision=SAM.revision, config=config
        ).eval()

    @torch.inference_mode()
    def __call__(self, frames: NDArray[np.uint8]) -> NDArray[np.bool_]:
        """(objects, frames, H, W) masks for the RGB frames of one shot. A doubtful one is empty."""
        height, width = frames[0].shape[:2]
        images = (torch.from_numpy(frames).permute(0, 3, 1, 2) / 255 - MEAN) / SPREAD
        zoom = (DETECTOR_AREA / (height * width)) ** 0.5
        with mixed_precision(images.device):
            found = self._detector(_resized(images, round(height * zoom), round(width * zoom)))
        chances, kinds = found.logits.float().softmax(2)[:, :, :-1].max(2)
        middles, sizes = found.pred_boxes.float().split(2, 2)
        boxes = torch.cat([middles - sizes / 2, sizes], 2)
        tracks = link(
            [(boxes[i, sure].numpy(), kinds[i, sure].numpy()) for i, sure in enumerate(chances > DETECTED)]
        )
        if not len(tracks):
            return np.zeros((0, len(frames), height, width), bool)
        starts, sizes = torch.from_numpy(tracks).float().nan_to_num().transpose(0, 1).split(2, 2)
        with mixed_precision(images.device):
            outlined = self._segmenter(
                _resized(images, SEGMENTER_SIDE, SEGMENTER_SIDE),
                input_boxes=SEGMENTER_SIDE * torch.cat([starts, starts + sizes], 2),
                multimask_output=False,
            )
        solid = _resized(outlined.pred_masks[:, :, 0].float(), height, width) > 0
        solid &= ((outlined.iou_scores > OUTLINED) & (sizes[:, :, :1] > 0))[..., None]
        return solid.transpose(0, 1).numpy()


def link(detections: Sequence[tuple[NDArray[np.float32], NDArray[np.int64]]]) -> NDArray[np.float64]:
    """(objects, frames, 4): the first frame's largest boxes, followed until the choice is unclear, then NaN.

    Each frame has boxes in shares of the picture, and their classes.
    """
    (first, classes), *later = detections
    tracks = []
    for index in np.argsort(-first[:, 2:].prod(1))[:MOST_OBJECTS]:
        track = np.full((len(detections), 4), np.nan)
        track[0] = first[index]
        for time, (boxes, kinds) in enumerate(later, 1):
            shared = overlaps(boxes, np.broadcast_to(track[time - 1], boxes.shape)) * (
                kinds == classes[index]
            )
            *_, second, best = sorted([0, 0, *shared])
            if best < max(LINKED, 2 * second):
                break
            track[time] = boxes[shared.argmax()]
        if track[1, 2] * track[1, 3] > LEAST_SHARE**2:
            tracks.append(track)
    return np.array(tracks).reshape(-1, len(detections), 4)


def _resized(images: Tensor, height: int, width: int) -> Tensor:
    return functional.interpolate(images, (height, width), mode="bilinear", antialias=True)
