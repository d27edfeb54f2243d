"""The evaluation metrics stored in `ModelVersion.metrics` and returned by the API and the commands."""

from typing import Any, TypedDict

ByLabel = dict[str, float]  # Keyed by lowercase label name.


class Metrics(TypedDict, total=False):
    """A key is absent where it doesn't apply to the scheme or the model."""

    photos: int
    accepted_unchanged: int
    seconds_per_photo: float
    confusion: list[list[int]]  # Ground truth by prediction: background, each label, ungraded.
    intervals: dict[str, Any]  # The 95% bootstrap interval of each metric, nested like the metrics.
    curves: dict[str, dict[str, list[float]]]  # By curve and label: y at evenly spaced x from 0 to 1.

    accuracy: float
    macro_f1: float
    f1: ByLabel
    roc_auc: ByLabel
    average_precision: ByLabel

    miou: float
    iou: ByLabel
    corrosion_iou: float
    graded_iou: float
    box_iou: float
    whole_photo_box_iou: float
    critical_regions: int
    critical_missed: int
    critical_undergraded: int

    mask_map50: float
    mask_map50_95: float
    mask_ap50: ByLabel
    mask_precision: ByLabel
    mask_recall: ByLabel
    mask_f1: ByLabel
    box_map50: float
    box_map50_95: float
    box_ap50: ByLabel
    box_precision: ByLabel
    box_recall: ByLabel
    box_f1: ByLabel
