"""The format-independent types that readers produce and writers consume."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, Literal, NamedTuple, TypedDict

from shapely import Polygon

from annotations.geometry.regions import Region, Size

SPLITS = ("train", "val", "test")
MANIFEST_NAME = "gusset-manifest.json"
# Attributes that tools add to every shape, and that say nothing about its class.
BOOKKEEPING_ATTRIBUTES = {"occluded", "rotation", "track_id", "keyframe", "is_crowd", "truncated", "difficult"}
UNSET_ATTRIBUTE_VALUES = {"", "false", "__undefined__"}

FileWriter = Callable[[str, bytes | Iterable[bytes]], None]  # Writes one file of an export, whole or in chunks.


class DiagnosticJson(TypedDict):
    file: str
    message: str
    level: str


@dataclass(frozen=True)
class Diagnostic:
    """A message about one file. An error means that some of its content was not imported or exported."""

    file: str
    message: str
    level: Literal["error", "note"] = "note"

    def to_json(self) -> DiagnosticJson:
        return {"file": self.file, "message": self.message, "level": self.level}


class SourceClass(NamedTuple):
    """The class of a shape or tag as a label file states it. The grade may be in the name or in an attribute."""

    name: str
    attributes: tuple[tuple[str, str], ...] = ()

    @classmethod
    def create(cls, name: object, attributes: Mapping[str, Any] | None = None) -> SourceClass:
        """Keep the attributes that are set. A checked checkbox has its own name as its value."""
        pairs = []
        for key, value in (attributes or {}).items():
            if isinstance(value, dict):
                value = [option for option, is_checked in value.items() if is_checked]
            text = " + ".join(map(str, value)) if isinstance(value, list) else str("" if value is None else value)
            if key not in BOOKKEEPING_ATTRIBUTES and text.strip().lower() not in UNSET_ATTRIBUTE_VALUES:
                pairs.append((key, key if text.lower() == "true" else text.strip()))
        return cls(str(name), tuple(sorted(pairs)))

    def __str__(self) -> str:
        attributes = ", ".join(key if key == value else f"{key}: {value}" for key, value in self.attributes)
        return f"{self.name} [{attributes}]" if self.name and attributes else self.name or attributes or "no label"

    @property
    def is_background(self) -> bool:
        return self.name.strip("_ ").lower() == "background"


@dataclass(frozen=True)
class Shape:
    """A shape as drawn, which may be invalid. It has no parts if it is a line or a point."""

    source_class: SourceClass
    parts: Sequence[Polygon]
    is_box: bool = False


@dataclass
class LabelRecord:
    """What one label file states about one photo. Shapes are read on demand, so that memory use stays constant."""

    file: str
    image_reference: str  # The photo's path, name or stem, as the label file gives it.
    read_classes: Callable[[], Collection[SourceClass]] = tuple
    read_shapes: Callable[[], Sequence[Shape]] = tuple
    tags: Sequence[SourceClass] = ()
    unread: Sequence[str] = ()  # Descriptions of content that the reader does not import.
    declared_size: Size | None = None
    coordinates: Literal["pixels", "normalized", "label-studio-coco"] = "pixels"
    split: str | None = None
    is_sidecar: bool = False  # The label file is named after its photo.
    is_mask: bool = False
    read_embedded_image: Callable[[], bytes] | None = None


@dataclass(frozen=True)
class ExportItem:
    """One photo of an export."""

    name: str
    size: Size
    split: str
    regions: Sequence[Region]
    tag: int | None
    read_image: Callable[[], bytes]

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @property
    def has_boxes(self) -> bool:
        return any(region.is_box for region in self.regions)


def group_shapes(shapes_with_group_ids: Iterable[tuple[Shape, Hashable]]) -> list[Shape]:
    """Merge the shapes that share a class and a group id other than None into one multipart shape."""
    parts_by_key: dict[tuple[SourceClass, bool, Hashable], list[Polygon]] = {}
    for index, (shape, group_id) in enumerate(shapes_with_group_ids):
        group_key = ("ungrouped", index) if group_id is None or shape.is_box else group_id
        parts_by_key.setdefault((shape.source_class, shape.is_box, group_key), []).extend(shape.parts)
    return [Shape(source_class, parts, is_box) for (source_class, is_box, _), parts in parts_by_key.items()]
