"""VGG Image Annotator 1 and 2: an exported JSON file or a project file. Read only."""

import math
from functools import partial
from typing import Any

import numpy as np
import shapely
from shapely import Polygon
from shapely.affinity import rotate, scale

from annotations.exceptions import InvalidFileError
from annotations.formats.parsing import ParseContext
from annotations.formats.records import LabelRecord, Shape, SourceClass
from annotations.geometry.repair import create_circle, create_polygon, parse_points

PROJECT_IMAGES_KEY = "_via_img_metadata"


def is_supported_document(document: Any) -> bool:
    if not isinstance(document, dict):
        return False
    first_value = next(iter(document.values()), None)
    has_images = isinstance(first_value, dict) and {"filename", "regions"} <= first_value.keys()
    return has_images or PROJECT_IMAGES_KEY in document


def read_document(context: ParseContext, path: str, document: dict[str, Any]) -> None:
    for image in document.get(PROJECT_IMAGES_KEY, document).values():
        with context.collect_errors(path):
            regions = image["regions"]
            regions = list(regions.values() if isinstance(regions, dict) else regions)  # An object in VIA 1.
            tag = SourceClass.create("", image.get("file_attributes"))
            context.records.append(
                LabelRecord(
                    path,
                    str(image["filename"]),
                    read_classes=frozenset(map(_parse_class, regions)).copy,
                    read_shapes=partial(_parse_shapes, regions),
                    tags=[tag] if tag.attributes else [],
                )
            )


def _parse_class(region: dict[str, Any]) -> SourceClass:
    return SourceClass.create("", region.get("region_attributes"))


def _parse_shapes(regions: list[dict[str, Any]]) -> list[Shape]:
    return [
        Shape(_parse_class(region), _parse_parts(geometry), is_box=geometry["name"] == "rect")
        for region in regions
        for geometry in [region["shape_attributes"]]
    ]


def _parse_parts(geometry: dict[str, Any]) -> list[Polygon]:
    def parse_pair(x_key: str, y_key: str) -> np.ndarray:
        return parse_points([geometry[x_key], geometry[y_key]])[0]

    match geometry["name"]:
        case "polygon":
            return [create_polygon(list(zip(geometry["all_points_x"], geometry["all_points_y"], strict=True)))]
        case "rect":
            return [shapely.box(*parse_pair("x", "y"), *(parse_pair("x", "y") + parse_pair("width", "height")))]
        case "circle":
            return [create_circle(parse_pair("cx", "cy"), parse_pair("r", "r")[0])]
        case "ellipse":
            ellipse = scale(create_circle(parse_pair("cx", "cy")), *parse_pair("rx", "ry"))
            return [rotate(ellipse, math.degrees(geometry.get("theta", 0)))]
        case "point" | "polyline":
            return []
        case shape_type:
            raise InvalidFileError(f'the shape type "{shape_type}" is not known')
