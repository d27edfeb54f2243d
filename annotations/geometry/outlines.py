"""Converts a model's label mask to simplified, editable polygons."""

import cv2
import numpy as np
import shapely

from annotations.geometry.masks import polygonize_labels
from annotations.geometry.regions import Region, Size
from annotations.geometry.repair import clip_to_image

MIN_COMPONENT_FRACTION = 0.0004  # Of the mask: 80 cells of 448 × 448.
MIN_SIMPLIFIED_AREA_RATIO = 0.25  # Of the minimum component area: simplification shrinks small polygons.
SIMPLIFY_TOLERANCE = 3.0  # Cells. The square root of the largest triangle that simplifying may cut off.


def remove_small_components(mask: np.ndarray, min_area: int) -> np.ndarray:
    """Give each component of an (h, w) mask with fewer than `min_area` cells the nearest larger component's label."""
    is_removed = np.zeros(mask.shape, bool)
    for label in np.flatnonzero(np.bincount(mask.ravel())):
        _, component_ids, stats, _ = cv2.connectedComponentsWithStats((mask == label).view(np.uint8), connectivity=4)
        is_small = stats[:, cv2.CC_STAT_AREA] < min_area
        is_small[0] = False
        is_removed |= is_small[component_ids]
    if not is_removed.any() or is_removed.all():
        return mask
    _, nearest = cv2.distanceTransformWithLabels(
        is_removed.view(np.uint8), cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return mask[~is_removed][nearest - 1]


def convert_mask_to_regions(mask: np.ndarray, size: Size) -> list[Region]:
    """Return one region per component of an (h, w) mask, in pixels of a photo of `size`. Neighbors share vertices."""
    min_area = round(MIN_COMPONENT_FRACTION * mask.size)
    # Two passes: removing a component can disconnect a small part of its neighbor.
    polygons, labels = polygonize_labels(remove_small_components(remove_small_components(mask, min_area), min_area))
    polygons = shapely.coverage_simplify(polygons, SIMPLIFY_TOLERANCE, simplify_boundary=False)
    scale = np.array(size) / mask.shape[::-1]
    regions = [
        Region(int(label), clip_to_image(shapely.transform(polygon, lambda points: points * scale), size))
        for polygon, label in zip(polygons, labels, strict=True)
        if label and polygon.area >= min_area * MIN_SIMPLIFIED_AREA_RATIO
    ]
    return [region for region in regions if not region.shape.is_empty]
