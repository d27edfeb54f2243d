"""The uncertainty of any family's prediction, and its calibration against past corrections."""

from collections.abc import Sequence

import numpy as np

from annotations.schemes import Scheme
from ml_worker.types import Prediction

MIN_HISTORY_LENGTH = 20
MIN_CALIBRATION_SLOPE = 0.2
L2_PENALTY = 0.01
PROBABILITY_EPSILON = 1e-4
CRITICAL_CELL_COUNT = 40  # Of 112 × 112: about the smallest region that annotators draw.


def compute_uncertainty_map(prediction: Prediction) -> np.ndarray | None:
    """Return each cell's normalized entropy in [0, 1], or None for a prediction without per-cell output."""
    if prediction.probabilities is not None:
        return _compute_entropy(prediction.probabilities)
    if prediction.heatmap is not None and prediction.tags is None:
        return _compute_entropy(np.stack([prediction.heatmap, 1 - prediction.heatmap]))
    return None


def compute_uncertainty(prediction: Prediction) -> float:
    """Return the mean normalized entropy, in [0, 1]."""
    uncertainty_map = compute_uncertainty_map(prediction)
    return float(_compute_entropy(np.asarray(prediction.tags)) if uncertainty_map is None else uncertainty_map.mean())


def compute_critical_probability(prediction: Prediction, scheme: Scheme) -> float:
    """Return a score in [0, 1] for the presence of the scheme's critical label."""
    if (label := scheme.critical_id) is None:
        return 0.0
    if prediction.probabilities is not None:
        partitioned = np.partition(prediction.probabilities[label].ravel(), -CRITICAL_CELL_COUNT)
        return float(partitioned[-CRITICAL_CELL_COUNT:].mean())
    return max((region.score or 0 for region in prediction.regions if region.label == label), default=0.0)


def calibrate_uncertainty(uncertainties: np.ndarray, history: Sequence[tuple[float, float]]) -> np.ndarray | None:
    """Return the expected corrected fraction of each pre-fill, by Platt scaling, or None if `history` is too short.

    Args:
        uncertainties: From `compute_uncertainty`.
        history: The uncertainty and the corrected fraction of earlier pre-fills, on photos that no model had seen.
    """
    from sklearn.linear_model import LogisticRegression

    if len(history) < MIN_HISTORY_LENGTH:
        return None
    past_uncertainties, corrected_fractions = np.array(history).T
    logits = _compute_logit(past_uncertainties)
    corrected_fractions = corrected_fractions.clip(PROBABILITY_EPSILON, 1 - PROBABILITY_EPSILON)
    # Each photo is one positive and one negative sample, weighted by its corrected and unchanged fractions.
    regression = LogisticRegression(alpha=L2_PENALTY).fit(
        np.tile(logits, 2)[:, None],
        np.repeat([1, 0], len(history)),
        np.r_[corrected_fractions, 1 - corrected_fractions],
    )
    slope = regression.coef_[0, 0]
    intercept = regression.intercept_[0]
    if slope < MIN_CALIBRATION_SLOPE:  # The queue serves uncertain photos first, which narrows the history's range.
        slope = MIN_CALIBRATION_SLOPE
        intercept = _compute_logit(corrected_fractions.mean()) - slope * logits.mean()
    return 1 / (1 + np.exp(-slope * _compute_logit(uncertainties) - intercept))


def _compute_logit(probabilities: np.ndarray) -> np.ndarray:
    clipped = probabilities.clip(PROBABILITY_EPSILON, 1 - PROBABILITY_EPSILON)
    return np.log(clipped / (1 - clipped))


def _compute_entropy(probabilities: np.ndarray) -> np.ndarray:
    clipped = probabilities.clip(1e-6, 1)
    return (-(clipped * np.log(clipped)).sum(0) / np.log(len(clipped))).clip(0, 1)
