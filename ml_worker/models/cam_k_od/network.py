"""The paper's tile classifier: convolution, global pooling, dense, dropout, dense."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from annotations.schemes import Scheme
from ml_worker.models.grad_cam import compute_grad_cam
from ml_worker.training.trainer import LossFunction
from ml_worker.types import Example, ImageSource

# A tile is positive above this labeled fraction, negative at 0, and excluded in between.
MIN_POSITIVE_FRACTION = 0.25


def has_findings(example: Example, scheme: Scheme) -> bool:
    return bool(example.regions) if example.tag is None else example.tag != scheme.clean_id


class TileClassifier(nn.Module):
    threshold: torch.Tensor  # Binarizes the clustered heatmap.

    def __init__(self, convolutions: nn.Module, channel_count: int, hidden_size: int) -> None:
        super().__init__()
        self.convolutions = convolutions
        self.dense = nn.Sequential(
            nn.Linear(channel_count, hidden_size), nn.GELU(), nn.Dropout(0.5), nn.Linear(hidden_size, 1)
        )
        self.register_buffer("threshold", torch.tensor(0.5))

    def preprocess_image(self, image_source: ImageSource) -> tuple[torch.Tensor, np.ndarray]:
        """Return the network's input as a batch of one, and the RGB image at any size."""
        raise NotImplementedError

    def create_loss_function(self, examples: Sequence[Example], scheme: Scheme, seed: int) -> LossFunction:
        raise NotImplementedError

    @torch.no_grad()
    def compute_heatmap(self, inputs: torch.Tensor) -> np.ndarray:
        """Return the sigmoid of the signed Grad-CAM map, shifted so that its mean is the photo's logit.

        The paper's ReLU and max-scaling would give even a clean photo a region with the value 1.
        """
        signed_map, logit = compute_grad_cam(self.convolutions(inputs), lambda maps: self.dense(maps.mean((2, 3))))
        return (signed_map - signed_map.mean() + logit).sigmoid().cpu().numpy()
