"""Keyhole polygons, for formats that cannot represent holes."""

import numpy as np
from shapely import Polygon
from shapely.geometry.polygon import orient

from annotations.geometry.regions import get_rings

EPSILON = 1e-6  # Pixels.


def merge_holes_into_exterior(polygon: Polygon) -> np.ndarray:
    """Return one (n, 2) ring that reaches each hole along a zero-width bridge inside the polygon."""
    ring, *holes = get_rings(orient(polygon))
    # Rightmost first, so that a bridge to the right meets only rings that are already merged.
    for hole in sorted(holes, key=lambda hole: -hole[:, 0].max()):
        hole = np.roll(hole, -hole[:, 0].argmax(), axis=0)
        x, y = hole[0]
        next_points = np.roll(ring, -1, axis=0)
        edge_indices = np.flatnonzero((ring[:, 1] <= y) & (y <= next_points[:, 1]) & (ring[:, 1] != next_points[:, 1]))
        start, end = ring[edge_indices], next_points[edge_indices]
        intersection_x = start[:, 0] + (y - start[:, 1]) * (end[:, 0] - start[:, 0]) / (end[:, 1] - start[:, 1])
        nearest_index = np.where(intersection_x >= x - EPSILON, intersection_x, np.inf).argmin()
        bridge_point = [[intersection_x[nearest_index], y]]
        insert_index = edge_indices[nearest_index] + 1
        ring = np.concatenate([ring[:insert_index], bridge_point, hole, hole[:1], bridge_point, ring[insert_index:]])
    return ring
