"""Builds a realistic import from curated photos: bursts, video frames, clean surfaces, sky and blur."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageFilter

from ml_worker.data.augmentation import Augmentation, sample_clean_window, sample_crop_window
from ml_worker.features.encoding import INPUT_SIZE
from ml_worker.features.image_sources import FileImageSource
from ml_worker.types import Example

BURST_COUNT = 25
SHOTS_PER_BURST = 5
BURST_SCALE_RANGE = (0.85, 0.97)
VIDEO_COUNT = 6
FRAMES_PER_VIDEO = 20
VIDEO_SCALE_RANGE = (0.5, 0.65)
CLEAN_COUNT = 110
SKY_COUNT = 35
BLURRED_COUNT = 50
BLUR_RADIUS_RANGE = (4, 10)
MAX_LOG_GAIN = 0.1
IMAGE_SIZE = (INPUT_SIZE, INPUT_SIZE)


@dataclass
class PoolBuilder:
    """Each derived example's `source` is that of the photo that it shows."""

    cache_directory: Path
    generator: np.random.Generator
    examples: list[Example]

    def add_crop(self, example: Example, window: np.ndarray, blur_radius: float = 0) -> None:
        gain = np.exp(self.generator.uniform(-MAX_LOG_GAIN, MAX_LOG_GAIN))
        crop = Augmentation(window, flip=False, gains=np.full(3, gain), gamma=1)
        regions = crop.apply_to_regions(example.regions, example.image_source.size)

        def read_image() -> Image.Image:
            return crop.apply_to_image(example.image_source.get_image()).filter(ImageFilter.GaussianBlur(blur_radius))

        self.add_image(read_image, replace(example, regions=regions))

    def add_image(self, read_image: Callable[[], Image.Image], example: Example) -> None:
        image_source = FileImageSource(IMAGE_SIZE, read_image, self.cache_directory / f"pool-{len(self.examples)}")
        self.examples.append(replace(example, image_source=image_source))


def render_sky(seed: int) -> Image.Image:
    generator = np.random.default_rng(seed)
    layers = (cv2.resize(generator.normal(0, size**-0.8, (size, size)), IMAGE_SIZE) for size in (3, 6, 12, 30, 80))
    cloud_cover = np.clip(sum(layers) + generator.uniform(0, 0.8), 0, 1)[..., None]
    blue = np.array([110, 160, 225]) + generator.uniform(-25, 25) + np.linspace(-20, 20, INPUT_SIZE)[:, None, None]
    return Image.fromarray((blue + cloud_cover * (235 - blue)).clip(0, 255).astype(np.uint8))


def build_import_pool(photos: Sequence[Example], cache_directory: Path) -> list[Example]:
    """Return `photos` and the examples derived from them. The pool depends on nothing else."""
    generator = np.random.default_rng(0)
    builder = PoolBuilder(cache_directory, generator, list(photos))
    for photo in photos[:BURST_COUNT]:
        for _ in range(SHOTS_PER_BURST):
            builder.add_crop(photo, sample_crop_window(generator, *BURST_SCALE_RANGE))
    for photo in photos[BURST_COUNT : BURST_COUNT + VIDEO_COUNT]:
        first_window = sample_crop_window(generator, *VIDEO_SCALE_RANGE)
        for window in np.linspace(first_window, sample_crop_window(generator, *VIDEO_SCALE_RANGE), FRAMES_PER_VIDEO):
            builder.add_crop(photo, window)
    clean_count = 0
    while clean_count < CLEAN_COUNT:
        photo = photos[int(generator.integers(len(photos)))]
        if (window := sample_clean_window(photo.regions, photo.image_source.size, generator)) is not None:
            builder.add_crop(photo, window)
            clean_count += 1
    for seed in range(SKY_COUNT):
        builder.add_image(partial(render_sky, seed), replace(photos[0], regions=(), source=f"sky-{seed}"))
    for photo in photos[-BLURRED_COUNT:]:
        window = sample_crop_window(generator, *BURST_SCALE_RANGE)
        builder.add_crop(photo, window, generator.uniform(*BLUR_RADIUS_RANGE))
    return builder.examples
