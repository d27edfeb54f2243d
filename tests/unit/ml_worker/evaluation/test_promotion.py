import numpy as np
import pytest

from annotations.schemes import CONCRETE_DAMAGE, STEEL_CORROSION
from ml_worker.evaluation.promotion import compare_to_constant, compare_to_published
from ml_worker.evaluation.scores import PhotoScore


def build_score(fair_found=50, severe_found=10, false_severe=0):
    """A photo with 800 pixels of background, 100 of Fair, and a Severe region of 20."""
    confusion = np.zeros((5, 5), int)
    confusion[0] = [800 - false_severe, 0, 0, false_severe, 0]
    confusion[1] = [100 - fair_found, fair_found, 0, 0, 0]
    confusion[3] = [20 - severe_found, 0, 0, severe_found, 0]
    return PhotoScore(confusion, critical_count=1, critical_missed=severe_found == 0)


def build_constant_score(label):
    confusion = np.zeros((5, 5), int)
    confusion[:, label] = [800, 100, 0, 20, 0]
    return PhotoScore(confusion, critical_count=1, critical_missed=label != 3)


def compare_scores(candidate, published):
    return compare_to_published(candidate * 10, published * 10, "miou", STEEL_CORROSION)


def test_consistent_gain_is_published():
    assert compare_scores([build_score(45), build_score(65)], [build_score(40), build_score(60)]).publish


def test_gain_within_noise_is_not_published():
    decision = compare_scores([build_score(61), build_score(41)], [build_score(40), build_score(60)])
    assert not decision.publish
    assert decision.reason.startswith("Not surely better")


def test_more_critical_misses_block_publishing():
    decision = compare_scores([build_score(100, 20), build_score(100, 0)], [build_score()] * 2)
    assert not decision.publish
    assert "misses 10 Severe regions, up from 0" in decision.reason


def test_critical_precision_collapse_blocks_publishing():
    decision = compare_scores([build_score(100, 20, false_severe=60)] * 2, [build_score(10)] * 2)
    assert not decision.publish
    assert "precision is 25%, down from 100%" in decision.reason


@pytest.mark.parametrize("published", [build_constant_score(3), build_score(0, 20, false_severe=100)])
def test_version_that_overpredicts_critical_label_is_replaceable(published):
    assert compare_scores([build_score(), build_score(severe_found=0)], [published] * 2).publish


@pytest.mark.parametrize("label", range(4))
@pytest.mark.parametrize("metric", ["miou", "corrosion_iou"])
def test_constant_first_version_is_not_published(label, metric):
    assert not compare_to_constant([build_constant_score(label)], metric, STEEL_CORROSION).publish


def test_useful_first_version_is_published():
    assert compare_to_constant([build_score()], "miou", STEEL_CORROSION).publish


def test_perfect_first_version_is_published_when_val_has_one_class():
    confusion = np.zeros((6, 6), int)
    confusion[2, 2] = 1
    assert compare_to_constant([PhotoScore(confusion)], "macro_f1", CONCRETE_DAMAGE).publish
