"""Reads labeled directories, and trains and loads models outside a project, for the build and the benchmarks."""

import json
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch

from annotations.formats.dataset import Dataset, LoadedPhoto
from annotations.formats.file_index import FileIndex
from annotations.formats.image_io import decode_image
from annotations.schemes import STEEL_CORROSION
from ml_worker.features.encoding import BASE_ENCODER, DECODE_SIZE
from ml_worker.features.image_sources import FileImageSource
from ml_worker.features.weights import load_backbone, save_backbone
from ml_worker.models.registry import get_model_spec, import_model_module, load_trained_model
from ml_worker.models.segmenter.model import WARM_START_LEARNING_RATE_SCALE
from ml_worker.models.segmenter.network import create_heads
from ml_worker.training.checkpoint import save_weights
from ml_worker.types import Example, Model, ProgressCallback, TrainingConfig

PRETRAINED_DIRECTORY = Path(__file__).parent


def print_progress(fraction: float, message: str, **metrics: float) -> None:
    print(f"{fraction:4.0%} {message}", *(f"{name} {value:.3f}" for name, value in metrics.items()), file=sys.stderr)


def ignore_progress(fraction: float, message: str, **metrics: float) -> None:
    pass


def iterate_labeled_photos(directory: Path) -> Iterator[LoadedPhoto]:
    with FileIndex(directory) as file_index:
        yield from (photo for photo in Dataset(file_index, STEEL_CORROSION) if photo.is_labeled)


def read_examples(directory: Path, cache_directory: Path) -> list[Example]:
    """Return the labeled photos, sorted by SHA-256. Their features are cached in `cache_directory`."""
    cache_directory.mkdir(parents=True, exist_ok=True)
    examples = []
    for photo in iterate_labeled_photos(directory):
        read_image = partial(decode_image, photo.data, DECODE_SIZE)
        image_source = FileImageSource(photo.metadata.size, read_image, cache_directory / photo.sha256)
        examples.append(Example(image_source, photo.regions or (), source=photo.sha256))
    return sorted(examples, key=lambda example: example.source)


def load_model(family: str, weights_directory: Path | None = None, **overrides: Any) -> Model:
    """Load steel corrosion weights, by default the family's pretrained ones. `overrides` are `--set` keys."""
    spec = get_model_spec(family)
    if weights_directory is None:
        weights_directory = PRETRAINED_DIRECTORY / family
        manifest = json.loads((PRETRAINED_DIRECTORY / "manifest.json").read_text())
        overrides = manifest["families"][family]["settings"] | overrides
    return load_trained_model(spec, weights_directory, STEEL_CORROSION, spec.resolve_settings(overrides))


def train_model(
    family: str,
    examples: Sequence[Example],
    initial_weights_path: Path | None,
    output_directory: Path,
    report_progress: ProgressCallback = ignore_progress,
    **overrides: Any,
) -> Model:
    """Train as a project's training job does with the CPU preset, and load the result."""
    spec = get_model_spec(family)
    hyperparameters = spec.hyperparameters_class.from_settings(spec.resolve_settings(overrides))
    torch.manual_seed(hyperparameters.seed)
    import_model_module(spec).train_model(
        TrainingConfig(
            examples, STEEL_CORROSION, hyperparameters, initial_weights_path, output_directory, report_progress
        )
    )
    return load_model(family, output_directory, **overrides)


def train_new_segmenter(
    examples: Sequence[Example],
    image_size: int,
    output_directory: Path,
    report_progress: ProgressCallback = ignore_progress,
    **overrides: Any,
) -> Model:
    """Train new heads on a frozen DINOv2-small at `image_size`."""
    settings = get_model_spec("segmenter").resolve_settings(overrides)
    torch.manual_seed(settings["seed"])
    # The encoder is passed as part of the initial weights, but the heads are new and need the full learning rate.
    overrides["rate"] = settings["rate"] / WARM_START_LEARNING_RATE_SCALE
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        save_weights(create_heads(len(STEEL_CORROSION.labels) + 1, settings["members"]), directory)
        save_frozen_encoder(image_size, directory)
        return train_model("segmenter", examples, directory, output_directory, report_progress, **overrides)


def save_frozen_encoder(image_size: int, weights_directory: Path) -> None:
    save_backbone(load_backbone(BASE_ENCODER, image_size), weights_directory)
