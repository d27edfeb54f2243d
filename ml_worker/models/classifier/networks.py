"""Each network computes feature maps, then logits, so that Grad-CAM can differentiate between the two."""

import cv2
import torch
import torch.nn.functional as F
from torch import nn

from ml_worker.features.batches import stack_tokens
from ml_worker.features.encoding import FEATURE_CHANNELS, PATCH_GRID_SIZE, Features
from ml_worker.models.backbones import Backbone
from ml_worker.training.checkpoint import StateDict

HIDDEN_CHANNELS = 64
COLOR_CHANNELS = 6
LAB_SCALES = (10, 1.3, 2)
TOP_PATCH_COUNT = 16
RELEASED_MODULE_NAMES = {"patches": "backbone", "decide": "head"}  # In weights from releases 0.1.0 and 0.2.0.
INPUT_WEIGHT_KEY = "backbone.1.weight"


def build_input_maps(features: Features) -> torch.Tensor:
    """Return the tokens and each patch's color deviation, (FEATURE_CHANNELS + COLOR_CHANNELS, H, W).

    DINOv2 is trained to be invariant to color, which distinguishes rust from other damage.
    """
    lab = torch.from_numpy(cv2.cvtColor(features.thumbnail, cv2.COLOR_RGB2LAB)).permute(2, 0, 1).float()
    deviations = F.avg_pool2d(lab - lab.mean((1, 2), keepdim=True), 4) / torch.tensor(LAB_SCALES).view(3, 1, 1)
    tokens = stack_tokens([features])[0]
    colors = F.adaptive_max_pool2d(torch.cat([deviations, -deviations]), PATCH_GRID_SIZE)
    return torch.cat([tokens, colors.to(tokens.device)])


def convert_state_dict(state_dict: StateDict) -> StateDict:
    """Convert weights that earlier releases stored. Their files are content-addressed, so they can't be migrated."""
    converted = {}
    for key, value in state_dict.items():
        module_name, separator, suffix = key.partition(".")
        converted[RELEASED_MODULE_NAMES.get(module_name, module_name) + separator + suffix] = value
    input_weight = converted.get(INPUT_WEIGHT_KEY)
    if input_weight is not None and input_weight.shape[1] == FEATURE_CHANNELS:  # 0.1.0 had no color channels.
        converted[INPUT_WEIGHT_KEY] = F.pad(input_weight, (0, 0, 0, 0, 0, COLOR_CHANNELS))
    return converted


class FeatureClassifier(nn.Module):
    """Combines mean pooling with top-k pooling, because damage often covers a small part of the photo."""

    def __init__(self, class_count: int) -> None:
        super().__init__()
        self.backbone = nn.Sequential(
            nn.Dropout2d(0.2),
            nn.Conv2d(FEATURE_CHANNELS + COLOR_CHANNELS, HIDDEN_CHANNELS, 1),
            nn.GELU(),
            nn.AvgPool2d(2),
        )
        self.head = nn.Sequential(nn.Dropout(0.3), nn.Linear(2 * HIDDEN_CHANNELS, class_count))

    def compute_logits(self, feature_maps: torch.Tensor) -> torch.Tensor:
        patches = feature_maps.flatten(2)
        return self.head(torch.cat([patches.mean(2), patches.topk(TOP_PATCH_COUNT, dim=2).values.mean(2)], dim=1))


class PixelClassifier(nn.Module):
    """A backbone with the concrete paper's head: pooling, dense 128, dropout 0.4, dense."""

    def __init__(self, class_count: int, backbone_name: str, freeze_backbone: bool) -> None:
        super().__init__()
        self.backbone = Backbone(backbone_name, freeze_backbone)
        self.head = nn.Sequential(
            nn.Linear(self.backbone.out_channels, 128), nn.ReLU(), nn.Dropout(0.4), nn.Linear(128, class_count)
        )

    def compute_logits(self, feature_maps: torch.Tensor) -> torch.Tensor:
        return self.head(feature_maps.mean((2, 3)))
