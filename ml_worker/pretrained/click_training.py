"""The training recipe of the shipped click decoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np
import torch
from torch import nn

from annotations.geometry.masks import rasterize_regions
from ml_worker.device import get_device
from ml_worker.features.batches import stack_tokens
from ml_worker.interactive.network import ClickDecoder
from ml_worker.interactive.training import MASK_SIZE, EpisodeBuffer, Views, create_views
from ml_worker.models.segmenter.model import Segmenter
from ml_worker.types import Example, ProgressCallback

VIEW_BATCH_SIZE = 16
WARMUP_FRACTION = 0.08
MAX_GRADIENT_NORM = 1.0
WEIGHT_DECAY = 0.05
REPORT_INTERVAL = 100


@dataclass(frozen=True)
class ClickRecipe:
    step_count: int = 3000
    batch_size: int = 16
    learning_rate: float = 4e-3
    episode_count: int = 512


def prefill_views(examples: Sequence[Example], segmenter: Segmenter) -> list[Views]:
    """Return batches of `examples` and their mirror images. `segmenter` must not have been trained on them."""
    batches = []
    for batch in batched(examples, VIEW_BATCH_SIZE, strict=False):
        features = [example.image_source.get_features(segmenter.encoder) for example in batch]
        grid = (MASK_SIZE, MASK_SIZE)
        arrays = (
            [entry.thumbnail.transpose(2, 0, 1).astype(np.float32) for entry in features],
            [rasterize_regions(example.regions, example.image_source.size, grid) for example in batch],
            [segmenter.predict_probabilities(example.image_source) for example in batch],
        )
        images, masks, probabilities = (torch.from_numpy(np.stack(array)).to(get_device()) for array in arrays)
        tensors = (images, masks, stack_tokens(features), probabilities)
        batches += [create_views(*tensors), create_views(*(tensor.flip(-1) for tensor in tensors))]
    return batches


def train_click_decoder(
    batches: Sequence[Views], recipe: ClickRecipe, report_progress: ProgressCallback
) -> ClickDecoder:
    """Train a new decoder with AdamW, a linear warm-up and a linear decay."""

    def compute_rate_scale(step: int) -> float:
        progress = (step + 0.5) / recipe.step_count
        return min(progress / WARMUP_FRACTION, 1 - progress)

    buffer = EpisodeBuffer(Views(*map(torch.cat, zip(*batches, strict=True))), recipe.episode_count)
    decoder = ClickDecoder().to(get_device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = torch.optim.AdamW(decoder.parameters(), recipe.learning_rate, weight_decay=WEIGHT_DECAY, fused=True)
    scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, compute_rate_scale)
    for step in range(recipe.step_count):
        optimizer.zero_grad()
        loss = buffer.compute_loss(decoder, recipe.batch_size)
        loss.backward()
        nn.utils.clip_grad_norm_(decoder.parameters(), MAX_GRADIENT_NORM)
        optimizer.step()
        scheduler.step()
        if step % REPORT_INTERVAL == 0:
            report_progress(step / recipe.step_count, "Training the click decoder", loss=loss.item())
    return decoder.eval()
