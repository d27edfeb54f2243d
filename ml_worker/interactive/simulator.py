"""The simulated annotator of the click benchmarks."""

from typing import Any

import cv2
import numpy as np

MAX_CLICKS = 40
TARGET_IOU = 0.75
REPORTED_CLICK_COUNTS = (1, 3, 5, 10, 20, 40)


def choose_next_click(target: np.ndarray, labels: np.ndarray) -> tuple[int, int, int] | None:
    """Return the row, column and true label of the pixel deepest inside any error, or None if the masks are equal."""
    max_depth = 0.0
    click = None
    is_error = target != labels
    for label in np.flatnonzero(np.bincount(target[is_error])):
        error_mask = np.pad(is_error & (target == label), 1).view(np.uint8)
        depth = cv2.distanceTransform(error_mask, cv2.DIST_L2, 5)[1:-1, 1:-1]
        row, column = divmod(int(depth.argmax()), depth.shape[1])
        if depth[row, column] > max_depth:
            max_depth = depth[row, column]
            click = (row, column, int(label))
    return click


def summarize_click_curves(curves: np.ndarray) -> dict[str, Any]:
    """Summarize graded IoUs, (photos, MAX_CLICKS + 1). A photo that never reaches TARGET_IOU counts as MAX_CLICKS."""
    is_reached = curves >= TARGET_IOU
    click_counts = np.where(is_reached.any(1), is_reached.argmax(1), MAX_CLICKS)
    return {
        "graded_iou_after_clicks": {count: round(float(curves[:, count].mean()), 3) for count in REPORTED_CLICK_COUNTS},
        "clicks_to_0.75": round(float(click_counts.mean()), 1),
        "share_reaching_0.75": round(float(is_reached.any(1).mean()), 2),
    }
