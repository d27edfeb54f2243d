"""`Region`, the type that every model and file format converts to and from, and operations on lists of regions."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely
from shapely import MultiPolygon, Polygon
from shapely.geometry.base import BaseGeometry, BaseMultipartGeometry

PRECISION = 0.01  # Pixels. Stored coordinates lie on this grid.
Size = tuple[int, int]  # Width, height.


@dataclass(frozen=True)
class Region:
    label: int
    shape: MultiPolygon
    is_box: bool = False
    score: float | None = None

    def to_json(self) -> dict[str, Any]:
        data: dict[str, Any] = {
            "label": self.label,
            "polygons": [[ring.round(2).tolist() for ring in get_rings(part)] for part in self.shape.geoms],
        }
        if self.is_box:
            data["box"] = True
        if self.score is not None:
            data["score"] = round(self.score, 3)
        return data

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Region":
        """Parse a stored region, which is valid. Other input must go through `repair_polygons`."""
        shape = MultiPolygon([Polygon(rings[0], rings[1:]) for rings in data["polygons"]])
        return cls(data["label"], shape, data.get("box", False), data.get("score"))


def deserialize_regions(documents: Iterable[Mapping[str, Any]]) -> list[Region]:
    return [Region.from_json(document) for document in documents]


def serialize_regions(regions: Iterable[Region]) -> list[dict[str, Any]]:
    return [region.to_json() for region in regions]


def get_rings(polygon: Polygon) -> list[np.ndarray]:
    """Return the exterior ring and then the holes, as (n, 2) arrays without the closing point."""
    rings = shapely.get_rings(polygon) if shapely.get_num_interior_rings(polygon) else [polygon]
    return [shapely.get_coordinates(ring)[:-1] for ring in rings]


def flatten_geometry(geometry: BaseGeometry) -> list[BaseGeometry]:
    """Return the non-collection geometries in `geometry`, at any depth."""
    if not isinstance(geometry, BaseMultipartGeometry):
        return [geometry]
    return [part for member in shapely.get_parts(geometry) for part in flatten_geometry(member)]


def extract_polygons(geometry: BaseGeometry) -> MultiPolygon:
    """Return the polygons in `geometry`, without the lines, points and slivers that set operations produce."""
    polygons = [
        part for part in flatten_geometry(geometry) if isinstance(part, Polygon) and part.area > PRECISION * part.length
    ]
    return shapely.multipolygons(polygons) if polygons else MultiPolygon()


def resolve_overlaps(regions: Sequence[Region]) -> list[Region]:
    """Assign each overlap to the higher label, or to the earlier region of one label. Boxes are unchanged."""
    indices_by_rank = sorted(
        (index for index, region in enumerate(regions) if not region.is_box), key=lambda index: -regions[index].label
    )
    shapes = np.array([regions[index].shape for index in indices_by_rank], dtype=object)
    higher_ranks: dict[int, list[int]] = defaultdict(list)
    for rank, other_rank in shapely.STRtree(shapes).query(shapes).T.tolist():
        if other_rank < rank:
            higher_ranks[rank].append(other_rank)
    resolved = list(regions)
    for rank, other_ranks in higher_ranks.items():
        shape = shapes[rank]
        neighbors = shapes[other_ranks][shapely.intersects(shape, shapes[other_ranks])]
        # Regions that only touch are unchanged, so that resolving is idempotent.
        overlapping = [other for other in neighbors if not extract_polygons(shape.intersection(other)).is_empty]
        if overlapping:
            index = indices_by_rank[rank]
            resolved[index] = _subtract_from_region(regions[index], shapely.union_all(overlapping))
    return [region for region in resolved if not region.shape.is_empty]


def subtract_area(regions: Sequence[Region], area: MultiPolygon) -> list[Region]:
    """Remove `area` from every region but boxes, and drop the regions that become empty."""
    remainders = (region if region.is_box else _subtract_from_region(region, area) for region in regions)
    return [region for region in remainders if not region.shape.is_empty]


def _subtract_from_region(region: Region, area: BaseGeometry) -> Region:
    return replace(region, shape=extract_polygons(shapely.difference(region.shape, area, grid_size=PRECISION)))


def compute_area_fractions(regions: Iterable[Region], size: Size) -> dict[int, float]:
    """Return the fraction of a photo of `size` pixels that each label covers. Boxes cover nothing."""
    fractions: dict[int, float] = {}
    for region in regions:
        if not region.is_box:
            fractions[region.label] = fractions.get(region.label, 0) + region.shape.area / (size[0] * size[1])
    return fractions


def union_regions(regions: Sequence[Region], label: int | None = None) -> BaseGeometry:
    """Return the union of the regions with `label`, or of all regions."""
    return shapely.union_all([region.shape for region in regions if label in (None, region.label)])


def has_same_regions(first: Sequence[Region], second: Sequence[Region]) -> bool:
    """Return whether both cover the same pixels with the same labels, in any order of regions and vertices."""
    return all(
        extract_polygons(union_regions(first, label).symmetric_difference(union_regions(second, label))).is_empty
        for label in {region.label for region in (*first, *second)}
    )


def compute_disagreement(first: Sequence[Region], second: Sequence[Region]) -> float:
    """Return the fraction of the area labeled by either on which their labels differ."""
    union_area = union_regions([*first, *second]).area
    agreed_area = sum(
        union_regions(first, label).intersection(union_regions(second, label)).area
        for label in {region.label for region in first}
    )
    return 1 - agreed_area / union_area if union_area else 0.0
