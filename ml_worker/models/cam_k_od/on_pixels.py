"""The paper's network: a frozen ImageNet ResNet50 and a convolution with 1,024 channels, on 224-pixel tiles."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import default_collate

from annotations.schemes import Scheme
from ml_worker.data.augmentation import FULL_WINDOW, Augmentation, sample_crop_window
from ml_worker.data.loading import BatchLoader, convert_to_tensor, resize_to_batch
from ml_worker.device import get_device
from ml_worker.features.encoding import INPUT_SIZE
from ml_worker.models.backbones import Backbone
from ml_worker.models.cam_k_od.network import MIN_POSITIVE_FRACTION, TileClassifier, has_findings
from ml_worker.models.postprocessing import rasterize_example
from ml_worker.training.trainer import LossFunction
from ml_worker.types import Example, ImageSource

HIDDEN_CHANNELS = 1024
TILE_SIZE = 224
TILE_SCALE_RANGE = (0.2, 0.5)  # Fractions of the photo's width and height.
MAX_SAMPLING_ATTEMPTS = 30


def sample_tile_window(mask: np.ndarray, is_positive: bool, rng: np.random.Generator) -> np.ndarray | None:
    """Return the corners of a random positive or negative tile, as fractions of the photo, if one is found."""
    for _ in range(MAX_SAMPLING_ATTEMPTS):
        window = sample_crop_window(rng, *TILE_SCALE_RANGE)
        left, top = np.floor(window[0] * len(mask)).astype(int)
        right, bottom = np.ceil(window[1] * len(mask)).astype(int)
        fraction = (mask[top:bottom, left:right] > 0).mean()
        if fraction > MIN_POSITIVE_FRACTION if is_positive else fraction == 0:
            return window
    return None


def _sample_tile(example: Example, rng: np.random.Generator, scheme: Scheme) -> tuple[torch.Tensor, bool]:
    window = FULL_WINDOW
    is_positive = has_findings(example, scheme)
    if example.has_masks:
        mask = rasterize_example(example)
        for target in rng.permutation([True, False]).tolist():
            if (tile_window := sample_tile_window(mask, target, rng)) is not None:
                window = tile_window
                is_positive = target
                break
    augmentation = Augmentation.sample((), example.image_source.size, rng, crop=False)
    augmentation = replace(augmentation, window=window, image_size=TILE_SIZE)
    return convert_to_tensor(augmentation.apply_to_image(example.image_source.get_image())), is_positive


class PixelTileClassifier(TileClassifier):
    def __init__(self, freeze_backbone: bool) -> None:
        backbone = Backbone("resnet50", freeze_backbone)
        convolution = nn.Conv2d(backbone.out_channels, HIDDEN_CHANNELS, 3, padding=1)
        super().__init__(nn.Sequential(backbone, convolution, nn.ReLU()), HIDDEN_CHANNELS, hidden_size=256)

    def preprocess_image(self, image_source: ImageSource) -> tuple[torch.Tensor, np.ndarray]:
        return resize_to_batch(image_source, INPUT_SIZE), np.asarray(image_source.get_image())

    def create_loss_function(self, examples: Sequence[Example], scheme: Scheme, seed: int) -> LossFunction:
        loader = BatchLoader(examples, partial(_sample_tile, scheme=scheme))

        def compute_loss(batch_size: int) -> torch.Tensor:
            tiles, targets = (tensor.to(get_device()) for tensor in default_collate(loader.load_batch(batch_size)))
            logits = self.dense(self.convolutions(tiles).mean((2, 3)))[:, 0]
            return F.binary_cross_entropy_with_logits(logits, targets.float())

        return compute_loss
