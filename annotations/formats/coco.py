"""COCO instances: one JSON file per split."""

import tempfile
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from annotations.exceptions import InvalidFileError
from annotations.formats.directories import parse_split_name
from annotations.formats.parsing import ParseContext, encode_json
from annotations.formats.records import SPLITS, Diagnostic, ExportItem, FileWriter, LabelRecord, Shape, SourceClass
from annotations.formats.rle import decode_rle, decompress_coco_counts
from annotations.geometry.keyhole import merge_holes_into_exterior
from annotations.geometry.masks import polygonize_mask
from annotations.geometry.regions import Region, Size
from annotations.geometry.repair import create_polygon, create_rotated_box, parse_points
from annotations.schemes import Scheme

# pycocotools cannot rasterize an empty segmentation, so a box is written as a rectangle with this field set.
BOX_FIELD = "is_box"
CHUNK_BYTES = 2**20


def is_supported_document(document: Any) -> bool:
    return isinstance(document, dict) and {"images", "categories"} <= document.keys()


def read_document(context: ParseContext, path: str, document: dict[str, Any]) -> None:
    file = PurePosixPath(path)
    split = parse_split_name(*file.parent.parts, file.stem)
    class_names = {str(category["id"]): str(category["name"]) for category in document["categories"]}
    info = document.get("info")
    is_from_label_studio = isinstance(info, dict) and info.get("contributor") == "Label Studio"
    annotations_by_image_id: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for annotation in document["annotations"]:
        if "segments_info" in annotation:
            raise InvalidFileError("the COCO panoptic format is not read; export the labels as COCO instances")
        annotations_by_image_id[str(annotation["image_id"])].append(annotation)
    image_ids = {str(image["id"]) for image in document["images"]}
    if len(image_ids) < len(document["images"]):
        raise InvalidFileError("two images have the same id, so their annotations can't be told apart")
    if unlisted_ids := annotations_by_image_id.keys() - image_ids:
        context.add_error(
            path, f"annotations refer to {len(unlisted_ids)} unlisted image ids, such as {min(unlisted_ids)}"
        )
    for image in document["images"]:
        with context.collect_errors(path):
            annotations = annotations_by_image_id[str(image["id"])]
            if unlisted_ids and not annotations:  # The orphaned annotations may be this image's.
                continue
            file_name = str(image["file_name"])
            category_ids = [str(annotation["category_id"]) for annotation in annotations]
            if unknown_ids := set(category_ids) - class_names.keys():
                raise InvalidFileError(f'"{file_name}" has the category id {min(unknown_ids)}, which is not listed')
            source_classes = [
                SourceClass.create(class_names[category_id], annotation.get("attributes"))
                for category_id, annotation in zip(category_ids, annotations, strict=True)
            ]
            size = (int(image["width"]), int(image["height"])) if image.get("width") else None
            context.records.append(
                LabelRecord(
                    path,
                    file_name,
                    read_classes=frozenset(source_classes).copy,
                    read_shapes=partial(_parse_shapes, annotations, source_classes, size),
                    declared_size=size,
                    coordinates="label-studio-coco" if is_from_label_studio else "pixels",
                    split=split,
                )
            )


def _parse_shapes(
    annotations: list[dict[str, Any]], source_classes: list[SourceClass], size: Size | None
) -> list[Shape]:
    shapes = []
    for annotation, source_class in zip(annotations, source_classes, strict=True):
        segmentation = annotation.get("segmentation")
        if isinstance(segmentation, dict):
            shapes.append(Shape(source_class, list(polygonize_mask(_decode_mask(segmentation, size)).geoms)))
        elif segmentation and any(segmentation) and not annotation.get(BOX_FIELD):
            rings = segmentation if isinstance(segmentation[0], list) else [segmentation]
            shapes.append(Shape(source_class, [create_polygon(ring) for ring in rings]))
        else:
            corner, extent = parse_points(annotation["bbox"])
            angle = float((annotation.get("attributes") or {}).get("rotation") or 0)  # CVAT's extension.
            box = create_rotated_box(np.array([corner, corner + extent]), angle)
            shapes.append(Shape(source_class, [box], is_box=True))
    return shapes


def _decode_mask(segmentation: dict[str, Any], size: Size | None) -> np.ndarray:
    height, width = map(int, segmentation["size"])
    if size and size != (width, height):
        raise InvalidFileError(f"a mask of {width} × {height} pixels doesn't fit its image")
    counts = segmentation["counts"]
    return decode_rle(decompress_coco_counts(counts) if isinstance(counts, str) else counts, width, height).T


class CocoDocument:
    """One COCO file, built photo by photo. Its annotations are buffered on disk, so that memory use stays constant."""

    def __init__(self, scheme: Scheme) -> None:
        self.images: list[dict[str, Any]] = []
        self._scheme = scheme
        self._annotation_count = 0
        self._annotation_file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._annotation_file.close)

    def add_item(self, item: ExportItem) -> None:
        image_id = len(self.images) + 1
        self.images.append({"id": image_id, "file_name": item.name, "width": item.size[0], "height": item.size[1]})
        for region in item.regions:
            separator = b"," if self._annotation_count else b""
            self._annotation_count += 1
            annotation = {"id": self._annotation_count, "image_id": image_id, **_build_annotation(region)}
            self._annotation_file.write(separator + encode_json(annotation))

    def iterate_chunks(self) -> Iterator[bytes]:
        categories = [
            {"id": label_id, "name": name, "supercategory": ""} for label_id, name in enumerate(self._scheme.names, 1)
        ]
        header = {"info": {"description": self._scheme.title}, "licenses": [], "categories": categories}
        yield encode_json(header | {"images": self.images, "annotations": []}).removesuffix(b"]}")
        self._annotation_file.seek(0)
        yield from iter(partial(self._annotation_file.read, CHUNK_BYTES), b"")
        yield b"]}"


def _build_annotation(region: Region) -> dict[str, Any]:
    left, top, right, bottom = region.shape.bounds
    annotation: dict[str, Any] = {
        "category_id": region.label,
        "segmentation": [merge_holes_into_exterior(part).round(2).ravel().tolist() for part in region.shape.geoms],
        "bbox": [round(value, 2) for value in (left, top, right - left, bottom - top)],
        "area": round(region.shape.area, 2),
        "iscrowd": 0,
    }
    if region.is_box:
        annotation[BOX_FIELD] = True
    if region.score is not None:
        annotation["score"] = round(region.score, 3)
    return annotation


def write_dataset(items: Iterable[ExportItem], scheme: Scheme, write_file: FileWriter) -> list[Diagnostic]:
    documents = {split: CocoDocument(scheme) for split in SPLITS}
    notices = []
    for item in items:
        write_file(f"images/{item.split}/{item.name}", item.read_image())
        documents[item.split].add_item(item)
        if item.has_boxes:
            notices.append(Diagnostic(item.name, f'its boxes are written as rectangles, marked "{BOX_FIELD}"'))
    for split, document in documents.items():
        if document.images:
            write_file(f"annotations/instances_{split}.json", document.iterate_chunks())
    return notices
