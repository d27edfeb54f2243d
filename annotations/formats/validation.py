"""Import stage 5: converts a matched record to valid regions or a tag. Nothing unread ever counts as clean."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import shapely

from annotations.exceptions import InvalidFileError
from annotations.formats.class_mapping import ClassMapper
from annotations.formats.image_io import PhotoMetadata
from annotations.formats.limits import MAX_REGIONS
from annotations.formats.records import LabelRecord, Shape
from annotations.geometry.crossings import validate_crossing_count
from annotations.geometry.orientation import apply_orientation, get_oriented_size
from annotations.geometry.regions import Region, resolve_overlaps, subtract_area
from annotations.geometry.repair import clip_to_image, repair_polygons
from annotations.schemes import NO_LABEL, Scheme

KEYHOLE_AREA_TOLERANCE = 1e-3  # Relative.


@dataclass
class ValidatedLabels:
    regions: list[Region] | None = None
    tag: int | None = None
    repaired_count: int = 0
    is_orientation_assumed: bool = False
    notes: list[str] = field(default_factory=list)


def is_size_consistent(record: LabelRecord, metadata: PhotoMetadata) -> bool:
    """Return whether the record's declared size, if any, is that of the upright or the stored pixels."""
    return record.declared_size in (None, metadata.size, get_oriented_size(metadata.size, metadata.orientation))


def validate_tag(record: LabelRecord, mapper: ClassMapper) -> ValidatedLabels:
    """Return the record's tag, if it has one. Raise InvalidFileError if it has several, or only other content."""
    tags_by_label_id = {label_id: tag for tag in record.tags if (label_id := mapper.get_label_id(tag))}
    if len(tags_by_label_id) > 1:
        names = ", ".join(sorted(map(str, tags_by_label_id.values())))
        raise InvalidFileError(f"it has the tags {names}, and a photo takes one")
    unread = [*record.unread, *(["regions (this project takes one tag per photo)"] if record.read_classes() else [])]
    return ValidatedLabels(tag=next(iter(tags_by_label_id), None), notes=_report_unread(unread, bool(tags_by_label_id)))


def validate_regions(
    record: LabelRecord, metadata: PhotoMetadata, mapper: ClassMapper, scheme: Scheme
) -> ValidatedLabels:
    """Return the record's regions in pixels of the upright photo. An empty list means that the photo is clean."""
    size = metadata.size
    drawn_size = record.declared_size or size
    if not is_size_consistent(record, metadata):
        raise InvalidFileError(
            f"its labels were drawn on {drawn_size[0]} × {drawn_size[1]} pixels, but the photo is {size[0]} × {size[1]}"
        )
    # LabelMe and CVAT have no holes, so annotators draw "background" over earlier shapes.
    shapes = [
        shape
        for shape in record.read_shapes()
        if mapper.get_label_id(shape.source_class) or (shape.source_class.is_background and not record.is_mask)
    ]
    if len(shapes) > MAX_REGIONS:
        raise InvalidFileError(f"{len(shapes):,} regions exceed the limit of {MAX_REGIONS:,} per photo")
    parts_by_shape = [_scale_to_pixels(shape, record, metadata) for shape in shapes]
    validate_crossing_count(part for parts in parts_by_shape for part in parts)
    is_on_stored_pixels = drawn_size != size and record.coordinates == "pixels"

    labels = ValidatedLabels()
    regions: list[Region] = []
    empty_count = 0
    for shape, parts in zip(shapes, parts_by_shape, strict=True):
        geometry, is_repaired = repair_polygons(parts, drawn_size if is_on_stored_pixels else size)
        if is_on_stored_pixels:
            geometry = clip_to_image(apply_orientation(geometry, drawn_size, metadata.orientation), size)
        if (label_id := mapper.get_label_id(shape.source_class)) == NO_LABEL:
            regions = subtract_area(regions, geometry)
        elif geometry.is_empty:
            empty_count += 1
        else:
            labels.repaired_count += is_repaired and not _is_keyhole(parts, geometry)
            regions.append(Region(label_id, geometry, shape.is_box))

    unread = list(record.unread)
    unread += [
        f'the tag "{tag}" (this project takes regions)' for tag in record.tags if scheme.match(str(tag)) != NO_LABEL
    ]
    if empty_count:
        unread.append(f"{empty_count:,} of its shapes with no area in the photo (lines, points, or outside the frame)")
    labels.notes = _report_unread(unread, bool(regions))
    labels.regions = resolve_overlaps(regions)
    is_size_ambiguous = record.declared_size is None or get_oriented_size(size, metadata.orientation) == size
    labels.is_orientation_assumed = bool(shapes) and metadata.orientation != 1 and is_size_ambiguous
    return labels


def _report_unread(descriptions: Sequence[str], has_labels: bool) -> list[str]:
    """Return a note on unread content, or raise InvalidFileError if it is all that the record has."""
    if not descriptions:
        return []
    message = f"not imported: {', '.join(descriptions)}"
    if not has_labels:
        raise InvalidFileError(message)
    return [message]


def _scale_to_pixels(shape: Shape, record: LabelRecord, metadata: PhotoMetadata) -> Sequence[shapely.Polygon]:
    if record.coordinates == "normalized":
        scale = np.array(metadata.size)
    elif record.coordinates == "label-studio-coco" and record.declared_size and not shape.is_box:
        # Label Studio multiplies a polygon's upright percentages by the declared size, even if that is unrotated.
        scale = np.divide(metadata.size, record.declared_size)
    else:
        return shape.parts
    return [shapely.transform(part, lambda points: points * scale) for part in shape.parts]


def _is_keyhole(parts: Sequence[shapely.Polygon], geometry: shapely.MultiPolygon) -> bool:
    """A ring that reaches its holes along zero-width bridges is invalid, but does not count as repaired."""
    has_holes = any(part.interiors for part in geometry.geoms)
    return has_holes and abs(sum(part.area for part in parts) - geometry.area) < KEYHOLE_AREA_TOLERANCE * geometry.area
