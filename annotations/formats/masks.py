"""Class masks: one image per photo, whose pixel values or colors stand for classes."""

import re
from collections.abc import Iterable
from functools import cache, partial
from pathlib import PurePosixPath

import numpy as np
from PIL import Image, ImageColor

from annotations.exceptions import InvalidFileError
from annotations.formats.class_lists import ClassList, ClassLists
from annotations.formats.discovery import MAX_MASK_VALUES
from annotations.formats.image_io import encode_png, open_image
from annotations.formats.limits import MAX_CLASS_LIST_BYTES, MAX_PHOTO_BYTES
from annotations.formats.parsing import ParseContext, read_csv
from annotations.formats.records import (
    MANIFEST_NAME,
    Diagnostic,
    ExportItem,
    FileWriter,
    LabelRecord,
    Shape,
    SourceClass,
)
from annotations.geometry.masks import polygonize_labels, rasterize_regions
from annotations.schemes import Scheme

LABEL_MAP_NAME = "labelmap.txt"
LABEL_MAP_ENTRY = re.compile(r"[^:]+:\d+,\d+,\d+(:|$)")
LABELME_CLASS_LIST_NAMES = ("class_names.txt", "label_names.txt")
ROBOFLOW_CLASS_LIST_NAME = "_classes.csv"
TRANSPARENT = -1
BLACK = "#000000"


def read_dataset(context: ParseContext) -> None:
    class_lists = _read_class_lists(context)
    for path, photo_stem in context.images.masks.items():
        context.consumed_paths.add(path)
        record = LabelRecord(path, photo_stem, is_mask=True)
        # Decoded only if selected: a data set that also has outlines needs no names for its masks' values.
        record.read_classes = cache(partial(_read_classes, context, record, class_lists))
        record.read_shapes = partial(_read_shapes, context, path, class_lists)
        context.records.append(record)


def _read_class_lists(context: ParseContext) -> ClassLists:
    class_lists = ClassLists()
    file_index = context.file_index
    for path in file_index.find_paths(LABEL_MAP_NAME, *LABELME_CLASS_LIST_NAMES, ROBOFLOW_CLASS_LIST_NAME):
        if path in context.consumed_paths:
            continue
        context.consumed_paths.add(path)
        with context.collect_errors(path):
            if path.lower().endswith(ROBOFLOW_CLASS_LIST_NAME):
                class_lists.add_list(path, {int(value): name for value, name in read_csv(file_index, path)[1:]})
                continue
            lines = [line.strip() for line in re.split(r"[\r\n]", file_index.read_text(path, MAX_CLASS_LIST_BYTES))]
            if path.lower().endswith(LABEL_MAP_NAME):
                entries = [line for line in lines if line and not _is_comment(context, path, line)]
            else:
                entries = [f"{line.replace(':', ' ')}:" for line in lines if line]
            class_lists.add_list(path, _parse_label_map(entries))
    return class_lists


def _is_comment(context: ParseContext, path: str, line: str) -> bool:
    """A line that starts with "#" is a comment, unless it is the entry of a label such as "#1 Light"."""
    if not line.startswith("#"):
        return False
    is_gusset_export = str(PurePosixPath(path).with_name(MANIFEST_NAME)) in context.file_index
    is_label = is_gusset_export or line[1:2].isdigit() or line.partition(":")[0] in context.scheme.names
    return not (is_label and LABEL_MAP_ENTRY.match(line))


def _parse_label_map(entries: list[str]) -> ClassList:
    """Parse Pascal VOC's `name:r,g,b::` lines, one per value. Without a color, the VOC palette applies."""
    class_list: dict[int | str, str] = {}
    for value, entry in enumerate(entries):
        name, color, *_ = entry.split(":")
        class_list[value] = name
        if color:
            class_list[f"#{bytes(map(int, color.split(','))).hex()}"] = name
        else:
            class_list[f"default #{_compute_voc_color(value).hex()}"] = name
    return class_list


def _compute_voc_color(value: int) -> bytes:
    """The bits of `value` are distributed over red, green and blue, from the most significant bit down."""
    return bytes(sum((value >> (3 * bit + channel) & 1) << (7 - bit) for bit in range(8)) for channel in range(3))


def _read_mask(context: ParseContext, path: str, class_lists: ClassLists) -> tuple[np.ndarray, dict[int, SourceClass]]:
    """Return the mask as an (h, w) array of small indices, and the class of each index that is not background."""
    class_list = class_lists.find_class_list(path)
    with open_image(context.file_index.read(path, MAX_PHOTO_BYTES)) as image:
        is_color = image.mode in ("RGB", "RGBA", "LA")
        palette = bytes(image.getpalette() or ())
        pixels = np.asarray(image.convert("RGBA") if is_color else image)
    if is_color:
        red, green, blue, alpha = (pixels[..., channel].astype(np.int32) for channel in range(4))
        is_opaque = alpha > alpha.max() // 2  # Masks drawn as overlays are translucent.
        pixels = np.where(is_opaque, red << 16 | green << 8 | blue, TRANSPARENT)
    values = np.sort(np.unique_values(pixels.astype(np.int32)))
    if len(values) > MAX_MASK_VALUES:
        raise InvalidFileError(f"a mask has at most {MAX_MASK_VALUES} values, and this has {len(values):,}. Use PNG")
    if is_color:
        names = _name_colors(values.tolist(), class_list)
    else:
        names = _name_indices(values.tolist(), palette, class_list)
    source_classes = {
        index: SourceClass(name)
        for index, name in enumerate(names)
        if name and not (values[index] == 0 and SourceClass(name).is_background)
    }
    return np.searchsorted(values, pixels).astype(np.uint8), source_classes


def _name_colors(colors: list[int], class_list: ClassList) -> list[str | None]:
    """Return each color's class name, or None for background. "colour #rrggbb" is the released spelling for --map."""
    if colors == [TRANSPARENT, 0]:  # The mask is in the alpha channel.
        return [None, f"colour {BLACK}"]
    names: list[str | None] = []
    for color in colors:
        key = f"#{color:06x}"
        is_gray = color == (color & 0xFF) * 0x010101
        name = class_list.get(key) or class_list.get(f"default {key}") or (is_gray and class_list.get(color & 0xFF))
        names.append(None if color == TRANSPARENT else name or (f"colour {key}" if color else None))
    return names


def _name_indices(values: list[int], palette: bytes, class_list: ClassList) -> list[str | None]:
    """The palette takes precedence if the label map lists its colors, since a label map's lines may be reordered."""
    color_keys = [f"#{palette[3 * value : 3 * value + 3].hex()}" for value in values]
    if len(set(color_keys)) == len(values) and all(key in class_list for key in color_keys):
        return [class_list[key] for key in color_keys]
    return [class_list.get(value) or (f"value {value}" if value else None) for value in values]


def _read_classes(context: ParseContext, record: LabelRecord, class_lists: ClassLists) -> set[SourceClass]:
    indices, source_classes = _read_mask(context, record.file, class_lists)
    record.declared_size = indices.shape[1], indices.shape[0]
    return set(source_classes.values())


def _read_shapes(context: ParseContext, path: str, class_lists: ClassLists) -> list[Shape]:
    indices, source_classes = _read_mask(context, path, class_lists)
    polygons, polygon_indices = polygonize_labels(indices)
    return [
        Shape(source_classes[index], [polygon])
        for polygon, index in zip(polygons, polygon_indices, strict=True)
        if index in source_classes
    ]


def encode_mask(item: ExportItem) -> bytes:
    return encode_png(Image.fromarray(rasterize_regions(item.regions, item.size)))


def write_dataset(items: Iterable[ExportItem], scheme: Scheme, write_file: FileWriter) -> list[Diagnostic]:
    notices = []
    for item in items:
        if item.has_boxes:
            notices.append(Diagnostic(item.name, "left out: it has boxes, which a mask can't hold", "error"))
        else:
            write_file(f"images/{item.split}/{item.name}", item.read_image())
            write_file(f"masks/{item.stem}.png", encode_mask(item))
    lines = ["# label:color_rgb:parts:actions", "background:0,0,0::"]
    lines += [f"{label.name}:{','.join(map(str, ImageColor.getrgb(label.color)))}::" for label in scheme.labels]
    write_file(LABEL_MAP_NAME, "\n".join([*lines, ""]).encode())
    return notices
