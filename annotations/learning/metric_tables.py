"""Arranges metrics as tables, for pages, the model card and commands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from annotations.schemes import Scheme

OVERALL_TITLES = {
    "photos": "Photos",
    "accepted_unchanged": "Of those, accepted unchanged from a pre-fill",
    "accuracy": "Accuracy",
    "macro_f1": "Macro F1",
    "miou": "mIoU",
    "corrosion_iou": "Area IoU, whatever the label",
    "graded_iou": "Graded IoU per photo",
    "mask_map50": "Mask mAP50",
    "mask_map50_95": "Mask mAP50–95",
    "box_map50": "Box mAP50",
    "box_map50_95": "Box mAP50–95",
    "box_iou": "IoU of one box around everything",
    "whole_photo_box_iou": "The same, for a box around the whole photo",
    "critical_regions": "{critical} regions",
    "critical_missed": "Of those, not called {critical}",
    "critical_undergraded": "Of those, given a milder grade",
    "seconds_per_photo": "Seconds per photo",
}
PER_LABEL_TITLES = {
    "iou": "Pixel IoU",
    "f1": "F1",
    "roc_auc": "ROC AUC",
    "average_precision": "Average precision",
    **{
        f"{kind}_{key}": f"{kind.title()} {title}"
        for kind in ("mask", "box")
        for key, title in {"ap50": "AP50", "precision": "precision", "recall": "recall", "f1": "F1"}.items()
    },
}
MAX_SHADE = 4
MAXIMIZED_SUFFIXES = ("iou", "accuracy", "f1", "map50", "map50_95")


@dataclass
class Cell:
    value: float | None
    interval: Sequence[float] | None = None
    is_best: bool = False

    def __str__(self) -> str:
        return "–" if self.value is None else f"{self.value:,}" if isinstance(self.value, int) else f"{self.value:.3f}"


Row = tuple[str, list[Cell]]


def _build_cell(metrics: Mapping[str, Any], key: str, label: str | None = None) -> Cell:
    value = metrics.get(key)
    interval = metrics.get("intervals", {}).get(key)
    if label:
        value = (value or {}).get(label.lower())
        interval = (interval or {}).get(label.lower())
    return Cell(value, interval if metrics.get("photos", 0) > 1 else None)  # One photo has no variance.


def _drop_empty_rows(rows: Sequence[Row]) -> list[Row]:
    return [(title, cells) for title, cells in rows if any(cell.value is not None for cell in cells)]


def build_overall_rows(columns: Sequence[Mapping[str, Any]], scheme: Scheme, mark_best: bool = False) -> list[Row]:
    rows = []
    for key, title in OVERALL_TITLES.items():
        cells = [_build_cell(metrics, key) for metrics in columns]
        if mark_best and key.endswith(MAXIMIZED_SUFFIXES) and len({cell.value for cell in cells}) > 1:
            max(cells, key=lambda cell: cell.value or 0).is_best = True
        rows.append((title.format(critical=scheme.critical_name), cells))
    return _drop_empty_rows(rows)


def build_label_rows(metrics: Mapping[str, Any], scheme: Scheme) -> list[Row]:
    """Return a row per metric, with a column per label."""
    return _drop_empty_rows(
        [(title, [_build_cell(metrics, key, name) for name in scheme.names]) for key, title in PER_LABEL_TITLES.items()]
    )


def build_compared_label_rows(columns: Sequence[Mapping[str, Any]], scheme: Scheme) -> list[Row]:
    pairs = ((key, f"{title}, {name}", name) for key, title in PER_LABEL_TITLES.items() for name in scheme.names)
    return _drop_empty_rows(
        [(title, [_build_cell(metrics, key, name) for metrics in columns]) for key, title, name in pairs]
    )


@dataclass(frozen=True)
class ConfusionCell:
    count: int
    fraction: float  # Of its row.

    @property
    def shade(self) -> int:
        return round(self.fraction * MAX_SHADE)


@dataclass(frozen=True)
class ConfusionTable:
    columns: list[str]
    rows: list[tuple[str, list[ConfusionCell]]]


def build_confusion_table(metrics: Mapping[str, Any], scheme: Scheme) -> ConfusionTable | None:
    """Return a row per true label, with a column per predicted label."""
    if not (counts := metrics.get("confusion")):
        return None
    names = ["None", *scheme.names, "Ungraded"]
    row_indices = list(scheme.outcomes)
    column_indices = [*row_indices, len(names) - 1] if any(row[-1] for row in counts) else row_indices
    rows = []
    for row_index in row_indices:
        row = counts[row_index]
        cells = [ConfusionCell(row[index], row[index] / max(sum(row), 1)) for index in column_indices]
        rows.append((names[row_index], cells))
    return ConfusionTable([names[index] for index in column_indices], rows)
