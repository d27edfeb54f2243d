"""A loaded model, with the metadata needed to run and evaluate it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from annotations.formats.image_io import find_near_duplicates
from annotations.schemes import Scheme
from ml_worker.features.image_sources import MemoryImageSource
from ml_worker.parallel import parallel_map
from ml_worker.types import Example, ImageSource, Model, Prediction, SupportsPredictMaps

TIMED_PHOTO_COUNT = 5


@dataclass
class Predictor:
    name: str
    scheme: Scheme
    model: Model
    training_hashes: dict[str, int]  # Perceptual hash by SHA-256, of every photo that its weights have trained on.
    metric: str
    grader: Predictor | None = None

    def predict(self, image_source: ImageSource, grades: Prediction | None = None) -> Prediction:
        """Pass `grades` if the grader has already run on this photo."""
        if grades is None and self.grader:
            grades = self.grader.predict_maps(image_source)
        return self.model.predict(image_source, grades)

    def predict_maps(self, image_source: ImageSource) -> Prediction:
        """Like `predict`, but the result may lack regions."""
        if isinstance(self.model, SupportsPredictMaps):
            return self.model.predict_maps(image_source)
        return self.predict(image_source)

    @property
    def is_box_only(self) -> bool:
        return self.metric.startswith("box_")

    def can_evaluate(self, example: Example) -> bool:
        return self.is_box_only or not example.has_boxes

    def has_trained_on(self, sha256: str, perceptual_hash: int) -> bool:
        """Return whether this model, its ancestors or its grader trained on the photo or a near-duplicate."""
        if sha256 in self.training_hashes or find_near_duplicates(perceptual_hash, self._perceptual_hashes).any():
            return True
        return self.grader is not None and self.grader.has_trained_on(sha256, perceptual_hash)

    def measure_seconds_per_photo(self, image_sources: Sequence[MemoryImageSource]) -> float:
        """Time file bytes to regions, with no stored features. The first photo is the warm-up."""
        first, *others = (MemoryImageSource(source.size, source.decode) for source in image_sources[:TIMED_PHOTO_COUNT])
        self.predict(MemoryImageSource(first.size, first.decode))
        started_at = time.perf_counter()
        photo_count = sum(1 for _ in parallel_map(self.predict, others or [first]))
        return round((time.perf_counter() - started_at) / photo_count, 3)

    @cached_property
    def _perceptual_hashes(self) -> np.ndarray:
        return np.array(list(self.training_hashes.values()), np.int64)
