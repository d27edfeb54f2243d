"""The variant on the shared DINOv2 features. Its tiles are blocks of patches."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from annotations.schemes import Scheme
from ml_worker.features.batches import stack_tokens
from ml_worker.features.encoding import FEATURE_CHANNELS, PATCH_GRID_SIZE, Encoder
from ml_worker.models.cam_k_od.network import MIN_POSITIVE_FRACTION, TileClassifier, has_findings
from ml_worker.models.postprocessing import rasterize_example
from ml_worker.training.trainer import LossFunction
from ml_worker.types import Example, ImageSource

HIDDEN_CHANNELS = 64
TILE_SIZES = (2, 4, 8)  # In patches.
TAGGED_TILE_SIZE = 4
NEGATIVE_TILE_COUNT = 20  # Of the 64 tiles of a tagged photo.
POSITIVE_TILE_COUNT = 8


class FeatureTileClassifier(TileClassifier):
    def __init__(self, encoder: Encoder) -> None:
        convolutions = nn.Sequential(
            nn.Dropout2d(0.2),
            nn.Conv2d(FEATURE_CHANNELS, HIDDEN_CHANNELS, 1),
            nn.ReLU(),
            nn.Conv2d(HIDDEN_CHANNELS, HIDDEN_CHANNELS, 3, padding=1, padding_mode="replicate"),
            nn.ReLU(),
        )
        super().__init__(convolutions, HIDDEN_CHANNELS, hidden_size=64)
        self.encoder = encoder

    def preprocess_image(self, image_source: ImageSource) -> tuple[torch.Tensor, np.ndarray]:
        features = image_source.get_features(self.encoder)
        return stack_tokens([features], PATCH_GRID_SIZE), features.thumbnail

    def create_loss_function(self, examples: Sequence[Example], scheme: Scheme, seed: int) -> LossFunction:
        rng = np.random.default_rng(seed)
        example_targets = (
            np.array([example.has_masks for example in examples]),
            np.stack([_compute_patch_coverage(example) for example in examples]),
            np.array([has_findings(example, scheme) for example in examples]),
        )

        def compute_loss(batch_size: int) -> torch.Tensor:
            indices = rng.choice(len(examples), batch_size).tolist()
            batch = [examples[index].image_source.get_features(self.encoder) for index in indices]
            maps = self.convolutions(stack_tokens(batch, PATCH_GRID_SIZE))
            has_masks, coverage, is_positive = (
                torch.from_numpy(values[indices]).to(maps.device) for values in example_targets
            )
            tagged_tiles, tagged_targets = self._select_tagged_tiles(maps[~has_masks], is_positive[~has_masks])
            tiles = [tagged_tiles]
            targets = [tagged_targets]
            for tile_size in TILE_SIZES:
                fractions = F.avg_pool2d(coverage[:, None], tile_size)[:, 0]
                is_included = ((fractions == 0) | (fractions > MIN_POSITIVE_FRACTION)) & has_masks[:, None, None]
                tiles.append(F.avg_pool2d(maps, tile_size).permute(0, 2, 3, 1)[is_included])
                targets.append(fractions[is_included] > 0)
            return F.binary_cross_entropy_with_logits(self.dense(torch.cat(tiles))[:, 0], torch.cat(targets).float())

        return compute_loss

    def _select_tagged_tiles(self, maps: torch.Tensor, is_positive: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Multiple-instance learning: the lowest-scoring tiles are negative, and the highest take the photo's tag.

        Every transformer patch attends to the whole photo, so training on tags alone gives a uniform heatmap.
        """
        tiles = F.avg_pool2d(maps, TAGGED_TILE_SIZE).flatten(2).transpose(1, 2)
        scores = self.dense(tiles)[..., 0].detach()
        sorted_tiles = tiles.gather(1, scores.argsort(1)[..., None].expand_as(tiles))
        selected = torch.cat([sorted_tiles[:, :NEGATIVE_TILE_COUNT], sorted_tiles[:, -POSITIVE_TILE_COUNT:]], dim=1)
        is_top_tile = torch.arange(selected.shape[1], device=maps.device) >= NEGATIVE_TILE_COUNT
        return selected.flatten(0, 1), (is_positive[:, None] & is_top_tile).flatten()


def _compute_patch_coverage(example: Example) -> np.ndarray:
    foreground = (rasterize_example(example) > 0).astype(np.float32)
    return cv2.resize(foreground, (PATCH_GRID_SIZE, PATCH_GRID_SIZE), interpolation=cv2.INTER_AREA)
