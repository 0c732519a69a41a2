"""Reads DCFNet's published weights (Wang et al.), saved as a NumPy archive."""

import zipfile
from pathlib import Path

import numpy as np

from keepsight.core.errors import KeepsightError, needs_extra

CROP_SIZE = 125
MEAN_BGR = (104, 117, 123)
ARRAYS = ("feature.0.weight", "feature.0.bias", "feature.2.weight", "feature.2.bias")

_GRAPH = """
<ir_version: 8, opset_import: ["": 18]>
features (float[n, 3, h, w] crops) => (float[n, c, h, w] maps) {
    centred = Sub(crops, mean)
    first = Conv<pads = [1, 1, 1, 1]>(centred, weight1, bias1)
    rectified = Relu(first)
    maps = Conv<pads = [1, 1, 1, 1]>(rectified, weight2, bias2)
}
"""


def to_onnx(path: Path) -> bytes:
    """The two convolutions as an ONNX model."""
    with needs_extra("train"):
        from onnx import numpy_helper, parser
    try:
        with np.load(path) as archive:
            arrays = [np.reshape(MEAN_BGR, (3, 1, 1)), *(archive[name] for name in ARRAYS)]
    except (KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise KeepsightError(f"{path} should be a NumPy archive of {', '.join(ARRAYS)}.") from error
    model = parser.parse_model(_GRAPH)
    for name, array in zip(("mean", "weight1", "bias1", "weight2", "bias2"), arrays, strict=True):
        model.graph.initializer.append(numpy_helper.from_array(array.astype(np.float32), name))
    return model.SerializeToString()
