"""Aggregates per-photo scores into metrics, with bootstrap intervals over photos."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from annotations.metrics import Metrics
from annotations.schemes import Scheme
from ml_worker.evaluation.matching import NO_MATCHES, RECALL_LEVELS, RankedDetections
from ml_worker.evaluation.scores import PhotoScore, compute_graded_iou

INTERVAL_RESAMPLE_COUNT = 400
INTERVAL_QUANTILES = (0.025, 0.975)
CURVE_STRIDE = 2  # Curves are stored at every second recall level.
STORED_DECIMALS = 4


def generate_bootstrap_weights(photo_count: int, resample_count: int) -> Iterator[np.ndarray]:
    """Yield how often each photo is drawn, (photo_count,), for each resample."""
    rng = np.random.default_rng(0)
    for _ in range(resample_count):
        yield np.bincount(rng.integers(photo_count, size=photo_count), minlength=photo_count)


class MetricAccumulator:
    """Computes metrics from per-photo scores, for any weighting of the photos."""

    def __init__(self, scores: Sequence[PhotoScore], scheme: Scheme) -> None:
        self.scores = scores
        self.scheme = scheme
        self.unit_weights = np.ones(len(scores), int)
        self.label_keys = [name.lower() for name in scheme.names]
        self.confusions = np.array([score.confusion for score in scores])
        self.has_pixels = self.confusions.any((1, 2))
        self.graded_ious = np.array([compute_graded_iou(confusion) for confusion in self.confusions])
        self.box_ious = np.array([score.box_iou for score in scores])
        self.rankings = {
            iou_type: [
                RankedDetections([score.matches.get(iou_type, NO_MATCHES) for score in scores], label)
                for label in scheme.ids
            ]
            for iou_type in ("mask", "box")
            if any(iou_type in score.matches for score in scores)
        }

    def compute_metric(self, metric: str, weights: np.ndarray | None = None) -> float:
        compute = self._compute_detection_metrics if "map50" in metric else self._compute_confusion_metrics
        return float(compute(self.unit_weights if weights is None else weights).get(metric, 0))

    def compute_metrics(self, weights: np.ndarray) -> dict[str, Any]:
        return self._compute_confusion_metrics(weights) | self._compute_detection_metrics(weights)

    def _compute_confusion_metrics(self, weights: np.ndarray) -> dict[str, Any]:
        confusion = np.tensordot(weights, self.confusions, 1)
        if not confusion.any():
            return {}
        # The last row and column are the ungraded predictions, which are not a class.
        intersections = confusion.diagonal()[:-1]
        totals = (confusion.sum(0) + confusion.sum(1))[:-1]
        if self.scheme.has_tags:
            f1 = 2 * intersections / np.maximum(totals, 1)
            return {
                "macro_f1": f1[totals > 0].mean(),
                "accuracy": intersections.sum() / confusion.sum(),
                "f1": dict(zip(self.label_keys, f1[1:], strict=True)),
            }
        iou = intersections / np.maximum(totals - intersections, 1)
        foreground_union = confusion.sum() - confusion[0, 0]
        return {
            "miou": iou[totals > 0].mean(),
            "iou": dict(zip(["none", *self.label_keys], iou, strict=True)),
            "corrosion_iou": confusion[1:, 1:].sum() / foreground_union if foreground_union else 1.0,
            "graded_iou": np.average(self.graded_ious, weights=weights * self.has_pixels),
        }

    def _compute_detection_metrics(self, weights: np.ndarray) -> dict[str, Any]:
        metrics: dict[str, Any] = {"box_iou": np.average(self.box_ious, weights=weights)} if self.rankings else {}
        for iou_type, rankings in self.rankings.items():
            precisions = np.array([ranking.compute_precision_curves(weights).mean(1) for ranking in rankings])
            present_precisions = precisions[[bool(weights @ ranking.ground_truth_counts) for ranking in rankings]]
            metrics[f"{iou_type}_map50"] = present_precisions[:, 0].mean() if len(present_precisions) else 0.0
            metrics[f"{iou_type}_map50_95"] = present_precisions.mean() if len(present_precisions) else 0.0
            metrics[f"{iou_type}_ap50"] = dict(zip(self.label_keys, precisions[:, 0], strict=True))
            for label_key, ranking in zip(self.label_keys, rankings, strict=True):
                for name, value in ranking.compute_threshold_metrics(weights).items():
                    metrics.setdefault(f"{iou_type}_{name}", {})[label_key] = value
        return metrics

    def compute_curves(self) -> dict[str, dict[str, np.ndarray]]:
        """Return, by curve and label, y at evenly spaced x from 0 to 1."""
        if self.scheme.has_regions:
            return {
                f"{iou_type}_pr": {
                    label_key: ranking.compute_precision_curves(self.unit_weights, 1)[0, ::CURVE_STRIDE]
                    for label_key, ranking in zip(self.label_keys, rankings, strict=True)
                    if ranking.ground_truth_counts.any()
                }
                for iou_type, rankings in self.rankings.items()
            }
        from sklearn.metrics import precision_recall_curve, roc_curve

        x_values = RECALL_LEVELS[::CURVE_STRIDE]
        curves: dict[str, dict[str, np.ndarray]] = {"roc": {}, "pr": {}}
        for label_key, (targets, probabilities) in self._split_one_vs_rest().items():
            false_positive_rate, true_positive_rate, _ = roc_curve(targets, probabilities)
            precision, recall, _ = precision_recall_curve(targets, probabilities)
            curves["roc"][label_key] = np.array([true_positive_rate[false_positive_rate <= x].max() for x in x_values])
            curves["pr"][label_key] = np.array([precision[recall >= x].max() for x in x_values])
        return curves

    def compute_curve_areas(self) -> dict[str, dict[str, float]]:
        from sklearn.metrics import average_precision_score, roc_auc_score

        pairs = self._split_one_vs_rest()
        scorers = {"roc_auc": roc_auc_score, "average_precision": average_precision_score}
        return {name: {key: scorer(*pair) for key, pair in pairs.items()} for name, scorer in scorers.items()}

    def _split_one_vs_rest(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Return the binary targets and the probabilities of each label that has both positives and negatives."""
        tags = np.array([score.tag for score in self.scores])
        probabilities = np.array([score.tag_probabilities for score in self.scores])
        pairs = {key: (tags == label, probabilities[:, label - 1]) for label, key in enumerate(self.label_keys, 1)}
        return {key: pair for key, pair in pairs.items() if 0 < pair[0].sum() < len(tags)}


def summarize_scores(scores: Sequence[PhotoScore], scheme: Scheme) -> Metrics:
    """Return every metric that applies to `scores`, which must not be empty."""
    accumulator = MetricAccumulator(scores, scheme)
    metrics = {"photos": len(scores), **accumulator.compute_metrics(accumulator.unit_weights)}
    if scheme.has_tags:
        metrics |= accumulator.compute_curve_areas()
    else:
        metrics["whole_photo_box_iou"] = np.mean([score.whole_photo_box_iou for score in scores])
    if scheme.has_regions and scheme.critical_id:
        metrics["critical_regions"] = sum(score.critical_count for score in scores)
        metrics["critical_missed"] = sum(score.critical_missed for score in scores)
        metrics["critical_undergraded"] = sum(score.critical_undergraded for score in scores)
    resamples = generate_bootstrap_weights(len(scores), INTERVAL_RESAMPLE_COUNT)
    metrics["intervals"] = _compute_intervals([accumulator.compute_metrics(weights) for weights in resamples])
    metrics["confusion"] = accumulator.confusions.sum(0)
    metrics["curves"] = accumulator.compute_curves()
    return _convert_to_json(metrics)


def _compute_intervals(samples: Sequence[Any]) -> Any:
    if not isinstance(samples[0], dict):
        return np.quantile(samples, INTERVAL_QUANTILES)
    keys = max(samples, key=len)
    return {key: _compute_intervals([sample[key] for sample in samples if key in sample]) for key in keys}


def _convert_to_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _convert_to_json(item) for key, item in value.items()}
    array = np.asarray(value)
    return array.astype(float if array.dtype.kind == "f" else int).round(STORED_DECIMALS).tolist()
