"""Label Studio's JSON and JSON-MIN exports: a list of tasks, with coordinates in percent. Read only."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np
import shapely
from shapely import Polygon
from shapely.affinity import rotate, scale

from annotations.exceptions import InvalidFileError
from annotations.formats.image_io import IMAGE_SUFFIXES
from annotations.formats.parsing import ParseContext
from annotations.formats.records import Diagnostic, LabelRecord, Shape, SourceClass
from annotations.formats.rle import decode_brush_mask
from annotations.geometry.masks import polygonize_mask
from annotations.geometry.repair import create_circle, create_polygon, parse_points

GEOMETRY_KEYS = {"points", "x", "rle", "vertices", "imageDataURL"}
ATTRIBUTE_KEYS = ("choices", "taxonomy", "text", "number", "rating")
SIZE_KEYS = ("original_width", "original_height")
MIN_METADATA_KEYS = {"id", "annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement"}


@dataclass
class _Result:
    """The merged results that share an id: a region with its labels and attributes, or an answer about the photo."""

    value: dict[str, Any] = field(default_factory=dict)
    attributes: dict[str, Any] = field(default_factory=dict)
    type_name: str = ""

    @property
    def is_region(self) -> bool:
        return bool(GEOMETRY_KEYS & self.value.keys()) or self.type_name.endswith("labels")

    @property
    def source_class(self) -> SourceClass:
        names = [name for key, names in self.value.items() if key.endswith("labels") for name in names]
        return SourceClass.create(" + ".join(map(str, names)), self.attributes)


def is_supported_document(document: Any) -> bool:
    if not (isinstance(document, list) and document and isinstance(document[0], dict)):
        return False
    is_full_export = {"data", "annotations"} <= document[0].keys()
    return is_full_export or any(isinstance(row, dict) and "annotation_id" in row for row in document)


def read_document(context: ParseContext, path: str, tasks: list[dict[str, Any]]) -> None:
    # JSON-MIN has one row per annotation, so a task can have several rows.
    annotations_by_task: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
    for task in tasks:
        with context.collect_errors(path):
            if "annotations" in task:
                annotations = [annotation for annotation in task["annotations"] if not annotation.get("was_cancelled")]
            else:
                annotations = [task] if task.get("annotation_id") else []
            if annotations:
                annotations_by_task[str(task.get("id")), _find_image_reference(task.get("data", task))] += annotations
    if not annotations_by_task:
        context.notices.append(Diagnostic(path, "no task has an annotation; predictions and drafts are not imported"))
    for (task_id, image_reference), annotations in annotations_by_task.items():
        with context.collect_errors(path):
            if len(annotations) > 1:
                message = f"task {task_id} has {len(annotations)} annotations; the newest was imported"
                context.notices.append(Diagnostic(path, message))
            newest = max(annotations, key=_get_recency)
            results = _parse_min_row(newest) if "annotation_id" in newest else _merge_results(newest["result"])
            context.records.append(_build_record(path, image_reference, results))


def _get_recency(annotation: dict[str, Any]) -> tuple[str, int]:
    return str(annotation.get("updated_at") or ""), annotation.get("annotation_id") or annotation.get("id") or 0


def _parse_image_url(value: object) -> str | None:
    if not isinstance(value, str):
        return None
    url = urlsplit(value)
    path = parse_qs(url.query).get("d", [unquote(url.path)])[0]  # Local storage serves /data/local-files/?d=PATH.
    return path if PurePosixPath(path).suffix.lower() in IMAGE_SUFFIXES else None


def _find_image_reference(data: dict[str, Any]) -> str:
    if image_reference := next(filter(None, map(_parse_image_url, data.values())), None):
        return image_reference
    raise InvalidFileError("a task names no photo")


def _merge_results(raw_results: list[dict[str, Any]]) -> list[_Result]:
    results: dict[object, _Result] = defaultdict(_Result)
    for index, raw_result in enumerate(raw_results):
        result = results[raw_result.get("id", index)]
        result.type_name = result.type_name or str(raw_result.get("type", ""))
        value = raw_result.get("value", {})
        result.value |= value | {key: raw_result[key] for key in SIZE_KEYS if key in raw_result}
        for key in ATTRIBUTE_KEYS:
            if key in value:
                # A taxonomy's answers are paths, of which the leaf is the class.
                answer = [path[-1] for path in value[key]] if key == "taxonomy" else value[key]
                result.attributes[raw_result.get("from_name", key)] = answer
    return list(results.values())


def _parse_min_row(row: dict[str, Any]) -> list[_Result]:
    """JSON-MIN mixes the task's data with answers keyed by control name, so the scalars form one candidate tag."""
    results = []
    answers: dict[str, list[object]] = {}
    for key, value in row.items():
        if key in MIN_METADATA_KEYS or _parse_image_url(value):
            continue
        for item in value if isinstance(value, list) else [value]:
            if not isinstance(item, dict) or (item.keys() == {"choices"}):
                answers.setdefault(key, []).extend(item["choices"] if isinstance(item, dict) else [item or ""])
            else:
                results.append(_Result(item, type_name=key))
    return [*results, _Result(attributes=answers, type_name="choices")]


def _build_record(path: str, image_reference: str, results: list[_Result]) -> LabelRecord:
    regions = [result for result in results if result.is_region]
    tags = []
    unread = []
    for result in results:
        if result.is_region:
            continue
        if result.type_name not in ("choices", "taxonomy") and "choices" not in result.value:
            unread.append(f'a result of the type "{result.type_name}"')
        elif result.value:
            tags += [SourceClass(str(name)) for names in result.attributes.values() for name in names]
        elif result.source_class.attributes:
            tags.append(result.source_class)
    return LabelRecord(
        path,
        image_reference,
        read_classes=frozenset(region.source_class for region in regions).copy,
        read_shapes=partial(_parse_shapes, regions),
        tags=tags,
        unread=unread,
        declared_size=_get_size(regions[0].value) if regions else None,
    )


def _get_size(value: dict[str, Any]) -> tuple[int, int]:
    return int(value["original_width"]), int(value["original_height"])


def _parse_shapes(regions: list[_Result]) -> list[Shape]:
    return [Shape(region.source_class, _parse_parts(region), is_box="height" in region.value) for region in regions]


def _parse_parts(region: _Result) -> list[Polygon]:
    value = region.value
    pixels_per_percent = np.array(_get_size(value)) / 100

    def parse_pair(x_key: str, y_key: str) -> np.ndarray:
        return parse_points([value[x_key], value[y_key]])[0] * pixels_per_percent

    if "points" in value:
        return [create_polygon(parse_points(value["points"]) * pixels_per_percent)]
    if "rle" in value:
        return list(polygonize_mask(decode_brush_mask(value["rle"], *_get_size(value))).geoms)
    if "x" not in value:
        raise InvalidFileError(f'the result type "{region.type_name}" is not read; export the labels as COCO')
    origin = parse_pair("x", "y")
    angle = parse_points([value.get("rotation", 0), 0])[0, 0]
    if "radiusX" in value:
        return [rotate(scale(create_circle(origin), *parse_pair("radiusX", "radiusY")), angle)]
    if "height" in value:
        box = shapely.box(*origin, *(origin + parse_pair("width", "height")))
        return [rotate(box, angle, origin=tuple(origin)).envelope]
    return []  # A key point.
