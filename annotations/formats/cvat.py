"""CVAT for images: one XML file for many photos. Read only."""

from functools import partial
from pathlib import PurePosixPath
from xml.etree.ElementTree import Element

import numpy as np
from shapely import Polygon
from shapely.affinity import rotate, scale, translate

from annotations.exceptions import InvalidFileError
from annotations.formats.directories import parse_split_name
from annotations.formats.parsing import ParseContext
from annotations.formats.records import LabelRecord, Shape, SourceClass, group_shapes
from annotations.formats.rle import decode_rle
from annotations.geometry.masks import polygonize_mask
from annotations.geometry.repair import create_circle, create_polygon, create_rotated_box, parse_points


def is_supported_document(root: Element) -> bool:
    return root.tag == "annotations"


def read_document(context: ParseContext, path: str, root: Element) -> None:
    for image in root.findall("image"):
        with context.collect_errors(path):
            elements = [element for element in image if element.tag != "tag"]
            elements.sort(key=lambda element: int(element.get("z_order", 0)))
            context.records.append(
                LabelRecord(
                    path,
                    image.attrib["name"],
                    read_classes=frozenset(map(_parse_class, elements)).copy,
                    read_shapes=partial(_parse_shapes, elements),
                    tags=[_parse_class(tag) for tag in image.findall("tag")],
                    declared_size=(int(image.attrib["width"]), int(image.attrib["height"])) if elements else None,
                    split=parse_split_name(PurePosixPath(path).stem, image.get("subset", "")),
                )
            )


def _parse_class(element: Element) -> SourceClass:
    attributes = {attribute.attrib["name"]: attribute.text for attribute in element.findall("attribute")}
    return SourceClass.create(element.attrib["label"], attributes)


def _parse_shapes(elements: list[Element]) -> list[Shape]:
    return group_shapes(
        (
            Shape(_parse_class(element), _parse_parts(element), is_box=element.tag == "box"),
            int(element.get("group_id", 0)) or None,
        )
        for element in elements
    )


def _parse_parts(element: Element) -> list[Polygon]:
    def parse_attributes(*names: str) -> np.ndarray:
        return parse_points([element.attrib[name] for name in names])

    angle = parse_points([element.get("rotation", 0), 0])[0, 0]
    match element.tag:
        case "polygon":
            return [create_polygon([pair.split(",") for pair in element.attrib["points"].strip(" ;").split(";")])]
        case "box":
            return [create_rotated_box(parse_attributes("xtl", "ytl", "xbr", "ybr"), angle)]
        case "ellipse":
            center, radii = parse_attributes("cx", "cy", "rx", "ry")
            return [rotate(scale(create_circle(center), *radii), angle)]
        case "mask":
            left, top, width, height = parse_attributes("left", "top", "width", "height").astype(int).ravel().tolist()
            run_lengths = [int(length) for length in element.attrib["rle"].split(",")]
            return list(translate(polygonize_mask(decode_rle(run_lengths, height, width)), left, top).geoms)
        case "polyline" | "points" | "skeleton" | "cuboid":
            return []
        case shape_type:
            raise InvalidFileError(f'the shape type "{shape_type}" is not known')
