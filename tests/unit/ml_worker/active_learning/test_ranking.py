from dataclasses import replace

import numpy as np
import pytest

from ml_worker.active_learning.ranking import LabeledPool, UnlabeledPool, rank_by_informativeness, rank_by_uncertainty
from ml_worker.active_learning.uncertainty import calibrate_uncertainty

EMPTY_LABELED_POOL = LabeledPool(np.zeros((0, 96), np.float32), np.zeros(0, bool), critical_name="Severe")


def normalize_vectors(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


def create_pool(count, **overrides):
    generator = np.random.default_rng(0)
    pool = UnlabeledPool(
        names=[f"{index}.jpg" for index in range(count)],
        embeddings=normalize_vectors(generator.normal(size=(count, 96))),
        uncertainties=np.full(count, 0.2),
        critical_probabilities=np.zeros(count),
        quality_issues=np.full(count, ""),
        is_held_out=np.zeros(count, bool),
        random_keys=generator.random(count),
    )
    return replace(pool, **overrides)


@pytest.mark.parametrize("rank_pool", [rank_by_uncertainty, rank_by_informativeness])
def test_held_out_photos_are_an_unbiased_sample(rank_pool):
    generator = np.random.default_rng(1)
    pool = create_pool(1000, uncertainties=generator.random(1000), is_held_out=generator.random(1000) < 0.3)
    first_indices = np.argsort(-rank_pool(pool, EMPTY_LABELED_POOL)[0])[:200]
    is_held_out = pool.is_held_out[first_indices]
    uncertainties = pool.uncertainties[first_indices]
    assert is_held_out.mean() == pytest.approx(pool.is_held_out.mean(), abs=0.01)
    assert uncertainties[is_held_out].mean() == pytest.approx(0.5, abs=0.1)
    assert uncertainties[~is_held_out].mean() > 0.75


def test_ranking_covers_unlabeled_clusters_first():
    generator = np.random.default_rng(1)
    centers = generator.normal(size=(4, 96))
    pool = create_pool(40, embeddings=normalize_vectors(centers.repeat(10, 0) + generator.normal(0, 0.5, (40, 96))))
    priorities, reasons = rank_by_informativeness(pool, LabeledPool(normalize_vectors(centers[:1]), np.ones(1, bool)))
    first_indices = np.argsort(-priorities)[:3]
    assert sorted(first_indices // 10) == [1, 2, 3]
    assert "unlike what is labeled" in reasons[first_indices[0]]


def test_likely_critical_photo_ranks_first():
    pool = create_pool(20, critical_probabilities=np.eye(20)[7])
    priorities, reasons = rank_by_informativeness(pool, EMPTY_LABELED_POOL)
    assert priorities.argmax() == 7
    assert reasons[7].startswith("May show Severe.")


def test_calibration_predicts_corrected_fraction():
    generator = np.random.default_rng(0)
    uncertainties = generator.uniform(0.02, 0.3, 200)
    history = list(zip(uncertainties, uncertainties / 2 * generator.uniform(0.5, 1.5, 200), strict=True))
    assert calibrate_uncertainty(np.array([0.05, 0.25]), history) == pytest.approx([0.025, 0.125], rel=0.15)


def test_calibration_requires_enough_history():
    assert calibrate_uncertainty(np.array([0.1]), [(0.1, 0.05)] * 5) is None
