import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from annotations.geometry.regions import deserialize_regions
from annotations.schemes import STEEL_CORROSION
from ml_worker.features.batch_augmentation import AugmentationConfig, BatchSampler
from ml_worker.features.encoding import BASE_ENCODER, ENCODER_FILE
from ml_worker.features.image_sources import MemoryImageSource
from ml_worker.features.weights import load_backbone, save_backbone
from ml_worker.models.segmenter import SPEC, model, objectives
from ml_worker.models.segmenter.network import create_heads
from ml_worker.training.checkpoint import save_weights
from ml_worker.types import Example, TrainingConfig
from tests.support.synthetic import generate_scene

IMAGE_SIZE = 112


def create_example(seed):
    image, patches = generate_scene(seed)
    regions = deserialize_regions({"label": grade, "polygons": [[points]]} for grade, points in patches)
    return Example(MemoryImageSource.from_image(image), regions, source=str(seed))


@pytest.fixture
def initial_directory(tmp_path, monkeypatch):
    """Untrained weights with a low-resolution encoder."""
    monkeypatch.setattr(model, "MIN_SAMPLES_PER_EPOCH", 1)
    save_weights(create_heads(class_count=4, ensemble_size=1), tmp_path / "initial")
    save_backbone(load_backbone(BASE_ENCODER, IMAGE_SIZE), tmp_path / "initial")
    return tmp_path / "initial"


def train_segmenter(initial_directory, **overrides):
    hyperparameters = SPEC.hyperparameters_class.from_settings({"members": 1, "epochs": 2, "batch": 2, **overrides})
    output_directory = initial_directory.with_name("output")
    examples = [create_example(seed) for seed in range(3)]
    model.train_model(
        TrainingConfig(
            examples, STEEL_CORROSION, hyperparameters, initial_directory, output_directory, lambda *_, **__: None
        )
    )
    return model.load_model(output_directory, STEEL_CORROSION, hyperparameters)


def test_fine_tuning_stores_trained_adapters(initial_directory, monkeypatch):
    monkeypatch.setattr(objectives, "MAX_RESIDENT_IMAGE_COUNT", 1)
    segmenter = train_segmenter(initial_directory, frozen=0)
    assert load_backbone(segmenter.encoder).image_size == IMAGE_SIZE
    assert load_file(segmenter.encoder.path)["blocks.11.qkv.adapter.up"].abs().sum() > 0


@pytest.mark.slow
def test_frozen_training_keeps_initial_encoder(initial_directory):
    segmenter = train_segmenter(initial_directory)
    assert segmenter.encoder.path.read_bytes() == (initial_directory / ENCODER_FILE).read_bytes()
    assert create_example(0).image_source.get_features(segmenter.encoder).tokens.shape == (320, 8, 8)


def test_augmented_masks_stay_aligned_with_images():
    torch.manual_seed(0)
    masks = (torch.rand(6, 1, 4, 4) > 0.6).repeat_interleave(32, 2).repeat_interleave(32, 3).byte()
    config = AugmentationConfig(color_strength=0, clean_crop_rate=0.3, inset_rate=0.5)
    sampler = BatchSampler(masks.repeat(1, 3, 1, 1) * 255, masks[:, 0], None, config)
    images, labels = sampler.sample_batch(32, 128, 128)
    assert np.all(((images[:, 0] > 127) == labels).float().mean((1, 2)).numpy() > 0.97)
