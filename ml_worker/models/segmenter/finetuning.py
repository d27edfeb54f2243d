"""End-to-end training of the encoder's adapters and the segmentation heads, with new augmentation at every step."""

import torch
import torch.nn.functional as F
from torch import nn

from ml_worker.features.batch_augmentation import BatchSampler, resize_images
from ml_worker.features.encoding import OUTPUT_GRID_SIZE, THUMBNAIL_SIZE
from ml_worker.features.network import EncoderNetwork, normalize_thumbnails
from ml_worker.training.losses import compute_mask_loss

IMAGE_SIZE = 336
ADAPTER_RANK = 32
FIRST_ADAPTED_BLOCK = 4


class EndToEndSegmenter(nn.Module):
    def __init__(self, encoder: EncoderNetwork, heads: nn.ModuleList) -> None:
        super().__init__()
        self.encoder = encoder
        self.heads = heads

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        """Map square RGB images in [0, 255] to logits, (heads, batch, classes, grid, grid)."""
        thumbnails = normalize_thumbnails(resize_images(images, THUMBNAIL_SIZE))
        thumbnails = thumbnails.contiguous(memory_format=torch.channels_last)
        images = resize_images(images, self.encoder.backbone.image_size)
        tokens = self.encoder(images)
        return torch.stack([head(tokens, thumbnails) for head in self.heads]).float()


def compute_finetuning_loss(network: EndToEndSegmenter, sampler: BatchSampler, batch_size: int) -> torch.Tensor:
    """Return the loss of a new batch."""
    images, masks = sampler.sample_batch(batch_size, network.encoder.backbone.image_size, 2 * OUTPUT_GRID_SIZE)
    logits = network(images)
    labels = torch.arange(logits.shape[2], device=masks.device).view(-1, 1, 1)
    targets = F.avg_pool2d((masks[:, None] == labels).float(), 2)
    return torch.stack([compute_mask_loss(head_logits, targets) for head_logits in logits]).mean()
