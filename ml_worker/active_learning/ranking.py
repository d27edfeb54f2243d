"""Orders the labeling queue, and explains each photo's position."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ml_worker.active_learning.coverage import compute_max_similarity, select_coreset
from ml_worker.active_learning.uncertainty import calibrate_uncertainty

MAX_CANDIDATE_COUNT = 3000  # Photos that are compared pairwise. The rest wait for a later ranking.
CORESET_SIZE = 400
DUPLICATE_SIMILARITY = 0.95
CRITICAL_WEIGHT = 1.0
INFORMATIVENESS_EXPONENT = 0.5
CRITICAL_HINT_THRESHOLD = 0.5
UNSCORED_UNCERTAINTY = 0.5


class Tier(IntEnum):
    """Every photo of a tier precedes every photo of the next."""

    NORMAL = 0
    DUPLICATE = 1
    LOW_QUALITY = 2


@dataclass(frozen=True)
class UnlabeledPool:
    """Each field has one entry per unlabeled photo."""

    names: Sequence[str]
    embeddings: np.ndarray  # Unit vectors.
    uncertainties: np.ndarray  # NaN for photos that no model has scored.
    critical_probabilities: np.ndarray
    quality_issues: np.ndarray  # "blurred", "dark" or "".
    is_held_out: np.ndarray
    random_keys: np.ndarray


@dataclass(frozen=True)
class LabeledPool:
    embeddings: np.ndarray
    is_training: np.ndarray
    correction_history: Sequence[tuple[float, float]] = ()  # See `calibrate_uncertainty`.
    critical_name: str = ""
    correction_subject: str = "the photo"  # What a corrected fraction is a fraction of.


def rank_by_uncertainty(pool: UnlabeledPool, labeled: LabeledPool) -> tuple[np.ndarray, list[str]]:
    """Return each photo's priority in [0, 1], highest first, and the reason for it."""
    priorities = _interleave_held_out(pool, np.nan_to_num(pool.uncertainties))
    if np.isnan(pool.uncertainties).all():
        reasons = ["No model has scored it."] * len(priorities)
    else:
        reasons = [f"The model is less sure of this than of {rank:.0%} of the training photos." for rank in priorities]
    return priorities, _explain_held_out(pool, reasons)


def rank_by_informativeness(pool: UnlabeledPool, labeled: LabeledPool) -> tuple[np.ndarray, list[str]]:
    """Like `rank_by_uncertainty`, but also by diversity, the critical label, duplicates and image quality."""
    uncertainties = np.nan_to_num(pool.uncertainties, nan=UNSCORED_UNCERTAINTY)
    expected_corrections = calibrate_uncertainty(uncertainties, labeled.correction_history)
    expected_errors = uncertainties if expected_corrections is None else expected_corrections
    critical_factors = 1 + CRITICAL_WEIGHT * pool.critical_probabilities
    informativeness = (expected_errors * critical_factors + 1e-9).astype(np.float32) ** INFORMATIVENESS_EXPONENT
    eligible = np.flatnonzero(~pool.is_held_out & (pool.quality_issues == ""))
    candidates = eligible[np.argsort(-informativeness[eligible], kind="stable")[:MAX_CANDIDATE_COUNT]]
    training_embeddings = labeled.embeddings[labeled.is_training]
    coreset = select_coreset(
        pool.embeddings[candidates], informativeness[candidates], training_embeddings, CORESET_SIZE
    )
    sort_keys = informativeness / informativeness.max()
    covered_counts = np.zeros(len(sort_keys), int)
    for rank, entry in enumerate(coreset):
        sort_keys[candidates[entry.index]] = 1 + CORESET_SIZE - rank
        covered_counts[candidates[entry.index]] = entry.covered_count
    reasons = _explain_informativeness(pool, labeled, expected_corrections, covered_counts)
    priorities = _interleave_held_out(pool, sort_keys)
    return _demote_duplicates_and_low_quality(pool, labeled, priorities, _explain_held_out(pool, reasons))


def _compute_percentile_ranks(keys: np.ndarray) -> np.ndarray:
    """Return ranks in [0, 1], highest for the highest key. Ties rank in input order."""
    return 1 - ((-keys).argsort(kind="stable").argsort() + 0.5) / max(len(keys), 1)


def _interleave_held_out(pool: UnlabeledPool, sort_keys: np.ndarray) -> np.ndarray:
    """Spread held-out photos evenly, in random order. Ranking them would bias evaluation toward hard photos."""
    priorities = np.zeros(len(sort_keys))
    for is_member, keys in ((~pool.is_held_out, sort_keys), (pool.is_held_out, pool.random_keys)):
        priorities[is_member] = _compute_percentile_ranks(keys[is_member])
    return priorities


def _explain_held_out(pool: UnlabeledPool, reasons: list[str]) -> list[str]:
    return [
        "Drawn at random to measure the models." if is_held_out else reason
        for is_held_out, reason in zip(pool.is_held_out, reasons, strict=True)
    ]


def _explain_informativeness(
    pool: UnlabeledPool, labeled: LabeledPool, expected_corrections: np.ndarray | None, covered_counts: np.ndarray
) -> list[str]:
    is_scored = ~np.isnan(pool.uncertainties)
    ranks = _compute_percentile_ranks(np.nan_to_num(pool.uncertainties, nan=UNSCORED_UNCERTAINTY))
    reasons = []
    for index, covered_count in enumerate(covered_counts):
        sentences = []
        if pool.critical_probabilities[index] >= CRITICAL_HINT_THRESHOLD:
            sentences.append(f"May show {labeled.critical_name}.")
        if is_scored[index] and expected_corrections is not None:
            fraction = expected_corrections[index]
            sentences.append(f"Expect to correct about {fraction:.0%} of {labeled.correction_subject}.")
        elif is_scored[index]:
            sentences.append(f"The model is less sure of this than of {ranks[index]:.0%} of the queue.")
        if covered_count:
            sentences.append(f"It stands for {covered_count:,} more that are unlike what is labeled.")
        reasons.append(" ".join(sentences) or "Little in the queue is like it.")
    return reasons


def _demote_duplicates_and_low_quality(
    pool: UnlabeledPool, labeled: LabeledPool, priorities: np.ndarray, reasons: list[str]
) -> tuple[np.ndarray, list[str]]:
    tiers = np.where(pool.quality_issues == "", Tier.NORMAL, Tier.LOW_QUALITY)
    top_indices = np.lexsort((-priorities, tiers))[: min(MAX_CANDIDATE_COUNT, (tiers == Tier.NORMAL).sum())]
    embeddings = pool.embeddings[top_indices]
    is_similar = embeddings @ embeddings.T >= DUPLICATE_SIMILARITY
    has_labeled_duplicate = compute_max_similarity(embeddings, labeled.embeddings) >= DUPLICATE_SIMILARITY
    for rank, index in enumerate(top_indices):
        if has_labeled_duplicate[rank]:
            tiers[index] = Tier.DUPLICATE
            reasons[index] = "Nearly the same as a photo that is labeled already."
        elif is_similar[rank, :rank].any():
            tiers[index] = Tier.DUPLICATE
            original_name = pool.names[top_indices[is_similar[rank].argmax()]]
            reasons[index] = f"Nearly the same as {original_name}, which comes first."
    for index in np.flatnonzero(tiers == Tier.LOW_QUALITY):
        reasons[index] = f"It looks {pool.quality_issues[index]}, so it waits until last."
    return _compute_percentile_ranks(priorities - tiers), reasons
