"""Keepsight for the VOT toolkit: a TraX server, run as a module. It needs the vot-trax package.

The variable KEEPSIGHT_TRACKER names the tracker, as on the command line.
"""

import os
from pathlib import Path

import trax

from keepsight.core.any_size import AnySize
from keepsight.presets import from_spec
from keepsight.video.images import read_image


def serve(spec: str) -> None:
    """Answer requests until told to quit. The toolkit turns polygons and masks into boxes for us."""
    tracker = AnySize(from_spec(spec))
    with trax.Server([trax.Region.RECTANGLE], [trax.Image.PATH], tracker_name="Keepsight") as server:
        while (request := server.wait()).type != trax.TraxStatus.QUIT:
            image = read_image(Path(request.image["color"].path()))
            if request.type == trax.TraxStatus.INITIALIZE:
                box, confidence = request.objects[0][0].bounds(), 1.0
                tracker.init(image, box)
            else:
                estimate = tracker.update(image)
                box, confidence = estimate.box, estimate.confidence
            server.status([(trax.Rectangle.create(*box), {"confidence": float(confidence)})])


if __name__ == "__main__":
    serve(os.environ.get("KEEPSIGHT_TRACKER", "default"))
