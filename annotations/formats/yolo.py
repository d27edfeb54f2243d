"""Ultralytics YOLO and Darknet: a list of class names, and one text file per photo with coordinates from 0 to 1."""

import io
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import Literal

import numpy as np
import shapely
import yaml

from annotations.exceptions import InvalidFileError
from annotations.formats.class_lists import ClassList, ClassLists
from annotations.formats.directories import normalize_path, split_words
from annotations.formats.file_index import FileIndex
from annotations.formats.limits import MAX_CLASS_LIST_BYTES, MAX_LABEL_BYTES
from annotations.formats.parsing import ParseContext
from annotations.formats.records import SPLITS, Diagnostic, ExportItem, FileWriter, LabelRecord, Shape, SourceClass
from annotations.geometry.keyhole import merge_holes_into_exterior
from annotations.geometry.repair import create_polygon, parse_points
from annotations.schemes import Scheme

CLASS_LIST_NAMES = {"classes.txt", "obj.names", "classes.names", "_darknet.labels"}
MAX_NORMALIZED_COORDINATE = 2  # Coordinates may exceed 1 slightly. Beyond this they are pixels.
BOX_VALUE_COUNT = 4
ORIENTED_BOX_VALUE_COUNT = 8
VISIBLE_KEYPOINT = 2  # A key point is x, y and a visibility of 0, 1 or 2.
CORNER_TOLERANCE = 1e-4
MAX_QUOTED_CHARACTERS = 40

type Task = Literal["detect", "segment", "obb", "pose"]
type Line = tuple[int, np.ndarray]  # A class id, and the numbers after it.


def read_dataset(context: ParseContext) -> None:
    class_lists, declared_tasks = _read_class_lists(context)
    photo_names = {
        normalize_path(name) for path in map(PurePosixPath, context.images.photos) for name in (path.stem, path.name)
    }
    # A task applies to a whole data set, so the files that share class lists are examined together.
    records_by_dataset: dict[tuple[str, ...], list[tuple[LabelRecord, ClassList]]] = defaultdict(list)
    evident_tasks: dict[tuple[str, ...], set[Task]] = defaultdict(set)
    for path in context.file_index.find_paths(".txt"):
        file = PurePosixPath(path)
        has_label_directory = "labels" in map(str.lower, file.parent.parts)
        if path in context.consumed_paths or not (has_label_directory or normalize_path(file.stem) in photo_names):
            continue
        context.consumed_paths.add(path)
        with context.collect_errors(path):
            class_list = class_lists.find_class_list(path)
            lines = _read_lines(context.file_index, path)
            source_classes = frozenset(_get_class(class_id, class_list) for class_id, _ in lines)
            dataset_key = tuple(class_lists.find_lists(path))
            evident_tasks[dataset_key].update(filter(None, (_identify_task(values) for _, values in lines)))
            record = LabelRecord(path, file.stem, read_classes=source_classes.copy, coordinates="normalized")
            records_by_dataset[dataset_key].append((record, class_list))
    for dataset_key, records in records_by_dataset.items():
        task = next((declared_tasks[path] for path in dataset_key if path in declared_tasks), None)
        if task is None and "pose" in evident_tasks[dataset_key]:
            task = "pose"
        elif task is None:
            task = "obb" if evident_tasks[dataset_key] == {"obb"} else "segment"
        if task == "pose":
            context.notices.append(
                Diagnostic(records[0][0].file, "a pose data set: boxes are imported, key points not")
            )
        for record, class_list in records:
            record.read_shapes = partial(_read_shapes, context.file_index, record.file, class_list, task)
            context.records.append(record)


def _read_class_lists(context: ParseContext) -> tuple[ClassLists, dict[str, Task]]:
    """Return the class lists, and the task that each YAML file declares, by path."""
    class_lists = ClassLists()
    declared_tasks: dict[str, Task] = {}
    for path in context.file_index.find_paths(*CLASS_LIST_NAMES):
        if PurePosixPath(path).name.lower() in CLASS_LIST_NAMES:
            with context.collect_errors(path):
                lines = context.file_index.read_text(path, MAX_CLASS_LIST_BYTES).splitlines()
                class_lists.add_list(path, {index: line.strip() for index, line in enumerate(lines) if line.strip()})
                context.consumed_paths.add(path)
    for path in context.file_index.find_paths(".yaml", ".yml"):
        with context.collect_errors(path):
            # BaseLoader keeps names such as "no" and "1" as strings.
            document = yaml.load(io.BytesIO(context.file_index.read(path, MAX_CLASS_LIST_BYTES)), yaml.BaseLoader)
            if not (isinstance(document, dict) and "names" in document):
                continue
            names = document["names"]
            pairs = list(names.items() if isinstance(names, dict) else enumerate(names))
            if isinstance(names, str) or not all(isinstance(name, str) for _, name in pairs):
                raise InvalidFileError("names must be a list or a map of class names")
            class_lists.add_list(path, {int(index): name for index, name in pairs})
            context.consumed_paths.add(path)
            if "kpt_shape" in document:
                declared_tasks[path] = "pose"
            elif document.get("task") == "segment":
                declared_tasks[path] = "segment"
            elif document.get("task") == "obb" or "obb" in split_words(f"{context.file_index.root_name} {path}"):
                declared_tasks[path] = "obb"
    return class_lists, declared_tasks


def _get_class(class_id: int, class_list: ClassList) -> SourceClass:
    """A class without a name is never mapped by position. The user is asked about "class 0"."""
    return SourceClass(class_list.get(class_id, f"class {class_id}"))


def _read_lines(file_index: FileIndex, path: str) -> list[Line]:
    lines = []
    for line_number, line in enumerate(file_index.read_text(path, MAX_LABEL_BYTES).splitlines(), 1):
        if not line.strip():
            continue
        try:
            class_id, *values = map(float, line.split())
        except ValueError:
            raise InvalidFileError(
                f'line {line_number} is not a class id and space-separated numbers: "{line[:MAX_QUOTED_CHARACTERS]}"'
            ) from None
        if len(values) < BOX_VALUE_COUNT or not class_id.is_integer():
            raise InvalidFileError(f"line {line_number} is neither a box nor a polygon")
        if np.abs(_parse_coordinates(values)).max() > MAX_NORMALIZED_COORDINATE:
            raise InvalidFileError(f"line {line_number} is in pixels, where YOLO has fractions from 0 to 1")
        lines.append((int(class_id), np.array(values)))
    return lines


def _parse_coordinates(values: np.ndarray | list[float]) -> np.ndarray:
    return parse_points(values[: len(values) // 2 * 2])  # An odd last number is a confidence.


def _identify_task(values: np.ndarray) -> Task | None:
    """Return the task that a line is evidence of. An axis-aligned rectangle fits both "segment" and "obb"."""
    visibilities = values[BOX_VALUE_COUNT + 2 :: 3]
    if len(values) % 3 == 1 and VISIBLE_KEYPOINT in visibilities and set(visibilities) <= {0, 1, VISIBLE_KEYPOINT}:
        return "pose"
    points = _parse_coordinates(values)
    if points.size == BOX_VALUE_COUNT:
        return "detect"
    # Normalizing by width and height turns a rotated rectangle into a parallelogram.
    if (
        points.size != ORIENTED_BOX_VALUE_COUNT
        or np.abs(points[::2].sum(0) - points[1::2].sum(0)).max() > CORNER_TOLERANCE
    ):
        return "segment"
    return "obb" if np.abs(np.diff(points, axis=0)).min() > CORNER_TOLERANCE else None


def _read_shapes(file_index: FileIndex, path: str, class_list: ClassList, task: Task) -> list[Shape]:
    shapes = []
    for class_id, values in _read_lines(file_index, path):
        points = _parse_coordinates(values[:BOX_VALUE_COUNT] if task == "pose" else values)
        if is_box := points.size == BOX_VALUE_COUNT:
            center, extent = points
            part = shapely.box(*(center - extent / 2), *(center + extent / 2))
        elif is_box := task == "obb" and points.size == ORIENTED_BOX_VALUE_COUNT:
            part = shapely.box(*points.min(axis=0), *points.max(axis=0))
        else:
            part = create_polygon(points)
        shapes.append(Shape(_get_class(class_id, class_list), [part], is_box))
    return shapes


def write_dataset(items: Iterable[ExportItem], scheme: Scheme, write_file: FileWriter) -> list[Diagnostic]:
    """Ultralytics cannot mix boxes with polygons, so photos with boxes are written only if no polygon turns up."""
    written_splits = set()

    def write_item(item: ExportItem) -> None:
        write_file(f"images/{item.split}/{item.name}", item.read_image())
        write_file(f"labels/{item.split}/{item.stem}.txt", "".join(_format_lines(item)).encode())
        written_splits.add(item.split)

    items_with_boxes = []
    has_polygons = False
    for item in items:
        has_polygons |= any(not region.is_box for region in item.regions)
        if item.has_boxes:
            items_with_boxes.append(item)
        else:
            write_item(item)
    notices = []
    for item in items_with_boxes:
        if has_polygons:
            notices.append(Diagnostic(item.name, "left out: it has boxes, and the rest are polygons", "error"))
        else:
            write_item(item)

    # Ultralytics requires the keys train and val, and accepts null for a split that is not used.
    config: dict[str, object] = {}
    for split in SPLITS:
        if split in written_splits:
            config[split] = f"images/{split}"
        elif split != "test":
            config[split] = None
            message = f"no exported photo is in {split}, so that entry is empty. Training needs both train and val"
            notices.append(Diagnostic("data.yaml", message))
    config["task"] = "segment" if has_polygons or not items_with_boxes else "detect"
    config["names"] = dict(enumerate(scheme.names))
    write_file("data.yaml", yaml.safe_dump(config, sort_keys=False, allow_unicode=True).encode())
    return notices


def _format_lines(item: ExportItem) -> Iterator[str]:
    for region in item.regions:
        if region.is_box:
            top_left, bottom_right = np.reshape(region.shape.bounds, (2, 2))
            rings = [np.array([(top_left + bottom_right) / 2, bottom_right - top_left])]
        else:
            rings = [merge_holes_into_exterior(part) for part in region.shape.geoms]
        for points in rings:
            numbers = " ".join(f"{value:.7f}" for value in (points / item.size).ravel())
            yield f"{region.label - 1} {numbers}\n"
