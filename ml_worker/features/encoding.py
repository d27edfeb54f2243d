"""Encoder identities, a photo's features, and their stored format."""

import hashlib
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from safetensors.numpy import load, save

INPUT_SIZE = 448  # Of the base encoder, and of the masks that are polygonized. Photos are stretched to a square.
PATCH_GRID_SIZE = 32  # Of the base encoder.
FEATURE_CHANNELS = 320
EMBEDDING_SIZE = 96
THUMBNAIL_SIZE = 224
THUMBNAIL_JPEG_QUALITY = 94
DECODE_SIZE = 1000  # Photos are first reduced to this size, which lets a JPEG decode faster.
OUTPUT_GRID_SIZE = 112  # Models predict on a square grid of this size.
STEPS_PER_UNIT = 28  # Tokens have unit variance, so int8 covers 4.5 standard deviations.
ENCODER_FILE = "encoder.safetensors"


@dataclass(frozen=True)
class Encoder:
    """Identifies DINOv2-small at one input size, with or without fine-tuned adapters.

    Attributes:
        key: Names stored features and cached graphs.
        path: The file with the input size and the adapters. None for `BASE_ENCODER`.
    """

    key: str
    path: Path | None = field(default=None, compare=False)

    def copy_to(self, weights_directory: Path) -> None:
        """Make this the encoder of the weights in `weights_directory`."""
        if self.path:
            shutil.copyfile(self.path, weights_directory / ENCODER_FILE)


BASE_ENCODER = Encoder("dinov2s-448-pca320")


def find_encoder(weights_path: Path | None) -> Encoder:
    """Return the encoder stored in a weights directory or beside a weights file, or else `BASE_ENCODER`."""
    if weights_path is None:
        return BASE_ENCODER
    path = (weights_path if weights_path.is_dir() else weights_path.parent) / ENCODER_FILE
    if not path.is_file():
        return BASE_ENCODER
    return Encoder(f"dinov2s-{hashlib.sha256(path.read_bytes()).hexdigest()[:16]}", path)


def select_encoder(models: Iterable[object]) -> Encoder:
    """Return the `encoder` attribute of the first model that has one, or else `BASE_ENCODER`."""
    encoders = (getattr(model, "encoder", None) for model in models)
    return next((encoder for encoder in encoders if isinstance(encoder, Encoder)), BASE_ENCODER)


@dataclass(frozen=True)
class Features:
    tokens: np.ndarray  # int8, (FEATURE_CHANNELS, grid_size, grid_size). The grid size depends on the encoder.
    thumbnail: np.ndarray  # uint8 RGB, (THUMBNAIL_SIZE, THUMBNAIL_SIZE, 3).

    def compute_embedding(self) -> np.ndarray:
        """Return a float16 unit vector of length EMBEDDING_SIZE that describes the whole photo."""
        mean = self.tokens[:EMBEDDING_SIZE].mean((1, 2))
        return (mean / max(np.linalg.norm(mean), 1e-6)).astype(np.float16)

    def to_bytes(self) -> bytes:
        _, jpeg = cv2.imencode(".jpg", self.thumbnail[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, THUMBNAIL_JPEG_QUALITY])
        return save({"tokens": self.tokens, "picture": jpeg.ravel()})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Features":
        arrays = load(data)
        return cls(arrays["tokens"], cv2.imdecode(arrays["picture"], cv2.IMREAD_COLOR_RGB))
