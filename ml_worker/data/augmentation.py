"""Crops, flips and changes the exposure of one training photo, and transforms its regions to match."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely
from PIL import Image

from annotations.geometry.regions import Region, Size
from annotations.geometry.repair import clip_to_image
from ml_worker.features.encoding import INPUT_SIZE

FULL_WINDOW = np.array([[0.0, 0.0], [1.0, 1.0]])
CROP_SCALE_RANGE = (0.5, 1.0)
CLEAN_CROP_RATE = 0.06  # Inspection photos all show damage, so negatives are cropped from between it.
CLEAN_CROP_SCALE_RANGE = (0.2, 0.5)
CLEAN_CROP_ATTEMPT_COUNT = 30
MAX_LOG_ASPECT_RATIO = 0.25
LOG_EXPOSURE_RANGE = (-0.45, 0.25)
MAX_LOG_CHANNEL_GAIN = 0.1
MAX_LOG_GAMMA = 0.35


@dataclass(frozen=True)
class Augmentation:
    window: np.ndarray  # The top left and bottom right corners, (2, 2), as fractions of the photo.
    flip: bool
    gains: np.ndarray  # One per RGB channel.
    gamma: float
    image_size: int = INPUT_SIZE

    @classmethod
    def sample(cls, regions: Sequence[Region], size: Size, rng: np.random.Generator, crop: bool) -> "Augmentation":
        window = sample_crop_window(rng, *CROP_SCALE_RANGE) if crop else FULL_WINDOW
        if crop and rng.random() < CLEAN_CROP_RATE:
            clean_window = sample_clean_window(regions, size, rng)
            window = window if clean_window is None else clean_window
        log_gains = rng.uniform(*LOG_EXPOSURE_RANGE) + rng.uniform(-MAX_LOG_CHANNEL_GAIN, MAX_LOG_CHANNEL_GAIN, 3)
        return cls(window, rng.random() < 0.5, np.exp(log_gains), np.exp(rng.uniform(-MAX_LOG_GAMMA, MAX_LOG_GAMMA)))

    def apply_to_image(self, image: Image.Image) -> Image.Image:
        left, top, right, bottom = (self.window * image.size).ravel()
        crop = image.resize((self.image_size, self.image_size), Image.Resampling.BICUBIC, (left, top, right, bottom))
        if self.flip:
            crop = crop.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        tone_curves = np.outer(self.gains, np.linspace(0, 1, 256) ** self.gamma)
        return crop.point((tone_curves.clip(0, 1) * 255).round().astype(int).ravel().tolist())

    def apply_to_regions(self, regions: Sequence[Region], size: Size) -> list[Region]:
        """Return the regions in pixels of the augmented image, without those that the crop removes."""
        start, end = self.window * size
        if self.flip:
            start[0], end[0] = end[0], start[0]
        transformed = []
        for region in regions:
            shape = shapely.transform(region.shape, lambda points: (points - start) / (end - start) * self.image_size)
            clipped = clip_to_image(shapely.make_valid(shape), (self.image_size, self.image_size))
            transformed.append(replace(region, shape=clipped))
        return [region for region in transformed if not region.shape.is_empty]


def sample_crop_window(rng: np.random.Generator, min_scale: float, max_scale: float) -> np.ndarray:
    """Return the top left and bottom right corners, (2, 2), as fractions of the photo."""
    scale = rng.uniform(min_scale, max_scale)
    aspect_ratio = np.exp(rng.uniform(-MAX_LOG_ASPECT_RATIO, MAX_LOG_ASPECT_RATIO) * np.array([1, -1]))
    extent = np.minimum(scale * aspect_ratio, 1)
    corner = rng.random(2) * (1 - extent)
    return np.minimum([corner, corner + extent], 1)


def sample_clean_window(regions: Sequence[Region], size: Size, rng: np.random.Generator) -> np.ndarray | None:
    """Return a crop window that touches none of `regions`, or None if none was found."""
    labeled_area = shapely.union_all([region.shape for region in regions])
    windows = (sample_crop_window(rng, *CLEAN_CROP_SCALE_RANGE) for _ in range(CLEAN_CROP_ATTEMPT_COUNT))
    return next(
        (window for window in windows if not labeled_area.intersects(shapely.box(*(window * size).ravel()))), None
    )
