"""Writes predictions for photos outside any project: in one directory, under the photos' own stems."""

from collections.abc import Iterable

from annotations.exceptions import GussetError
from annotations.formats import coco, labelme, masks
from annotations.formats.records import ExportItem, FileWriter
from annotations.formats.spreadsheets import encode_csv
from annotations.schemes import NO_LABEL, Scheme

PREDICTION_FORMATS = ("masks", "coco", "labelme")
TAGS_FILE_NAME = "predictions.csv"
COCO_FILE_NAME = "predictions.json"


def write_predictions(items: Iterable[ExportItem], format_key: str, scheme: Scheme, write_file: FileWriter) -> int:
    """Write `items` in one of PREDICTION_FORMATS, or as CSV if they are tags. Return their number."""
    document = coco.CocoDocument(scheme)
    tag_rows = []
    item_count = 0
    for item in items:
        item_count += 1
        if any(region.label == NO_LABEL for region in item.regions):
            raise GussetError("This model finds regions but doesn't grade them. Train a segmenter first.")
        if item.tag:
            tag_rows.append([item.name, scheme.label(item.tag).name])
        elif format_key == "masks":
            write_file(f"{item.stem}.png", masks.encode_mask(item))
        elif format_key == "labelme":
            write_file(item.name, item.read_image())
            write_file(f"{item.stem}.json", labelme.encode_document(item, scheme))
        else:
            document.add_item(item)
    if tag_rows:
        write_file(TAGS_FILE_NAME, encode_csv(["photo", "tag"], tag_rows))
    if document.images:
        write_file(COCO_FILE_NAME, document.iterate_chunks())
    return item_count
