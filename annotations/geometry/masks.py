"""Conversion between regions and label masks. A pixel belongs to the region that contains its center."""

from collections.abc import Iterable

import numpy as np
import shapely
from shapely import MultiPolygon, Polygon

from annotations.geometry.crossings import get_edges
from annotations.geometry.regions import Region, Size


def rasterize_regions(regions: Iterable[Region], size: Size, grid: Size | None = None) -> np.ndarray:
    """Return a (height, width) uint8 mask of label ids. Boxes are not drawn.

    Args:
        regions: Regions in pixels of the photo.
        size: The photo's width and height in pixels.
        grid: The mask's width and height, if it is to be stretched over the photo. Defaults to `size`.
    """
    width, height = grid or size
    scale = np.array([width / size[0], height / size[1]])
    mask = np.zeros((height, width), np.uint8)
    for region in sorted(regions, key=lambda region: region.label):
        if not region.is_box:
            for part in region.shape.geoms:
                _fill_polygon(mask, part, scale, region.label)
    return mask


def _fill_polygon(mask: np.ndarray, polygon: Polygon, scale: np.ndarray, label: int) -> None:
    # Pillow and OpenCV also paint the outline, which makes small regions grow on each round trip.
    start, end = (get_edges(polygon) * scale - 0.5).swapaxes(0, 1)
    height, width = mask.shape
    top = np.ceil(np.minimum(start[:, 1], end[:, 1])).clip(0, height).astype(int)
    row_counts = np.ceil(np.maximum(start[:, 1], end[:, 1])).clip(0, height).astype(int) - top
    edge_indices = np.repeat(np.arange(len(start)), row_counts)
    if not len(edge_indices):
        return
    rows = top[edge_indices] + np.arange(len(edge_indices)) - np.repeat(row_counts.cumsum() - row_counts, row_counts)
    (x0, y0), (x1, y1) = start[edge_indices].T, end[edge_indices].T
    columns = np.ceil(x0 + (rows - y0) * (x1 - x0) / (y1 - y0)).clip(0, width).astype(int)
    first_row = rows.min()
    first_column = columns.min()
    crossings = np.zeros((rows.max() - first_row + 1, columns.max() - first_column + 1), np.uint8)
    np.bitwise_xor.at(crossings, (rows - first_row, columns - first_column), 1)
    inside = np.bitwise_xor.accumulate(crossings, axis=1)[:, :-1].view(bool)
    mask[first_row : first_row + inside.shape[0], first_column : first_column + inside.shape[1]][inside] = label


def polygonize_labels(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return one polygon for each connected component of an (h, w) mask, background included, and their values."""
    padded = np.pad(mask.astype(np.int16), 1, constant_values=-1)
    borders = np.concatenate([_find_horizontal_borders(padded), _find_horizontal_borders(padded.T)[..., ::-1]])
    polygons = shapely.get_parts(shapely.polygonize(shapely.linestrings(borders)))  # type: ignore[arg-type]
    x, y = shapely.get_coordinates(shapely.point_on_surface(polygons)).astype(int).T
    return polygons, mask[y, x]


def _find_horizontal_borders(padded: np.ndarray) -> np.ndarray:
    """Return (n, 2, 2) horizontal segments between unequal values, split wherever either value changes."""
    above, below = padded[:-1], padded[1:]
    is_border = above != below
    is_value_change = (above[:, 1:] != above[:, :-1]) | (below[:, 1:] != below[:, :-1])
    y, left = np.nonzero(is_value_change & is_border[:, 1:])
    right = np.nonzero(is_value_change & is_border[:, :-1])[1]
    return np.stack([left, y, right, y], axis=1).reshape(-1, 2, 2).astype(float)


def polygonize_mask(mask: np.ndarray) -> MultiPolygon:
    """Return the exact outline, in pixels, of the nonzero cells of an (h, w) mask."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    if not len(rows):
        return MultiPolygon()
    polygons, values = polygonize_labels(mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1] > 0)
    offset = np.array([columns[0], rows[0]])
    return shapely.transform(MultiPolygon(list(polygons[values])), lambda points: points + offset)
