"""Grad-CAM and its visualization."""

from collections.abc import Callable

import cv2
import numpy as np
import torch
import torch.nn.functional as F

from ml_worker.features.encoding import OUTPUT_GRID_SIZE


def compute_grad_cam(
    feature_maps: torch.Tensor, compute_logit: Callable[[torch.Tensor], torch.Tensor]
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the map before the ReLU, (OUTPUT_GRID_SIZE, OUTPUT_GRID_SIZE), and the logit that it explains.

    `feature_maps` is (1, C, H, W).
    """
    with torch.enable_grad():
        feature_maps = feature_maps.detach().requires_grad_()
        logit = compute_logit(feature_maps).squeeze()
        (gradient,) = torch.autograd.grad(logit, feature_maps)
    signed_map = (gradient.sum((2, 3), keepdim=True) * feature_maps.detach()).sum(1, keepdim=True)
    return F.interpolate(signed_map, OUTPUT_GRID_SIZE, mode="bilinear")[0, 0], logit.detach()


def resize_like(values: np.ndarray, reference: np.ndarray, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
    return cv2.resize(values, reference.shape[1::-1], interpolation=interpolation)


def apply_color_map(heatmap: np.ndarray) -> np.ndarray:
    """Convert values from 0 to 1, (H, W), to RGB uint8, (H, W, 3)."""
    return cv2.applyColorMap((heatmap.clip(0, 1) * 255).astype(np.uint8), cv2.COLORMAP_TURBO)[..., ::-1]


def build_heatmap_stages(image: np.ndarray, heatmap: np.ndarray) -> dict[str, np.ndarray]:
    colors = apply_color_map(resize_like(heatmap, image))
    return {"Photo": image, "Grad-CAM": colors, "Overlay": image // 2 + colors // 2}
