"""LabelMe and X-AnyLabeling: one JSON file per photo."""

import base64
import math
from collections.abc import Iterable
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import shapely
from shapely import Polygon
from shapely.affinity import translate

from annotations.exceptions import InvalidFileError
from annotations.formats.file_index import FileIndex
from annotations.formats.image_io import open_image
from annotations.formats.parsing import ParseContext, encode_json, read_json
from annotations.formats.records import (
    Diagnostic,
    ExportItem,
    FileWriter,
    LabelRecord,
    Shape,
    SourceClass,
    group_shapes,
)
from annotations.geometry.keyhole import merge_holes_into_exterior
from annotations.geometry.masks import polygonize_mask
from annotations.geometry.regions import Region
from annotations.geometry.repair import create_circle, create_polygon, parse_points
from annotations.schemes import Scheme

BOX_FLAG = "box"  # A LabelMe rectangle is an area, unless it has this flag.
FORMAT_VERSION = "5.5.0"


def is_supported_document(document: Any) -> bool:
    return isinstance(document, dict) and "shapes" in document


def read_document(context: ParseContext, path: str, document: dict[str, Any]) -> None:
    width = document.get("imageWidth")
    height = document.get("imageHeight")
    has_image = document.get("imageData")
    context.records.append(
        LabelRecord(
            path,
            str(document.get("imagePath") or PurePosixPath(path).stem),
            read_classes=frozenset(map(_parse_class, document["shapes"])).copy,
            read_shapes=partial(_read_shapes, context.file_index, path),
            tags=[SourceClass(name) for name, is_set in (document.get("flags") or {}).items() if is_set],
            unread=["its description"] if document.get("description") else [],
            declared_size=(int(width), int(height)) if width and height else None,
            is_sidecar=True,
            read_embedded_image=partial(_read_embedded_image, context.file_index, path) if has_image else None,
        )
    )


def _read_embedded_image(file_index: FileIndex, path: str) -> bytes:
    return base64.b64decode(read_json(file_index, path)["imageData"])


def _parse_class(shape: dict[str, Any]) -> SourceClass:
    flags = {name: is_set for name, is_set in (shape.get("flags") or {}).items() if name != BOX_FLAG}
    attributes = {"description": shape.get("description"), **flags, **(shape.get("attributes") or {})}
    return SourceClass.create(shape["label"], attributes)


def _read_shapes(file_index: FileIndex, path: str) -> list[Shape]:
    return group_shapes(
        (
            Shape(_parse_class(shape), _parse_parts(shape), is_box=bool((shape.get("flags") or {}).get(BOX_FLAG))),
            shape.get("group_id"),
        )
        for shape in read_json(file_index, path)["shapes"]
    )


def _parse_parts(shape: dict[str, Any]) -> list[Polygon]:
    points = parse_points(shape["points"])
    match shape.get("shape_type") or "polygon":
        case "polygon" | "quadrilateral" | "rotation" | "oriented_rectangle":
            return [create_polygon(points)]
        case "rectangle":
            return [shapely.box(*points.min(axis=0), *points.max(axis=0))]
        case "circle":
            return [create_circle(points[0], math.dist(points[0], points[1]))]
        case "mask":
            with open_image(base64.b64decode(shape["mask"])) as mask:
                return list(translate(polygonize_mask(np.asarray(mask.convert("L"))), *points[0].astype(int)).geoms)
        case "line" | "linestrip" | "point" | "points":
            return []
        case shape_type:
            raise InvalidFileError(f'the shape type "{shape_type}" is not known')


def encode_document(item: ExportItem, scheme: Scheme) -> bytes:
    shapes = [
        {"label": scheme.label(region.label).name, "group_id": group_id, **shape}
        for group_id, region in enumerate(item.regions, 1)
        for shape in _serialize_parts(region)
    ]
    return encode_json(
        {
            "version": FORMAT_VERSION,
            "flags": {},
            "shapes": shapes,
            "imagePath": item.name,
            "imageData": None,
            "imageWidth": item.size[0],
            "imageHeight": item.size[1],
        }
    )


def _serialize_parts(region: Region) -> list[dict[str, Any]]:
    if region.is_box:
        corners = np.reshape(region.shape.bounds, (2, 2)).tolist()
        return [{"shape_type": "rectangle", "points": corners, "flags": {BOX_FLAG: True}}]
    return [
        {"shape_type": "polygon", "points": merge_holes_into_exterior(part).round(2).tolist(), "flags": {}}
        for part in region.shape.geoms
    ]


def write_dataset(items: Iterable[ExportItem], scheme: Scheme, write_file: FileWriter) -> list[Diagnostic]:
    for item in items:
        write_file(f"{item.split}/{item.name}", item.read_image())
        write_file(f"{item.split}/{item.stem}.json", encode_document(item, scheme))
    return []
