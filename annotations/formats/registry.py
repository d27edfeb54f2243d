"""Every format that Gusset reads or writes. A new format is one module and one line here."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from annotations.exceptions import GussetError
from annotations.formats import (
    classification_csv,
    coco,
    cvat,
    image_folder,
    label_studio,
    labelme,
    masks,
    pascal_voc,
    unsupported,
    via,
    yolo,
)
from annotations.formats.parsing import ParseContext, read_json, read_xml
from annotations.formats.records import Diagnostic, ExportItem, FileWriter
from annotations.schemes import Scheme, SchemeKind

# For each file suffix: the parser, and the modules that are offered its result in turn. Each module has
# `is_supported_document(document)` and `read_document(context, path, document)`.
DOCUMENT_READERS: dict[str, tuple[Callable[..., Any], tuple[Any, ...]]] = {
    ".json": (read_json, (unsupported, labelme, coco, label_studio, via)),
    ".xml": (read_xml, (unsupported, cvat, pascal_voc)),
}
# Formats that are recognized by where files lie. Each module has `read_dataset(context)`.
LAYOUT_READERS = (classification_csv, masks, yolo, unsupported, image_folder)


@dataclass(frozen=True)
class Writer:
    title: str
    description: str
    kind: SchemeKind
    write: Callable[[Iterable[ExportItem], Scheme, FileWriter], list[Diagnostic]]


WRITERS = {
    "coco": Writer("COCO", "For pycocotools, Detectron2 and most other tools", "regions", coco.write_dataset),
    "yolo": Writer("YOLO", "For Ultralytics segmentation, with data.yaml", "regions", yolo.write_dataset),
    "labelme": Writer("LabelMe", "One JSON file beside each photo", "regions", labelme.write_dataset),
    "masks": Writer("Masks", "One PNG per photo, with a label number for each pixel", "regions", masks.write_dataset),
    "folders": Writer("Class folders", "One folder for each tag", "tags", image_folder.write_dataset),
}


def parse_label_files(context: ParseContext) -> None:
    """Import stage 2: add a record to `context` for each photo that a label file describes."""
    for suffix, (parse_file, readers) in DOCUMENT_READERS.items():
        for path in context.file_index.find_paths(suffix):
            with context.collect_errors(path):
                document = parse_file(context.file_index, path)
                if reader := next((reader for reader in readers if reader.is_supported_document(document)), None):
                    context.consumed_paths.add(path)
                    reader.read_document(context, path, document)
    for layout_reader in LAYOUT_READERS:
        layout_reader.read_dataset(context)


def get_writers(scheme: Scheme) -> dict[str, Writer]:
    return {key: writer for key, writer in WRITERS.items() if writer.kind == scheme.kind}


def get_writer(format_key: str, scheme: Scheme) -> Writer:
    writers = get_writers(scheme)
    if format_key not in writers:
        raise GussetError(f'A project of {scheme.kind} exports as {", ".join(writers)}, not as "{format_key}".')
    return writers[format_key]
