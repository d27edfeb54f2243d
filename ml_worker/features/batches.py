"""Converts features to the tensors that heads take."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F

from ml_worker.device import get_device
from ml_worker.features.encoding import STEPS_PER_UNIT, Features
from ml_worker.features.network import normalize_thumbnails


def stack_tokens(batch: Sequence[Features], grid_size: int | None = None) -> torch.Tensor:
    """Return whitened tokens, (batch, FEATURE_CHANNELS, grid_size, grid_size), on the device.

    If `grid_size` is given and is not the encoder's, the tokens are interpolated.
    """
    tokens = torch.from_numpy(np.stack([features.tokens for features in batch])).to(get_device())
    tokens = tokens.contiguous(memory_format=torch.channels_last) / STEPS_PER_UNIT
    return tokens if grid_size in (None, tokens.shape[-1]) else F.interpolate(tokens, grid_size, mode="bilinear")


def stack_images(batch: Sequence[Features]) -> torch.Tensor:
    """Return normalized thumbnails, (batch, 3, THUMBNAIL_SIZE, THUMBNAIL_SIZE), on the device."""
    thumbnails = torch.from_numpy(np.stack([features.thumbnail for features in batch])).to(get_device())
    return normalize_thumbnails(thumbnails.permute(0, 3, 1, 2))
