"""The segmentation head: a context network over the patch tokens, and a shallow RGB branch that refines edges."""

from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import nn

from ml_worker.features.encoding import FEATURE_CHANNELS
from ml_worker.features.network import scale_by_component_rank

HIDDEN_WIDTH = 96
DETAIL_CHANNELS = 12
CHANNEL_DROPOUT_RATE = 0.05
PATCH_DROPOUT_RATE = 0.2  # Forces the head to use the context of a patch.
# Chosen by cross-validation. False negatives cost more IoU than false positives, and this weight on the critical
# label raises its recall without lowering IoU.
BACKGROUND_WEIGHT = 0.7
CRITICAL_WEIGHT = 2.0
# Weights from 0.2.0 and earlier are named by their hash, so their keys are converted on load.
MODULE_NAMES_BY_LEGACY_NAME = {
    "patches": "patch_projection",
    "nearby": "depthwise_conv",
    "overall": "global_projection",
    "mix": "mlp",
    "decide": "head",
    "colour": "color_stem",
    "edges": "refinement_head",
}


class ContextBlock(nn.Module):
    """Mixes each position with its neighbors and with the image mean. Tensors are channels-last."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.depthwise_conv = nn.Conv2d(width, width, 3, padding=1, groups=width)
        self.global_projection = nn.Linear(width, width)
        self.mlp = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.GELU(), nn.Linear(width, width))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        local_features = self.depthwise_conv(features.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return features + self.mlp(local_features + self.global_projection(features.mean((1, 2), keepdim=True)))


class SegmentationHead(nn.Module):
    """Accepts tokens on any grid of even size."""

    def __init__(self, class_count: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout2d(CHANNEL_DROPOUT_RATE)
        self.patch_projection = nn.Linear(FEATURE_CHANNELS, HIDDEN_WIDTH)
        self.context = nn.Sequential(ContextBlock(HIDDEN_WIDTH), ContextBlock(HIDDEN_WIDTH))
        self.head = nn.Sequential(
            nn.LayerNorm(HIDDEN_WIDTH), nn.ReLU(), nn.Linear(HIDDEN_WIDTH, DETAIL_CHANNELS + class_count)
        )
        self.color_stem = nn.Conv2d(3, DETAIL_CHANNELS, 4, stride=2, padding=1)
        self.refinement_head = nn.Sequential(
            nn.ReLU(),
            nn.Conv2d(DETAIL_CHANNELS, DETAIL_CHANNELS, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(DETAIL_CHANNELS, class_count, 1),
        )

    def compute_coarse_maps(self, tokens: torch.Tensor) -> torch.Tensor:
        """Return DETAIL_CHANNELS maps for the RGB branch, then one logit per class, on the token grid."""
        if self.training:
            tokens = tokens * (torch.rand_like(tokens[:, :1]) > PATCH_DROPOUT_RATE)
        tokens = scale_by_component_rank(self.dropout(tokens))
        patches = self.patch_projection(tokens.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        context = self.context(F.avg_pool2d(patches.relu(), 2).permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        merged = patches + F.interpolate(context, scale_factor=2, mode="bilinear")
        return self.head(merged.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)

    def refine_logits(self, coarse_maps: torch.Tensor, thumbnails: torch.Tensor) -> torch.Tensor:
        """Return logits at half the resolution of `thumbnails`."""
        color = self.color_stem(thumbnails)
        upsampled = F.interpolate(coarse_maps, color.shape[2:], mode="bilinear")
        return upsampled[:, DETAIL_CHANNELS:] + self.refinement_head(upsampled[:, :DETAIL_CHANNELS] + color)

    def forward(self, tokens: torch.Tensor, thumbnails: torch.Tensor) -> torch.Tensor:
        return self.refine_logits(self.compute_coarse_maps(tokens), thumbnails)


def create_heads(class_count: int, ensemble_size: int) -> nn.ModuleList:
    return nn.ModuleList(SegmentationHead(class_count) for _ in range(ensemble_size))


def convert_legacy_keys(state_dict: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    return {
        ".".join(MODULE_NAMES_BY_LEGACY_NAME.get(part, part) for part in key.split(".")): tensor
        for key, tensor in state_dict.items()
    }


def combine_ensemble_logits(logits: torch.Tensor, critical_label: int | None) -> torch.Tensor:
    """Map logits, (heads, batch, classes, height, width), to class-weighted mean probabilities."""
    votes = logits.contiguous().softmax(2).sum(0)
    votes[:, 0] *= BACKGROUND_WEIGHT
    if critical_label:
        votes[:, critical_label] *= CRITICAL_WEIGHT
    return votes / votes.sum(1, keepdim=True)
