"""SAM 2.1 as transformers defines it, set to pictures of another size."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional
from transformers import Sam2Config, Sam2VideoConfig, Sam2VideoInferenceSession, Sam2VideoModel

from keepsight.box import Box
from keepsight.core.frames import FloatArray
from keepsight.segmenting.tensors import SAM

STRIDE = 16  # pixels from token to token
MEAN, SPREAD = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[:, :, None, None]  # ImageNet's


def resize[C: (Sam2Config, Sam2VideoConfig)](config: C, side: int) -> C:
    """Set `config` to pictures of `side` pixels, a multiple of 32."""
    parts: Any = config
    parts.vision_config.backbone_feature_sizes = [[side // step] * 2 for step in (4, 8, STRIDE)]
    parts.prompt_encoder_config.image_size = side
    if isinstance(config, Sam2VideoConfig):
        config.image_size, config.memory_attention_rope_feat_sizes = side, [side // STRIDE] * 2
    return config


def video_model(side: int) -> Sam2VideoModel:
    config = resize(Sam2VideoConfig.from_pretrained(SAM.repository, revision=SAM.revision), side)
    return Sam2VideoModel.from_pretrained(SAM.repository, revision=SAM.revision, config=config).eval()


class VideoTracker:
    """The model run as transformers runs it, on whole pictures: the yardstick for ours."""

    def __init__(self, side: int) -> None:
        self.model, self._side = video_model(side), side

    def start(self, image: NDArray[np.uint8], box: Box) -> FloatArray:
        """The mask's logits over a BGR picture, at a quarter of `side`."""
        self._session, self._count = Sam2VideoInferenceSession(dtype=torch.float32), 0
        scale = self._side / torch.tensor(image.shape[1::-1])
        corners = torch.tensor([[box.x, box.y], [box.x + box.w, box.y + box.h]]).float() * scale - 0.5
        prompt = {"point_coords": corners[None, None], "point_labels": torch.tensor([[[2, 3]]])}
        self._session.add_point_inputs(self._session.obj_id_to_idx(1), 0, prompt)
        self._session.obj_with_new_inputs = [1]
        return self.step(image)

    @torch.inference_mode()
    def step(self, image: NDArray[np.uint8]) -> FloatArray:
        pixels = torch.from_numpy(image[..., ::-1].copy()).permute(2, 0, 1)[None] / 255
        pixels = functional.interpolate(pixels, (self._side, self._side), mode="bilinear", antialias=True)
        output = self.model(self._session, self._count, ((pixels - MEAN) / SPREAD)[0])
        self._count += 1
        return output.pred_masks[0, 0].numpy()
