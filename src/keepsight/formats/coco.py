"""COCO's object detection JSON, with a `track_id` on each annotation."""

import json
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Any

from keepsight.box import Box
from keepsight.core.errors import KeepsightError
from keepsight.formats import rle
from keepsight.formats.markup import parse_json
from keepsight.formats.output import Output
from keepsight.formats.rows import UNNAMED, Footage, Row, check_keyframe_count, rounded_confidence
from keepsight.formats.sampling import Sampler
from keepsight.formats.table import Table
from keepsight.formats.track_table import REQUIRED, TrackTable

# Loaders ignore this key. It has the boxes of frames that are unfit to train on, so that they read back.
_LEFT_OUT = "left_out"
_AFTER_ANNOTATIONS = '\n],\n"images": []}\n'


def write_coco(output: Output, rows: Iterable[Row], footage: Footage, sampler: Sampler) -> None:
    names, classes = footage.classes()
    size = {"width": footage.width, "height": footage.height}
    # Ids count from 1, since pycocotools takes an annotation's 0 for "unmatched".
    ids = count(1)
    categories = [{"id": id, "name": name, "supercategory": ""} for id, name in enumerate(names, 1)]

    def annotation(row: Row, box: Box) -> str:
        where = {"id": next(ids), "image_id": row.frame, "frame_index": row.frame}
        what = {"category_id": classes[row.id] + 1, "track_id": row.id, "iscrowd": 0}
        shape = {"bbox": [round(value, 3) for value in box], "area": round(box.w * box.h, 3)}
        if mask := row.packed_mask:
            shape |= {"area": int(mask.patch().sum()), "segmentation": rle.encode(mask)}
        return json.dumps(where | what | shape | {"score": rounded_confidence(row.confidence)})

    # ASCII, since pycocotools opens the file in the system's own encoding.
    head = json.dumps(
        {"info": {"description": "Keepsight", **size}, "licenses": [], "categories": categories}
    )
    # Annotations go first: in a file that a full disk cuts short, no picture is listed without its boxes.
    output.write(f'{head[:-1]},\n"annotations": [', _AFTER_ANNOTATIONS)
    images, left_out, comma = [], [], ""
    try:
        for sample in sampler.samples(rows, footage):
            records = [annotation(*one) for one in sample.objects]
            if not sample.complete:
                left_out += records
                continue
            if sampler.save_picture:
                sampler.save_picture(sample.frame, sample.name)
            if records:
                output.write(comma + "\n" + ",\n".join(records), _AFTER_ANNOTATIONS)
                comma = ","
            image = {"id": sample.frame, "frame_index": sample.frame, "file_name": sample.name}
            images.append(json.dumps(image | size))
    finally:
        lists = {"images": images} | ({_LEFT_OUT: left_out} if left_out else {})
        tail = "".join(f',\n"{key}": [\n' + ",\n".join(lines) + "\n]" for key, lines in lists.items())
        output.write(f"\n]{tail}}}\n")


def read_coco(path: Path, text: str, most: int | None) -> TrackTable:
    if most:
        check_keyframe_count(text.count('"bbox"'), path)
    document = parse_json(path, text)
    try:
        names = {category["id"]: str(category["name"] or "") for category in document["categories"]}
        images = {image["id"]: image for image in document["images"]}
        annotations = [*document["annotations"], *document.get(_LEFT_OUT, ())]
        records = [_record(one, images.get(one["image_id"], {}), names) for one in annotations]
        stated = next(iter(images.values()), document.get("info", {}))
        size = (int(stated["width"]), int(stated["height"])) if "width" in stated else None
    except KeyError as error:
        raise KeepsightError(f"{path} is not a track in COCO's format: it lacks {error}.") from None
    except (AttributeError, OverflowError, TypeError, ValueError) as error:
        raise KeepsightError(f"{path} is not a track in COCO's format ({error}).") from None
    table = Table.of(path, (*REQUIRED, "id", "confidence", "label"), records, "annotation")
    return TrackTable(table, sparse=True, size=size, linked=True)


def _record(annotation: dict[str, Any], image: dict[str, Any], names: dict[int, str]) -> tuple[Any, ...]:
    frame = annotation["frame_index"] if "frame_index" in annotation else image["frame_index"]
    x, y, w, h = annotation["bbox"]
    label = names[annotation["category_id"]]
    return frame, x, y, w, h, annotation.get("track_id"), annotation.get("score"), label * (label != UNNAMED)
