"""The per-photo inputs of the click decoder, which the browser downloads."""

import gzip

import cv2
import numpy as np
from safetensors.numpy import save

from ml_worker.features.encoding import OUTPUT_GRID_SIZE, Features

COMPRESSION_LEVEL = 1


def create_click_maps(features: Features, probabilities: np.ndarray | None) -> dict[str, np.ndarray]:
    """Return the `tokens` and `probabilities` inputs of `ClickGraph`. Without a pre-fill, only `tokens`.

    Args:
        features: From any encoder.
        probabilities: The pre-fill's, (classes, height, width), or None.
    """
    if probabilities is None:
        return {"tokens": features.tokens}
    size = (OUTPUT_GRID_SIZE, OUTPUT_GRID_SIZE)
    resized = np.stack([cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in probabilities])
    # The square root keeps small probabilities distinct in eight bits.
    return {"tokens": features.tokens, "probabilities": (np.sqrt(resized.clip(0, 1)) * 255).round().astype(np.uint8)}


def serialize_click_maps(click_maps: dict[str, np.ndarray]) -> bytes:
    """Return gzipped safetensors, as `frontend/src/interactive-segmentation/click-maps.ts` reads them."""
    return gzip.compress(save(click_maps), COMPRESSION_LEVEL, mtime=0)
