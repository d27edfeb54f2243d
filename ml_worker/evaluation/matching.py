"""COCO's average precision, with matches kept per photo so that photos can be resampled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pycocotools import mask as coco_mask

from ml_worker.types import Detections

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
RECALL_LEVELS = np.linspace(0, 1, 101)
MAX_DETECTIONS_PER_LABEL = 100


@dataclass(frozen=True)
class Matches:
    """One photo's N detections and M ground truth regions."""

    labels: np.ndarray  # (N,)
    scores: np.ndarray  # (N,)
    is_above_threshold: np.ndarray  # (N,), against the model's confidence threshold.
    true_positives: np.ndarray  # bool, (N, len(IOU_THRESHOLDS)).
    ground_truth_labels: np.ndarray  # (M,)


NO_MATCHES = Matches(
    np.zeros(0, int), np.zeros(0), np.zeros(0, bool), np.zeros((0, len(IOU_THRESHOLDS)), bool), np.zeros(0, int)
)


def compute_box_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the pairwise IoU, (N, M), of boxes given as left, top, right, bottom."""
    xywh_boxes = (np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).astype(float) for boxes in (first, second))
    return np.reshape(coco_mask.iou(*xywh_boxes, [0] * len(second)), (len(first), len(second)))


def _compute_mask_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    encoded_masks = (coco_mask.encode(np.ascontiguousarray(masks).view(np.uint8).T) for masks in (first, second))
    return coco_mask.iou(*encoded_masks, [0] * len(second))


def match_detections(detections: Detections, ground_truth: Detections, iou_type: Literal["box", "mask"]) -> Matches:
    """Greedily match each detection, by descending score, to the unmatched region of its label with the best IoU."""
    true_positives = np.zeros((len(detections.labels), len(IOU_THRESHOLDS)), bool)
    if len(detections.labels) and len(ground_truth.labels):
        if iou_type == "box":
            ious = compute_box_iou(detections.boxes, ground_truth.boxes)
        else:
            ious = _compute_mask_iou(np.asarray(detections.masks), np.asarray(ground_truth.masks))
        ious = ious * (detections.labels[:, None] == ground_truth.labels)
        is_unmatched = np.ones((len(IOU_THRESHOLDS), len(ground_truth.labels)), bool)
        for index in np.flatnonzero(ious.max(1) >= IOU_THRESHOLDS[0]):
            available_ious = ious[index] * is_unmatched
            is_match = true_positives[index] = available_ious.max(1) >= IOU_THRESHOLDS
            is_unmatched[is_match, available_ious.argmax(1)[is_match]] = False
    is_counted = np.tril(detections.labels[:, None] == detections.labels).sum(1) <= MAX_DETECTIONS_PER_LABEL
    scores = detections.scores[is_counted]
    return Matches(
        labels=detections.labels[is_counted],
        scores=scores,
        is_above_threshold=scores >= detections.confidence,
        true_positives=true_positives[is_counted],
        ground_truth_labels=ground_truth.labels,
    )


class RankedDetections:
    """One label's detections in all photos, by descending score. `weights` is each photo's bootstrap count."""

    def __init__(self, photo_matches: Sequence[Matches], label: int) -> None:
        has_label = np.concatenate([matches.labels for matches in photo_matches]) == label
        scores = np.concatenate([matches.scores for matches in photo_matches])
        order = np.flatnonzero(has_label)[np.argsort(-scores[has_label], kind="stable")]
        detection_counts = [len(matches.labels) for matches in photo_matches]
        true_positives = np.concatenate([matches.true_positives for matches in photo_matches])[order]
        self.photo_indices = np.repeat(np.arange(len(photo_matches)), detection_counts)[order]
        self.is_above_threshold = np.concatenate([matches.is_above_threshold for matches in photo_matches])[order]
        self.true_positive_ranks = [np.flatnonzero(column) for column in true_positives.T]
        self.ground_truth_counts = np.array([(matches.ground_truth_labels == label).sum() for matches in photo_matches])

    def compute_precision_curves(self, weights: np.ndarray, threshold_count: int = len(IOU_THRESHOLDS)) -> np.ndarray:
        """Return the interpolated precision, (threshold_count, len(RECALL_LEVELS))."""
        detection_weights = weights[self.photo_indices]
        cumulative_detections = detection_weights.cumsum()
        ground_truth_count = max(weights @ self.ground_truth_counts, 1)
        curves = []
        for ranks in self.true_positive_ranks[:threshold_count]:
            cumulative_hits = detection_weights[ranks].cumsum()
            precision = np.append(cumulative_hits / np.maximum(cumulative_detections[ranks], 1), 0)
            envelope = np.maximum.accumulate(precision[::-1])[::-1]
            curves.append(envelope[np.searchsorted(cumulative_hits / ground_truth_count, RECALL_LEVELS)])
        return np.array(curves)

    def compute_threshold_metrics(self, weights: np.ndarray) -> dict[str, float]:
        """Return precision, recall and F1 at IoU 0.5 and the model's confidence threshold."""
        detection_weights = weights[self.photo_indices] * self.is_above_threshold
        true_positive_count = detection_weights[self.true_positive_ranks[0]].sum()
        detection_count = detection_weights.sum()
        ground_truth_count = weights @ self.ground_truth_counts
        return {
            "precision": true_positive_count / max(detection_count, 1),
            "recall": true_positive_count / max(ground_truth_count, 1),
            "f1": 2 * true_positive_count / max(detection_count + ground_truth_count, 1),
        }
