"""Augmented views of the training photos, on which the click decoder and its fold segmenters are trained."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from annotations.geometry.outlines import convert_mask_to_regions
from annotations.schemes import STEEL_CORROSION
from ml_worker.features.batch_augmentation import AugmentationConfig, BatchSampler
from ml_worker.features.image_sources import FileImageSource
from ml_worker.models.segmenter.finetuning import IMAGE_SIZE
from ml_worker.models.segmenter.objectives import load_training_tensors
from ml_worker.types import Example

MASK_SIZE = 224
BATCH_SIZE = 8
# Each augmentation, and its number of views per photo.
VIEW_COUNTS = {
    AugmentationConfig(min_scale=0.6, clean_crop_rate=0.03): 5,
    AugmentationConfig(clean_crop_rate=1.0, clean_inset_rate=0.0): 0.25,
}


def create_views(examples: Sequence[Example], directory: Path) -> list[Example]:
    """Write new views of `examples` to `directory`, which must not exist, and return them."""
    directory.mkdir()
    images, masks = load_training_tensors(examples)
    views: list[Example] = []
    for config, views_per_photo in VIEW_COUNTS.items():
        sampler = BatchSampler(images, masks, STEEL_CORROSION.critical_id, config)
        for _ in range(round(views_per_photo * len(examples) / BATCH_SIZE)):
            for image, mask in zip(*sampler.sample_batch(BATCH_SIZE, IMAGE_SIZE, MASK_SIZE), strict=True):
                views.append(_save_view(image, mask.cpu().numpy(), directory / f"{len(views)}.png"))
    return views


def _save_view(image: torch.Tensor, mask: np.ndarray, path: Path) -> Example:
    Image.fromarray(image.round().byte().permute(1, 2, 0).contiguous().cpu().numpy()).save(path)
    size = (MASK_SIZE, MASK_SIZE)
    image_source = FileImageSource(size, partial(Image.open, path), path)
    return Example(image_source, convert_mask_to_regions(mask, size), source=str(path))
