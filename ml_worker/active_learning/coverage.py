"""Greedy facility-location selection of the photos that best cover what the labeled photos do not."""

from dataclasses import dataclass

import numpy as np

KERNEL_SHARPNESS = 6.0
MIN_COVERED_SIMILARITY = 0.5
CHUNK_SIZE = 4096


@dataclass(frozen=True)
class CoresetEntry:
    index: int
    covered_count: int  # Other candidates that are similar to it, and more so than to any earlier or labeled photo.


def compute_max_similarity(embeddings: np.ndarray, references: np.ndarray) -> np.ndarray:
    """Return each unit vector's highest cosine similarity to `references`, or -1 if there are none."""
    similarities = np.full(len(embeddings), -1, np.float32)
    for start in range(0, len(references), CHUNK_SIZE):
        similarities = np.maximum(similarities, (embeddings @ references[start : start + CHUNK_SIZE].T).max(1))
    return similarities


def _apply_kernel(similarities: np.ndarray) -> np.ndarray:
    return np.exp(KERNEL_SHARPNESS * (similarities - 1))


def select_coreset(
    embeddings: np.ndarray, informativeness: np.ndarray, labeled_embeddings: np.ndarray, count: int
) -> list[CoresetEntry]:
    """Return up to `count` candidates in selection order.

    Args:
        embeddings: The candidates' unit vectors, (candidates, EMBEDDING_SIZE).
        informativeness: The value of labeling each candidate in isolation, (candidates,).
        labeled_embeddings: (labeled photos, EMBEDDING_SIZE).
    """
    kernel = _apply_kernel(embeddings @ embeddings.T)
    coverage = _apply_kernel(compute_max_similarity(embeddings, labeled_embeddings))
    gains = np.maximum(kernel - coverage, 0) @ informativeness
    min_coverage = _apply_kernel(np.array(MIN_COVERED_SIMILARITY))
    entries = []
    for _ in range(min(count, len(embeddings))):
        index = int((gains * informativeness).argmax())
        improved = np.flatnonzero(kernel[index] > coverage)
        old_coverage = coverage[improved]
        new_coverage = kernel[index, improved]
        gains -= (kernel[:, improved].clip(old_coverage, new_coverage) - old_coverage) @ informativeness[improved]
        gains[index] = -np.inf
        coverage[improved] = new_coverage
        entries.append(CoresetEntry(index, max(int((new_coverage >= min_coverage).sum()) - 1, 0)))
    return entries
