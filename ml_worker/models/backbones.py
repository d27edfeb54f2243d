"""Convolutional backbones for the classifiers that train on pixels."""

from itertools import pairwise
from typing import Self, cast

import timm
import torch
from torch import nn

from ml_worker.features.network import normalize_pixels

SMALL_CNN_CHANNELS = (3, 16, 32, 64, 128)


def _create_small_cnn() -> nn.Module:
    blocks = (
        nn.Sequential(
            nn.Conv2d(in_channels, out_channels, 3, padding=1), nn.MaxPool2d(2), nn.BatchNorm2d(out_channels), nn.ReLU()
        )
        for in_channels, out_channels in pairwise(SMALL_CNN_CHANNELS)
    )
    return nn.Sequential(*blocks)


class Backbone(nn.Module):
    """Maps uint8 pixels (N, 3, H, W) to the last feature maps. Freezing also fixes the batch norm statistics."""

    def __init__(self, name: str, is_frozen: bool) -> None:
        super().__init__()
        is_small_cnn = name == "small_cnn"
        self.layers = _create_small_cnn() if is_small_cnn else timm.create_model(name, num_classes=0, global_pool="")
        self.out_channels = SMALL_CNN_CHANNELS[-1] if is_small_cnn else cast(int, self.layers.num_features)
        self.is_frozen = is_frozen
        self.requires_grad_(not is_frozen).to(memory_format=torch.channels_last)

    def train(self, mode: bool = True) -> Self:
        return super().train(mode and not self.is_frozen)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.layers(normalize_pixels(pixels))
