"""Converts points drawn by people or other tools into valid shapes inside the photo."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import shapely
from shapely import MultiPolygon, Polygon
from shapely.affinity import rotate
from shapely.geometry.base import BaseGeometry

from annotations.geometry.crossings import InvalidGeometryError, validate_crossing_count
from annotations.geometry.regions import PRECISION, Size, extract_polygons

MIN_RING_VERTICES = 3
MAX_RING_VERTICES = 200_000
MAX_COORDINATE = 1e7
BOUNDS_TOLERANCE = 1  # Pixels by which a polygon may exceed the photo without counting as repaired.


def parse_points(values: Any) -> np.ndarray:
    """Return an (n, 2) array from a list of pairs, or from a flat x, y, x, y list."""
    try:
        points = np.asarray(values, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise InvalidGeometryError("the points are not pairs of numbers") from None
    if not ((points.ndim == 1 and points.size % 2 == 0) or (points.ndim == 2 and points.shape[1] == 2)):
        raise InvalidGeometryError("the points are not pairs of numbers")
    if points.size > 2 * MAX_RING_VERTICES:
        raise InvalidGeometryError(f"an outline exceeds the limit of {MAX_RING_VERTICES:,} vertices")
    if not (np.abs(points) <= MAX_COORDINATE).all():
        raise InvalidGeometryError("a coordinate is missing or impossibly large")
    return points.reshape(-1, 2)


def create_polygon(values: Any) -> Polygon:
    """Return the polygon as drawn, valid or not. It is empty for a line or a point."""
    points = parse_points(values)
    return Polygon(points) if len(points) >= MIN_RING_VERTICES else Polygon()


def parse_polygon(rings: Sequence[Any]) -> Polygon:
    """Return the polygon, valid or not, for an exterior ring followed by its holes."""
    points = [parse_points(ring) for ring in rings]
    if not points or min(map(len, points)) < MIN_RING_VERTICES:
        raise InvalidGeometryError("an outline has fewer than three points")
    return Polygon(points[0], points[1:])


def create_circle(center: Any, radius: float = 1) -> Polygon:
    return Polygon(shapely.get_coordinates(shapely.Point(center).buffer(radius)))


def create_rotated_box(corners: np.ndarray, angle: float) -> Polygon:
    """Return the axis-aligned bounds of the box with (2, 2) opposite `corners`, rotated by `angle` degrees."""
    angle = parse_points([angle, 0])[0, 0]
    return shapely.box(*rotate(shapely.box(*corners.ravel()), angle).bounds)


def make_valid_even_odd(polygon: Polygon) -> BaseGeometry:
    """Return the area that a drawing tool fills: the points that the rings enclose an odd number of times.

    The rings are noded once and each face is classified once. `shapely.make_valid` instead runs an overlay for each
    level of nesting.
    """
    noded_edges = shapely.union_all(polygon.boundary, grid_size=PRECISION)
    faces = shapely.get_parts(shapely.polygonize(shapely.get_parts(noded_edges)))
    if not len(faces):
        return MultiPolygon()
    shapely.prepare(polygon)  # The prepared point locator counts ray crossings over all rings.
    is_filled = shapely.intersects_xy(polygon, *_find_interior_points(faces).T)
    return shapely.coverage_union_all(faces[is_filled])


def _find_interior_points(faces: np.ndarray) -> np.ndarray:
    """Return an (n, 2) array with a point in each face, farther from its boundary than snapping moves an edge."""
    points = shapely.point_on_surface(faces)
    is_sliver = shapely.area(faces) <= PRECISION * shapely.length(faces)
    is_marginal = ~is_sliver & (shapely.distance(points, shapely.boundary(faces)) < PRECISION)
    points[is_marginal] = shapely.get_point(shapely.maximum_inscribed_circle(faces[is_marginal]), 0)
    return shapely.get_coordinates(points)


def clip_to_image(geometry: BaseGeometry, size: Size) -> MultiPolygon:
    """Return the part of a valid `geometry` inside an image of `size` pixels, snapped to PRECISION and normalized."""
    clipped = shapely.intersection(geometry, _get_image_bounds(*size), grid_size=PRECISION)
    return shapely.normalize(extract_polygons(clipped))


@lru_cache(maxsize=16)
def _get_image_bounds(width: int, height: int) -> Polygon:
    return shapely.box(0, 0, width, height)


def repair_polygons(parts: Sequence[Polygon], size: Size) -> tuple[MultiPolygon, bool]:
    """Merge drawn polygons into one valid shape.

    Args:
        parts: Polygons in pixels, valid or not.
        size: The photo's width and height in pixels.

    Returns:
        The shape, and whether any part was invalid or extended outside the photo.

    Raises:
        InvalidGeometryError: The parts exceed the limit on self-intersections.
    """
    validate_crossing_count(parts)
    areas = []
    is_repaired = False
    for part in parts:
        if part.is_empty:
            continue
        is_valid = part.is_valid
        left, top, right, bottom = part.bounds
        is_repaired |= not is_valid or max(-left, -top, right - size[0], bottom - size[1]) > BOUNDS_TOLERANCE
        areas.append(part if is_valid else make_valid_even_odd(part))
    return clip_to_image(areas[0] if len(areas) == 1 else shapely.union_all(areas), size), is_repaired
