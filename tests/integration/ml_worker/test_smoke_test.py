"""The code paths of a GPU run that a CPU can execute: loader workers, in every family that uses them."""

import math

import pytest

from ml_worker.models.registry import get_model_spec
from ml_worker.smoke_test import run_smoke_test


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "variant"),
    [("unet", {}), ("classifier", {"backbone": "small_cnn"}), ("cam-k-od", {"backbone": "resnet50"})],
)
def test_family_trains_with_loader_workers(monkeypatch, family, variant):
    monkeypatch.setenv("GUSSET_LOADER_WORKERS", "1")
    assert math.isfinite(run_smoke_test(get_model_spec(family), variant).loss)
