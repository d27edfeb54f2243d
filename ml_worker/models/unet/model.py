"""U-Net, from segmentation-models-pytorch."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from segmentation_models_pytorch import Unet
from torch import nn
from torch.utils.data import default_collate

from annotations.geometry.masks import rasterize_regions
from annotations.schemes import Scheme
from ml_worker.data.loading import BatchLoader, augment_example, resize_to_batch
from ml_worker.device import get_device
from ml_worker.features.encoding import OUTPUT_GRID_SIZE
from ml_worker.features.network import normalize_pixels
from ml_worker.models.postprocessing import build_binary_prediction, build_graded_prediction, upsample_maps
from ml_worker.models.unet import UNetHyperparameters, get_capabilities
from ml_worker.training.checkpoint import load_matching_weights, load_weights, read_initial_state_dict, save_weights
from ml_worker.training.losses import compute_mask_loss, encode_one_hot
from ml_worker.training.trainer import Trainer
from ml_worker.training.validation import create_validation_callback, get_mask_examples, split_validation_set
from ml_worker.types import Example, ImageSource, Prediction, TrainingConfig

BINARY_THRESHOLD = 0.5


def _count_classes(scheme: Scheme, hyperparameters: UNetHyperparameters) -> int:
    return 2 if hyperparameters.output == "binary" else len(scheme.labels) + 1


def _create_network(scheme: Scheme, hyperparameters: UNetHyperparameters) -> nn.Module:
    network = Unet(hyperparameters.backbone, encoder_weights=None, classes=_count_classes(scheme, hyperparameters))
    return network.to(memory_format=torch.channels_last)


@dataclass(frozen=True)
class UNet:
    network: nn.Module
    scheme: Scheme
    hyperparameters: UNetHyperparameters

    @torch.no_grad()
    def predict(self, image_source: ImageSource, grades: Prediction | None = None) -> Prediction:
        logits = self.network(normalize_pixels(resize_to_batch(image_source, self.hyperparameters.image_size)))
        probabilities = F.adaptive_avg_pool2d(logits.softmax(1), OUTPUT_GRID_SIZE)[0].contiguous().cpu().numpy()
        if self.hyperparameters.output == "graded":
            return build_graded_prediction(probabilities, image_source.size)
        foreground = upsample_maps(probabilities)[1] > BINARY_THRESHOLD
        return build_binary_prediction(foreground, probabilities[1], grades, image_source.size, self.scheme)


def train_model(config: TrainingConfig[UNetHyperparameters]) -> None:
    hyperparameters = config.hyperparameters
    image_size = hyperparameters.image_size
    class_count = _count_classes(config.scheme, hyperparameters)
    state_dict = read_initial_state_dict(config.initial_weights_path)
    network = load_matching_weights(_create_network(config.scheme, hyperparameters), state_dict)
    validation_examples, examples = split_validation_set(get_mask_examples(config.examples), hyperparameters.seed)

    def transform_example(example: Example, rng: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
        pixels, regions = augment_example(example, rng, image_size)
        return pixels, torch.from_numpy(rasterize_regions(regions, (image_size, image_size)).clip(0, class_count - 1))

    loader = BatchLoader(examples, transform_example)

    def compute_loss(batch_size: int) -> torch.Tensor:
        pixels, labels = (tensor.to(get_device()) for tensor in default_collate(loader.load_batch(batch_size)))
        return compute_mask_loss(network(normalize_pixels(pixels)), encode_one_hot(labels, class_count))

    model = UNet(network, config.scheme, hyperparameters)
    metric = get_capabilities(hyperparameters).primary_metric
    validate = create_validation_callback(model, validation_examples, config.scheme, metric)
    Trainer(network, compute_loss, len(examples), config, validate).fit()
    save_weights(network, config.output_directory)


def load_model(directory: Path, scheme: Scheme, hyperparameters: UNetHyperparameters) -> UNet:
    return UNet(load_weights(_create_network(scheme, hyperparameters), directory), scheme, hyperparameters)
