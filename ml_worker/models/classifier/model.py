"""Trains and runs a classifier, on the shared features or on pixels."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch.utils.data import default_collate

from annotations.schemes import Scheme
from ml_worker.data.loading import BatchLoader, Transform, compute_balanced_weights, convert_to_tensor, resize_to_batch
from ml_worker.device import get_device
from ml_worker.models.classifier import ClassifierHyperparameters
from ml_worker.models.classifier.networks import (
    FeatureClassifier,
    PixelClassifier,
    build_input_maps,
    convert_state_dict,
)
from ml_worker.models.grad_cam import build_heatmap_stages, compute_grad_cam
from ml_worker.training.checkpoint import load_matching_weights, read_initial_state_dict, save_weights
from ml_worker.training.trainer import Trainer
from ml_worker.training.validation import create_validation_callback, split_validation_set
from ml_worker.types import Example, Explanation, ImageSource, Prediction, TrainingConfig

MIN_SAMPLES_PER_EPOCH = 96
FINE_TUNING_RATE_SCALE = 0.25  # The learning rate that suits a new head would destroy a pretrained backbone.
LABEL_SMOOTHING = 0.05

TaggedSample = tuple[torch.Tensor, int | None]


@dataclass(frozen=True)
class Classifier:
    network: FeatureClassifier | PixelClassifier
    image_size: int

    @torch.no_grad()
    def predict(self, image_source: ImageSource, grades: Prediction | None = None) -> Prediction:
        if isinstance(self.network, FeatureClassifier):
            inputs = build_input_maps(image_source.get_features())[None]
        else:
            inputs = resize_to_batch(image_source, self.image_size)
        feature_maps = self.network.backbone(inputs)
        probabilities = self.network.compute_logits(feature_maps)[0].softmax(0)
        signed_map, _ = compute_grad_cam(
            feature_maps, lambda maps: self.network.compute_logits(maps)[0, probabilities.argmax()]
        )
        heatmap = signed_map.relu() / signed_map.max().clamp(min=1e-6)
        return Prediction(tags=probabilities.cpu().numpy(), heatmap=heatmap.cpu().numpy())

    def explain_prediction(self, image_source: ImageSource) -> Explanation:
        heatmap = np.asarray(self.predict(image_source).heatmap)
        return Explanation(build_heatmap_stages(np.asarray(image_source.get_image()), heatmap))


def _create_network(
    scheme: Scheme, backbone_name: str, freeze_backbone: bool = True
) -> FeatureClassifier | PixelClassifier:
    if backbone_name == "dinov2":
        return FeatureClassifier(len(scheme.labels))
    return PixelClassifier(len(scheme.labels), backbone_name, freeze_backbone)


def _load_feature_sample(example: Example, rng: np.random.Generator) -> TaggedSample:
    return build_input_maps(example.image_source.get_features()), example.tag


def _create_pixel_transform(image_size: int) -> Transform[TaggedSample]:
    """Return the concrete paper's augmentation."""
    from torchvision.transforms import InterpolationMode, v2  # Slow to import, and unused on features.

    padded_scale = 1.5
    augment = v2.Compose(
        [
            v2.RandomHorizontalFlip(),
            v2.RandomVerticalFlip(),
            v2.Pad(image_size // 4, padding_mode="reflect"),  # Black corners would resemble cracks.
            v2.RandomAffine(20, (0.1 / padded_scale,) * 2, (0.85, 1.15), interpolation=InterpolationMode.BILINEAR),
            v2.CenterCrop(image_size),
            v2.ColorJitter(brightness=0.1),
        ]
    )

    def transform_example(example: Example, rng: np.random.Generator) -> TaggedSample:
        image = example.image_source.get_image().resize((image_size, image_size), Image.Resampling.BICUBIC)
        return convert_to_tensor(augment(image)), example.tag

    return transform_example


def train_model(config: TrainingConfig[ClassifierHyperparameters]) -> None:
    hyperparameters = config.hyperparameters
    is_pretrained = config.initial_weights_path is not None
    freeze_backbone = is_pretrained and bool(hyperparameters.freeze_backbone)
    network = _create_network(config.scheme, hyperparameters.backbone, freeze_backbone)
    load_matching_weights(network, convert_state_dict(read_initial_state_dict(config.initial_weights_path)))
    uses_pixels = isinstance(network, PixelClassifier)
    validation_examples, other_examples = split_validation_set(config.examples, hyperparameters.seed)
    examples = other_examples if hyperparameters.early_stopping_patience else config.examples
    loader = BatchLoader(
        examples,
        _create_pixel_transform(hyperparameters.image_size) if uses_pixels else _load_feature_sample,
        compute_balanced_weights(np.array([example.tag for example in examples])),
        use_workers=uses_pixels,
    )

    def compute_loss(batch_size: int) -> torch.Tensor:
        inputs, tags = (tensor.to(get_device()) for tensor in default_collate(loader.load_batch(batch_size)))
        logits = network.compute_logits(network.backbone(inputs))
        return F.cross_entropy(logits, tags - 1, label_smoothing=LABEL_SMOOTHING)

    if is_pretrained and uses_pixels and not freeze_backbone:
        config = config.scale_learning_rate(FINE_TUNING_RATE_SCALE)
    model = Classifier(network, hyperparameters.image_size)
    Trainer(
        network,
        compute_loss,
        max(len(examples), MIN_SAMPLES_PER_EPOCH),
        config,
        create_validation_callback(model, validation_examples, config.scheme, "macro_f1"),
        early_stopping_patience=hyperparameters.early_stopping_patience,
    ).fit()
    save_weights(network, config.output_directory)


def load_model(directory: Path, scheme: Scheme, hyperparameters: ClassifierHyperparameters) -> Classifier:
    network = _create_network(scheme, hyperparameters.backbone)
    network.load_state_dict(convert_state_dict(read_initial_state_dict(directory)))
    return Classifier(network.to(get_device()).eval(), hyperparameters.image_size)
