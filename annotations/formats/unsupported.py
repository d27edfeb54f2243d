"""Formats that are recognized but not read. Each gets an error that names the export to choose instead."""

from contextlib import suppress
from typing import Any
from xml.etree.ElementTree import Element

from annotations.exceptions import InvalidFileError
from annotations.formats.limits import MAX_LABEL_BYTES
from annotations.formats.parsing import ParseContext

HEADER_BYTES = 4096
SUPERVISELY = ("Supervisely", "COCO")
# The format and the export to choose, by the keys of a JSON object or of the first object in a JSON list.
JSON_FORMATS = {
    ("objects", "size"): SUPERVISELY,
    ("classes", "tags"): SUPERVISELY,
    ("categories", "items"): ("Datumaro", '"CVAT for images" or COCO'),
    ("annotations", "item"): ("V7 Darwin", "COCO"),
    ("asset", "regions"): ("VoTT", "Pascal VOC"),
    ("data_row", "projects"): ("Labelbox", "COCO"),
    ("instances", "metadata"): ("SuperAnnotate", "COCO"),
    ("attribute", "file", "metadata"): ("VIA 3", "COCO, or as JSON from VIA 2"),
    ("annotations", "image"): ("CreateML", "COCO"),
    ("category_id", "image_id", "score"): ("COCO results", "a COCO data set, with images and categories"),
}
FORMATS_BY_SUFFIX = {".ndjson": ("NDJSON", "COCO"), ".tfrecord": ("TFRecord", "COCO")}
CSV_FORMATS = {
    b"region_shape_attributes": ("VIA CSV", "JSON"),
    b"annotation_id": ("Label Studio CSV", "JSON"),
    b"xmin": ("TensorFlow CSV", "COCO or Pascal VOC"),
}


def is_supported_document(document: Any) -> bool:
    return _identify_format(document) is not None


def read_document(context: ParseContext, path: str, document: Any) -> None:
    if identified_format := _identify_format(document):
        _report_format(context, path, *identified_format)


def read_dataset(context: ParseContext) -> None:
    for path in context.images.label_studio_masks:
        _report_format(context, path, "Label Studio brush mask", "JSON")
    for suffix, identified_format in FORMATS_BY_SUFFIX.items():
        for path in context.file_index.find_paths(suffix):
            _report_format(context, path, *identified_format)
    for path in set(context.file_index.find_paths(".csv", ".tsv")) - context.consumed_paths:
        with suppress(InvalidFileError), context.file_index.open(path, MAX_LABEL_BYTES) as file:
            header = file.readline(HEADER_BYTES)
            if column := next((column for column in CSV_FORMATS if column in header), None):
                _report_format(context, path, *CSV_FORMATS[column])


def _identify_format(document: Any) -> tuple[str, str] | None:
    if isinstance(document, Element):
        if document.find("track") is not None:
            return "CVAT for video", '"CVAT for images"'
        return ("LabelMe XML", "COCO") if document.find("imagesize") is not None else None
    first_object = document[0] if isinstance(document, list) and document else document
    if not isinstance(first_object, dict):
        return None
    return next((result for keys, result in JSON_FORMATS.items() if first_object.keys() >= set(keys)), None)


def _report_format(context: ParseContext, path: str, format_name: str, export_name: str) -> None:
    context.add_error(path, f"the {format_name} format is not read; export the labels as {export_name}")
