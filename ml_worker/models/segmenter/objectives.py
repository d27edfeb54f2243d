"""The two ways to retrain the segmenter on a project's examples."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import nn

from annotations.geometry.masks import rasterize_regions
from annotations.schemes import Scheme
from ml_worker.device import get_device
from ml_worker.features.batch_augmentation import CRITICAL_SAMPLING_WEIGHT, AugmentationConfig, BatchSampler
from ml_worker.features.batches import stack_images, stack_tokens
from ml_worker.features.encoding import INPUT_SIZE, Encoder
from ml_worker.features.network import EncoderNetwork
from ml_worker.features.weights import load_backbone, load_projection
from ml_worker.models.postprocessing import build_graded_prediction, rasterize_example
from ml_worker.models.segmenter.finetuning import (
    ADAPTER_RANK,
    FIRST_ADAPTED_BLOCK,
    IMAGE_SIZE,
    EndToEndSegmenter,
    compute_finetuning_loss,
)
from ml_worker.models.segmenter.network import DETAIL_CHANNELS, SegmentationHead, combine_ensemble_logits
from ml_worker.parallel import parallel_map
from ml_worker.training.losses import compute_mask_loss, encode_one_hot
from ml_worker.types import Example, ImageSource, Prediction

# The RGB branch is trained on a window of WINDOW_SPAN / WINDOW_DIVISIONS of each side, at a seventh of the cost.
WINDOW_SPAN = 3
WINDOW_DIVISIONS = 8
REFINEMENT_LOSS_WEIGHT = 0.5
RESIDENT_IMAGE_SIZE = 640
MAX_RESIDENT_IMAGE_COUNT = 1024  # 1.5 GB of device memory.
SAMPLES_PER_RESIDENT_IMAGE = 4  # Before a larger training set replaces the resident images.


class HeadObjective:
    """Trains the heads on stored features. Each head draws its own batches."""

    def __init__(
        self, encoder: Encoder, heads: nn.ModuleList, examples: Sequence[Example], scheme: Scheme, seed: int
    ) -> None:
        self.encoder = encoder
        self.heads = heads
        self.examples = examples
        self.class_count = len(scheme.labels) + 1
        self.generator = np.random.default_rng(seed)
        self.masks = np.stack([rasterize_example(example) for example in examples])
        weights = np.where((self.masks == scheme.critical_id).any(axis=(1, 2)), CRITICAL_SAMPLING_WEIGHT, 1.0)
        self.sampling_probabilities = weights / weights.sum()

    def compute_loss(self, batch_size: int) -> torch.Tensor:
        losses = [self._compute_head_loss(cast(SegmentationHead, head), batch_size) for head in self.heads]
        return torch.stack(losses).mean()

    def _compute_head_loss(self, head: SegmentationHead, batch_size: int) -> torch.Tensor:
        indices = self.generator.choice(len(self.examples), batch_size, p=self.sampling_probabilities)
        batch = [self.examples[index].image_source.get_features(self.encoder) for index in indices.tolist()]
        coarse_maps = head.compute_coarse_maps(stack_tokens(batch))
        targets = encode_one_hot(torch.from_numpy(self.masks[indices]).to(coarse_maps.device), self.class_count)
        coarse_targets = F.adaptive_avg_pool2d(targets, coarse_maps.shape[-1])
        corner = self.generator.integers(WINDOW_DIVISIONS - WINDOW_SPAN + 1, size=2)
        logits = head.refine_logits(_crop_window(coarse_maps, corner), _crop_window(stack_images(batch), corner))
        refinement_loss = compute_mask_loss(logits, _crop_window(targets, corner))
        coarse_loss = compute_mask_loss(coarse_maps[:, DETAIL_CHANNELS:], coarse_targets)
        return coarse_loss + REFINEMENT_LOSS_WEIGHT * refinement_loss


def _crop_window(maps: torch.Tensor, corner: np.ndarray) -> torch.Tensor:
    step = maps.shape[-1] // WINDOW_DIVISIONS
    top, left = corner * step
    return maps[..., top : top + WINDOW_SPAN * step, left : left + WINDOW_SPAN * step]


class FineTuningObjective:
    """Trains the encoder's adapters and the heads on pixels. An encoder without adapters gets new ones."""

    def __init__(
        self, encoder: Encoder, heads: nn.ModuleList, examples: Sequence[Example], scheme: Scheme, seed: int
    ) -> None:
        backbone = load_backbone(encoder, IMAGE_SIZE)
        if not backbone.state_dict():
            backbone.add_adapters(ADAPTER_RANK, FIRST_ADAPTED_BLOCK)
        self.network = EndToEndSegmenter(EncoderNetwork(backbone, load_projection()), heads).to(get_device())
        self.examples = examples
        self.critical_label = scheme.critical_id
        self.generator = np.random.default_rng(seed)
        self.sampler = self._create_sampler()
        self.sample_count = 0

    def compute_loss(self, batch_size: int) -> torch.Tensor:
        resident_count = len(self.sampler.images)
        if resident_count < len(self.examples) and self.sample_count >= SAMPLES_PER_RESIDENT_IMAGE * resident_count:
            self.sampler = self._create_sampler()
            self.sample_count = 0
        self.sample_count += batch_size
        return compute_finetuning_loss(self.network, self.sampler, batch_size)

    @torch.no_grad()
    def predict(self, image_source: ImageSource, grades: Prediction | None = None) -> Prediction:
        """Predict with the adapters as they are now, for validation during training."""
        logits = self.network(_load_image(image_source)[None].to(get_device()).float())
        probabilities = combine_ensemble_logits(logits, self.critical_label)[0].cpu().numpy()
        return build_graded_prediction(probabilities, image_source.size)

    def _create_sampler(self) -> BatchSampler:
        indices = self.generator.permutation(len(self.examples))[:MAX_RESIDENT_IMAGE_COUNT]
        images, masks = load_training_tensors([self.examples[index] for index in indices.tolist()])
        return BatchSampler(images, masks, self.critical_label, AugmentationConfig())


def load_training_tensors(examples: Sequence[Example]) -> tuple[torch.Tensor, torch.Tensor]:
    """Return uint8 images, (count, 3, size, size), and masks, (count, INPUT_SIZE, INPUT_SIZE), on the device."""
    images = [image for _, image in parallel_map(lambda example: _load_image(example.image_source), examples)]
    grid = (INPUT_SIZE, INPUT_SIZE)
    masks = np.stack([rasterize_regions(example.regions, example.image_source.size, grid) for example in examples])
    return torch.stack(images).to(get_device()), torch.from_numpy(masks).to(get_device())


def _load_image(image_source: ImageSource) -> torch.Tensor:
    image = image_source.get_image().resize((RESIDENT_IMAGE_SIZE, RESIDENT_IMAGE_SIZE), Image.Resampling.BICUBIC)
    return torch.from_numpy(np.array(image)).permute(2, 0, 1)
