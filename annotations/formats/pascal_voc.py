"""Pascal VOC: one XML file of boxes per photo, with the extensions of Roboflow, CVAT and roLabelImg. Read only."""

import math
from functools import partial
from pathlib import PurePosixPath
from xml.etree.ElementTree import Element

import numpy as np

from annotations.exceptions import InvalidFileError
from annotations.formats.parsing import ParseContext
from annotations.formats.records import LabelRecord, Shape, SourceClass
from annotations.geometry.repair import create_polygon, create_rotated_box, parse_points


def is_supported_document(root: Element) -> bool:
    return root.tag == "annotation"


def read_document(context: ParseContext, path: str, root: Element) -> None:
    objects = root.findall("object")
    width, height = (int(float(root.findtext(f"size/{name}") or 0)) for name in ("width", "height"))
    # CVAT writes an XML file with no objects beside each mask. It does not mean that the photo is clean.
    is_segmented = root.findtext("segmented", "").strip() == "1"
    context.records.append(
        LabelRecord(
            path,
            (root.findtext("filename") or PurePosixPath(path).stem).strip(),
            read_classes=frozenset(map(_parse_class, objects)).copy,
            read_shapes=partial(_parse_shapes, objects),
            unread=["its segmentation mask, which is missing"] if is_segmented and not objects else [],
            declared_size=(width, height) if width and height else None,
            is_sidecar=True,
        )
    )


def _parse_attributes(element: Element) -> dict[str, str]:
    attributes = element.findall("attributes/attribute")
    return {attribute.findtext("name", ""): attribute.findtext("value", "") for attribute in attributes}


def _parse_class(element: Element) -> SourceClass:
    return SourceClass.create(element.findtext("name", "").strip(), _parse_attributes(element))


def _parse_shapes(objects: list[Element]) -> list[Shape]:
    return [_parse_shape(element) for element in objects]


def _parse_shape(element: Element) -> Shape:
    def parse_children(parent: Element, *names: str) -> np.ndarray:
        return parse_points([parent.findtext(name, "") for name in names])

    if (polygon := element.find("polygon")) is not None:
        return Shape(_parse_class(element), [create_polygon([child.text for child in polygon])])
    if (rotated_box := element.find("robndbox")) is not None:
        center, extent = parse_children(rotated_box, "cx", "cy", "w", "h")
        corners = np.array([center - extent / 2, center + extent / 2])
        angle = math.degrees(float(rotated_box.findtext("angle", "0")))
    elif (box := element.find("bndbox")) is not None:
        corners = parse_children(box, "xmin", "ymin", "xmax", "ymax")
        angle = float(_parse_attributes(element).get("rotation") or 0)
    else:
        raise InvalidFileError("an object has neither a box nor a polygon")
    return Shape(_parse_class(element), [create_rotated_box(corners, angle)], is_box=True)
