"""Trains and runs a family for a few steps on synthetic photos, with the device and loaders of a real run."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from PIL import Image, ImageDraw

from annotations.geometry.regions import Region, serialize_regions
from annotations.hyperparameters import Settings
from annotations.model_specs import ModelSpec
from annotations.schemes import CORROSION_TAGS, STEEL_CORROSION, Scheme
from ml_worker.features.image_sources import MemoryImageSource
from ml_worker.models.launcher import train_in_subprocess
from ml_worker.models.registry import load_trained_model
from ml_worker.training.messages import ExampleRecord, ProgressEvent, TrainingRequest

PHOTO_COUNT = 2
PHOTO_SIZE = (320, 240)
STEP_COUNT = 3
# Random weights need no download.
OVERRIDES = {"preset": "cpu", "weights": "none", "batch": 2, "side": 128}
PIXEL_BACKBONE = "resnet50"


@dataclass(frozen=True)
class SmokeTestResult:
    device_message: str
    loss: float


def iterate_variants(spec: ModelSpec) -> Iterator[Settings]:
    """Yield the overrides for each training path: a family that trains on features may train on pixels too."""
    yield {}
    if spec.get_capabilities({}).uses_shared_features:
        yield {"backbone": PIXEL_BACKBONE} if "backbone" in spec.defaults else {"frozen": 0}


def run_smoke_test(spec: ModelSpec, variant: Settings) -> SmokeTestResult:
    """Raise whatever training, loading or prediction raises."""
    scheme = STEEL_CORROSION if spec.supports_scheme(STEEL_CORROSION) else CORROSION_TAGS
    overrides = {key: value for key, value in OVERRIDES.items() if key in (*spec.defaults, "preset")}
    settings = spec.resolve_settings({**overrides, **variant})
    events: list[ProgressEvent] = []
    with tempfile.TemporaryDirectory(prefix="gusset-smoke-test-") as directory_name:
        directory = Path(directory_name)
        records = [_write_synthetic_photo(directory, index, scheme) for index in range(PHOTO_COUNT)]
        request = TrainingRequest(spec.key, settings, scheme.to_json(), records, max_steps=STEP_COUNT)
        model = load_trained_model(spec, train_in_subprocess(request, directory, events.append), scheme, settings)
        with Image.open(directory / records[0].sha256) as image:
            model.predict(MemoryImageSource.from_image(image))
    return SmokeTestResult(
        device_message=next(event.message for event in events if event.message.startswith("Training on")),
        loss=[event.metrics["loss"] for event in events if event.metrics][-1],
    )


def _write_synthetic_photo(directory: Path, index: int, scheme: Scheme) -> ExampleRecord:
    """Write gray noise with one brown rectangle."""
    rng = np.random.default_rng(index)
    image = Image.fromarray(rng.integers(140, 180, (*PHOTO_SIZE[::-1], 3), np.uint8))
    left, top = rng.integers(20, 60, 2).tolist()
    bounds = (left, top, left + 200, top + 150)
    ImageDraw.Draw(image).rectangle(bounds, fill="saddlebrown")
    name = f"synthetic-{index}"
    image.save(directory / name, "JPEG")
    label = index + 1
    if scheme.has_tags:
        return ExampleRecord(name, index, PHOTO_SIZE, [], label)
    regions = serialize_regions([Region(label, shapely.MultiPolygon([shapely.box(*bounds)]))])
    return ExampleRecord(name, index, PHOTO_SIZE, regions, None)
