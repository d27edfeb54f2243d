"""Scores one photo's prediction against its ground truth, for any model family."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import shapely

from annotations.geometry.masks import rasterize_regions
from annotations.geometry.regions import Region, Size
from annotations.schemes import Scheme
from ml_worker.evaluation.matching import Matches, compute_box_iou, match_detections
from ml_worker.types import Detections, Example, Prediction

GRID = (448, 448)  # Every photo is compared at this size, so all have the same weight.
MIN_DETECTED_FRACTION = 0.1  # A critical region is detected if this fraction of it is predicted as critical.


@dataclass(frozen=True)
class PhotoScore:
    confusion: np.ndarray  # Ground truth by prediction, in pixels of GRID or, for tags, in photos.
    critical_count: int = 0
    critical_missed: int = 0
    critical_undergraded: int = 0  # The missed regions that were predicted with a milder label.
    matches: dict[str, Matches] = field(default_factory=dict)  # By "box" and "mask".
    box_iou: float = 0.0  # Between the boxes that enclose all ground truth and all predicted regions.
    whole_photo_box_iou: float = 0.0
    tag: int | None = None
    tag_probabilities: np.ndarray | None = None

    @property
    def quality(self) -> float:
        """A value from 0 to 1 for sorting photos."""
        if self.tag and self.tag_probabilities is not None:
            return float(self.tag_probabilities[self.tag - 1])
        return compute_graded_iou(self.confusion) if self.confusion.any() else self.box_iou


def rasterize_to_grid(regions: Sequence[Region], photo_size: Size, scheme: Scheme) -> np.ndarray:
    """Return a label mask of size GRID. Boxes are filled, and ungraded regions get the id after the last label."""
    ungraded_id = len(scheme.labels) + 1
    regions = [replace(region, label=region.label or ungraded_id, is_box=False) for region in regions]
    return rasterize_regions(regions, photo_size, GRID)


def compute_confusion_matrix(ground_truth: np.ndarray, predicted: np.ndarray, scheme: Scheme) -> np.ndarray:
    """Return counts, (label_count + 2, label_count + 2): background, each label, ungraded."""
    class_count = len(scheme.labels) + 2
    pairs = ground_truth.ravel().astype(np.intp) * class_count + predicted.ravel()
    return np.bincount(pairs, minlength=class_count**2).reshape(class_count, class_count)


def compute_graded_iou(confusion: np.ndarray) -> float:
    """Return the correctly labeled foreground pixels over the union of true and predicted foreground."""
    union = confusion.sum() - confusion[0, 0]
    return float(confusion.diagonal()[1:].sum() / union) if union else 1.0


def convert_to_detections(regions: Sequence[Region], photo_size: Size, scheme: Scheme) -> Detections:
    regions = sorted(regions, key=lambda region: -(region.score or 0))
    masks = [rasterize_to_grid([region], photo_size, scheme) > 0 for region in regions]
    return Detections(
        labels=np.array([region.label for region in regions], int),
        scores=np.array([region.score or 0 for region in regions]),
        boxes=shapely.bounds([region.shape for region in regions]).reshape(-1, 4) / (*photo_size, *photo_size),
        masks=np.array(masks, bool).reshape(-1, *GRID),
    )


def score_photo(example: Example, prediction: Prediction, scheme: Scheme) -> PhotoScore:
    """Compare a prediction with the example's labels. An example with boxes gets only the box scores."""
    if prediction.tags is not None:
        confusion = compute_confusion_matrix(np.array(example.tag), np.array(prediction.tag), scheme)
        return PhotoScore(confusion, tag=example.tag, tag_probabilities=prediction.tags)
    photo_size = example.image_source.size
    ground_truth = convert_to_detections(example.regions, photo_size, scheme)
    detections = prediction.detections or convert_to_detections(prediction.regions, photo_size, scheme)
    true_box = _get_enclosing_box(example.regions, photo_size)
    predicted_box = _get_enclosing_box(prediction.regions, photo_size)
    box_score = PhotoScore(
        confusion=np.zeros((len(scheme.labels) + 2,) * 2, int),
        matches={"box": match_detections(detections, ground_truth, "box")},
        box_iou=compute_box_iou(predicted_box, true_box).item() if example.regions else float(not prediction.regions),
        whole_photo_box_iou=compute_box_iou(np.array([[0.0, 0.0, 1.0, 1.0]]), true_box).item(),
    )
    if example.has_boxes:
        return box_score
    true_mask = rasterize_to_grid(example.regions, photo_size, scheme)
    predicted_mask = rasterize_to_grid(prediction.regions, photo_size, scheme)
    critical_masks = np.asarray(ground_truth.masks)[ground_truth.labels == scheme.critical_id]
    critical_labels = [predicted_mask[mask] for mask in critical_masks if mask.any()]
    missed = [labels for labels in critical_labels if (labels == scheme.critical_id).mean() < MIN_DETECTED_FRACTION]
    mask_matches = {} if detections.masks is None else {"mask": match_detections(detections, ground_truth, "mask")}
    return replace(
        box_score,
        confusion=compute_confusion_matrix(true_mask, predicted_mask, scheme),
        critical_count=len(critical_labels),
        critical_missed=len(missed),
        critical_undergraded=sum(bool((labels > 0).mean() >= MIN_DETECTED_FRACTION) for labels in missed),
        matches=box_score.matches | mask_matches,
    )


def _get_enclosing_box(regions: Sequence[Region], photo_size: Size) -> np.ndarray:
    bounds = shapely.total_bounds([region.shape for region in regions]) if regions else np.zeros(4)
    return bounds[None] / (*photo_size, *photo_size)
