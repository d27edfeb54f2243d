"""The inputs, outputs and protocols that every model family shares."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, Protocol, Self, TypeVar, runtime_checkable

import numpy as np
from PIL import Image

from annotations.geometry.regions import Region, Size
from annotations.hyperparameters import Hyperparameters
from annotations.schemes import Scheme
from ml_worker.features.encoding import BASE_ENCODER, DECODE_SIZE, Encoder, Features

HyperparametersT = TypeVar("HyperparametersT", bound=Hyperparameters, covariant=True)


class ImageSource(Protocol):
    """A photo that is decoded and encoded lazily."""

    @property
    def size(self) -> Size: ...

    def get_features(self, encoder: Encoder = BASE_ENCODER) -> Features: ...

    def get_image(self, max_size: int = DECODE_SIZE, /) -> Image.Image:
        """Return the upright RGB image, at most `max_size` pixels wide and high."""


@dataclass(frozen=True)
class Example:
    image_source: ImageSource
    regions: Sequence[Region] = ()
    tag: int | None = None
    source: str = ""  # The photo's SHA-256. Augmented copies have their original's.

    @property
    def has_masks(self) -> bool:
        return self.tag is None and not self.has_boxes

    @property
    def has_boxes(self) -> bool:
        """A box is not ground truth for pixels."""
        return any(region.is_box for region in self.regions)


@dataclass(frozen=True)
class Detections:
    """A detector's candidates in descending score order. They may overlap."""

    labels: np.ndarray  # (N,)
    scores: np.ndarray  # (N,)
    boxes: np.ndarray  # (N, 4): left, top, right, bottom, as fractions of the photo.
    masks: np.ndarray | None  # (N, INPUT_SIZE, INPUT_SIZE), bool.
    confidence: float = 0.0  # The score threshold for a region.


@dataclass(frozen=True)
class Prediction:
    """The outputs that a family supports. Each map covers the whole photo, whatever its aspect ratio."""

    regions: Sequence[Region] = ()  # Label 0 marks an ungraded region.
    probabilities: np.ndarray | None = None  # (label_count + 1, H, W). Channel 0 is the background.
    heatmap: np.ndarray | None = None  # (H, W), from 0 to 1: the evidence for a finding.
    tags: np.ndarray | None = None  # (label_count,) probabilities.
    detections: Detections | None = None

    @property
    def tag(self) -> int | None:
        return None if self.tags is None else int(self.tags.argmax()) + 1


@dataclass(frozen=True)
class Explanation:
    stages: dict[str, np.ndarray]  # RGB images by title, in pipeline order.
    inertias: dict[int, float] | None = None  # Within-cluster sum of squares, by cluster count.
    cluster_count: int | None = None


class ProgressCallback(Protocol):
    def __call__(self, fraction: float, message: str, **metrics: float) -> None: ...


@dataclass(frozen=True)
class TrainingConfig(Generic[HyperparametersT]):
    examples: Sequence[Example]
    scheme: Scheme
    hyperparameters: HyperparametersT
    initial_weights_path: Path | None  # A version's directory, or a weights file.
    output_directory: Path
    report_progress: ProgressCallback
    checkpoint_directory: Path | None = None
    max_steps: int | None = None  # For smoke tests.

    def scale_learning_rate(self, factor: float) -> Self:
        learning_rate = self.hyperparameters.learning_rate * factor
        return replace(self, hyperparameters=replace(self.hyperparameters, learning_rate=learning_rate))


class Model(Protocol):
    def predict(self, image_source: ImageSource, grades: Prediction | None = None, /) -> Prediction:
        """Must be thread-safe. `grades` is the prediction of its `grader_family` for the same photo."""


@runtime_checkable
class SupportsPredictMaps(Protocol):
    def predict_maps(self, image_source: ImageSource, /) -> Prediction:
        """Return a prediction without regions, which skips polygonization."""


class SupportsExplain(Protocol):
    def explain_prediction(self, image_source: ImageSource, /) -> Explanation: ...
