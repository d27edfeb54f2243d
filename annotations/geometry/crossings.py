"""Bounds the cost of repairing polygons, which grows with their number of self-intersections."""

from collections.abc import Iterable, Iterator

import numpy as np
import shapely
from shapely import Polygon

from annotations.exceptions import GussetError

MAX_CROSSINGS = 20_000  # Per photo.
MAX_EDGE_PAIRS = 5_000_000  # Per photo: pairs of edges whose bounding boxes intersect.
# Below this, GEOS's validity check is fast even in its quadratic worst case, and valid polygons need no count.
MAX_UNCOUNTED_VERTICES = 2_000
MAX_PAIRS_PER_QUERY = 200_000
MIN_EDGES_PER_QUERY = 64


class InvalidGeometryError(GussetError):
    code = "bad_geometry"


def get_edges(polygon: Polygon) -> np.ndarray:
    """Return the edges of all rings as an (n, 2, 2) array of start and end points."""
    points, ring_indices = shapely.get_coordinates(shapely.get_rings(polygon), return_index=True)
    return np.stack([points[:-1], points[1:]], axis=1)[ring_indices[:-1] == ring_indices[1:]]


def validate_crossing_count(polygons: Iterable[Polygon]) -> None:
    """Raise InvalidGeometryError as soon as `polygons` exceed MAX_CROSSINGS self-intersections in total."""
    crossing_count = 0
    pair_count = 0
    for polygon in polygons:
        if shapely.get_num_coordinates(polygon) <= MAX_UNCOUNTED_VERTICES and polygon.is_valid:
            continue
        edges = get_edges(polygon)
        for first_indices, second_indices in _iterate_candidate_pairs(edges):
            pair_count += len(first_indices)
            first, second = edges[first_indices], edges[second_indices]
            crossing_count += int((_is_straddling(first, second) & _is_straddling(second, first)).sum())
            if crossing_count > MAX_CROSSINGS:
                raise InvalidGeometryError(f"outlines cross themselves more than the limit of {MAX_CROSSINGS:,} times")
            if pair_count > MAX_EDGE_PAIRS:
                raise InvalidGeometryError(f"outlines exceed the limit of {MAX_EDGE_PAIRS:,} pairs of nearby edges")


def _iterate_candidate_pairs(edges: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield, in chunks, the index pairs of edges whose bounding boxes intersect."""
    lines = np.asarray(shapely.linestrings(edges))
    tree = shapely.STRtree(lines)
    chunk_size = max(MIN_EDGES_PER_QUERY, MAX_PAIRS_PER_QUERY // len(lines))
    for start in range(0, len(lines), chunk_size):
        first_indices, second_indices = tree.query(lines[start : start + chunk_size])
        first_indices += start
        is_unique = first_indices < second_indices
        yield first_indices[is_unique], second_indices[is_unique]


def _is_straddling(edges: np.ndarray, other_edges: np.ndarray) -> np.ndarray:
    """Return whether the ends of each of `other_edges` lie strictly on opposite sides of the matching edge's line."""
    direction = edges[:, 1:] - edges[:, :1]
    offsets = other_edges - edges[:, :1]
    cross_products = direction[..., 0] * offsets[..., 1] - direction[..., 1] * offsets[..., 0]
    return cross_products[:, 0] * cross_products[:, 1] < 0
