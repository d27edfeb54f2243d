"""Decides whether a newly trained version is published."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from annotations.model_specs import METRIC_TITLES
from annotations.schemes import Scheme
from ml_worker.evaluation.metrics import MetricAccumulator, generate_bootstrap_weights
from ml_worker.evaluation.scores import PhotoScore

MIN_VALIDATION_PHOTOS = 20
MIN_WIN_FRACTION = 0.9
RESAMPLE_COUNT = 1000
MIN_GAIN_OVER_CONSTANT = 0.02
# Pixel precision of the critical label. Below the first, or below the second times the other version's,
# a version's critical regions are mostly false alarms, and its low miss count is no merit.
MIN_CRITICAL_PRECISION = 0.1
MIN_CRITICAL_PRECISION_RATIO = 0.5


@dataclass(frozen=True)
class PromotionDecision:
    publish: bool
    reason: str


def compare_to_constant(scores: Sequence[PhotoScore], metric: str, scheme: Scheme) -> PromotionDecision:
    """For a version that replaces none: it must beat giving every pixel, or every photo, the same label."""
    if not scores:
        return PromotionDecision(True, "No published version to compare it with, and no held-out photo to score it on.")
    value = MetricAccumulator(scores, scheme).compute_metric(metric)
    true_counts = np.sum([score.confusion for score in scores], 0).sum(1)
    constant_values = [0.0]
    for label in range(len(scheme.labels) + 1):
        confusion = np.zeros((len(true_counts),) * 2, int)
        confusion[:, label] = true_counts
        constant_values.append(MetricAccumulator([PhotoScore(confusion)], scheme).compute_metric(metric))
    baseline = max(constant_values)
    summary = (
        f"{METRIC_TITLES[metric]} {value:.3f} against {baseline:.3f} for one label everywhere, "
        f"on {len(scores)} held-out photos"
    )
    # A constant is perfect where the held-out photos have only one class, and no version could exceed it.
    if value < min(baseline + MIN_GAIN_OVER_CONSTANT, 1):
        return PromotionDecision(False, f"No better than a constant: {summary}. An engineer can still publish it.")
    caveat = f" With fewer than {MIN_VALIDATION_PHOTOS}, its scores say little." * (len(scores) < MIN_VALIDATION_PHOTOS)
    return PromotionDecision(True, f"The first of its family to be published: {summary}.{caveat}")


def compare_to_published(
    candidate: Sequence[PhotoScore],
    published: Sequence[PhotoScore],
    metric: str,
    scheme: Scheme,
    published_name: str = "the published version",
) -> PromotionDecision:
    """Decide by a paired bootstrap over photos. Both sequences score the same photos, in the same order."""
    photo_count = len(candidate)
    if photo_count < MIN_VALIDATION_PHOTOS:
        return PromotionDecision(
            False,
            f"Too few held-out photos to compare it with {published_name}: {MIN_VALIDATION_PHOTOS} are needed, and "
            f"val has {photo_count} that neither version trained on and that were not accepted unchanged from a "
            "pre-fill. An engineer can still publish it.",
        )
    accumulators = (MetricAccumulator(candidate, scheme), MetricAccumulator(published, scheme))
    candidate_value, published_value = (accumulator.compute_metric(metric) for accumulator in accumulators)
    summary = (
        f"{METRIC_TITLES[metric]} {candidate_value:.3f} against {published_value:.3f} for {published_name}, "
        f"on {photo_count} held-out photos"
    )
    if candidate_value <= published_value:
        return PromotionDecision(False, f"No better: {summary}.")
    win_fraction = fmean(
        accumulators[0].compute_metric(metric, weights) > accumulators[1].compute_metric(metric, weights)
        for weights in generate_bootstrap_weights(photo_count, RESAMPLE_COUNT)
    )
    wins = f"It wins {win_fraction:.0%} of resamples"
    if win_fraction < MIN_WIN_FRACTION:
        return PromotionDecision(False, f"Not surely better: {summary}. {wins}, and needs {MIN_WIN_FRACTION:.0%}.")
    if regression := _find_critical_regression(candidate, published, scheme):
        return PromotionDecision(False, f"Better overall ({summary}), but {regression}.")
    return PromotionDecision(True, f"Better: {summary}. {wins}.")


def _find_critical_regression(candidate: Sequence[PhotoScore], published: Sequence[PhotoScore], scheme: Scheme) -> str:
    """Describe how the candidate is worse on the critical label, or return "" if it isn't."""
    if scheme.critical_id is None:
        return ""
    precision = _compute_precision(candidate, scheme.critical_id)
    published_precision = _compute_precision(published, scheme.critical_id)
    if published_precision < MIN_CRITICAL_PRECISION:
        return ""
    miss_count = sum(score.critical_missed for score in candidate)
    published_miss_count = sum(score.critical_missed for score in published)
    if miss_count > published_miss_count and published_precision >= MIN_CRITICAL_PRECISION_RATIO * precision:
        return f"it misses {miss_count} {scheme.critical_name} regions, up from {published_miss_count}"
    if precision < MIN_CRITICAL_PRECISION_RATIO * published_precision:
        return f"its {scheme.critical_name} precision is {precision:.0%}, down from {published_precision:.0%}"
    return ""


def _compute_precision(scores: Sequence[PhotoScore], label: int) -> float:
    predicted_counts = np.sum([score.confusion[:, label] for score in scores], 0)
    return float(predicted_counts[label] / max(predicted_counts.sum(), 1))
