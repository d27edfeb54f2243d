"""The subset of the training photos that monitors a run and selects its thresholds. `val` is never used for these."""

from collections.abc import Sequence

import numpy as np

from annotations.exceptions import GussetError
from annotations.schemes import Scheme
from ml_worker.evaluation.metrics import MetricAccumulator
from ml_worker.evaluation.scores import score_photo
from ml_worker.training.trainer import ValidationCallback
from ml_worker.types import Example, Model

HOLDOUT_FRACTION = 0.1
MIN_HOLDOUT_SIZE = 6
MAX_HOLDOUT_SIZE = 64
MAX_MONITORED_EXAMPLES = 16


def split_validation_set(examples: Sequence[Example], seed: int) -> tuple[list[Example], list[Example]]:
    """Return the validation examples, and the training examples without them or their augmented copies.

    A set too small for MIN_HOLDOUT_SIZE holds nothing out, and validates on examples that it also trains on.
    """
    originals = {example.source: example for example in reversed(examples)}
    sources = np.random.default_rng(seed).permutation(sorted(originals))
    holdout_size = min(int(len(sources) * HOLDOUT_FRACTION), MAX_HOLDOUT_SIZE)
    holdout_sources = set(sources[:holdout_size]) if holdout_size >= MIN_HOLDOUT_SIZE else set()
    validation_examples = [originals[source] for source in sources[: len(holdout_sources) or MAX_MONITORED_EXAMPLES]]
    return validation_examples, [example for example in examples if example.source not in holdout_sources]


def create_validation_callback(
    model: Model, examples: Sequence[Example], scheme: Scheme, metric: str
) -> ValidationCallback:
    monitored_examples = examples if scheme.has_tags else examples[:MAX_MONITORED_EXAMPLES]

    def validate_model() -> dict[str, float]:
        scores = [score_photo(example, model.predict(example.image_source), scheme) for example in monitored_examples]
        return {metric: MetricAccumulator(scores, scheme).compute_metric(metric)} if scores else {}

    return validate_model


def get_mask_examples(examples: Sequence[Example]) -> list[Example]:
    if mask_examples := [example for example in examples if example.has_masks]:
        return mask_examples
    raise GussetError("This model learns from polygons, and the approved training photos have only boxes.")
