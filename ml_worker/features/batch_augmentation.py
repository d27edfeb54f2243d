"""Samples augmented batches from images and masks that stay on the device."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F

CRITICAL_SAMPLING_WEIGHT = 2.0
CLEAN_WINDOW_ATTEMPT_COUNT = 32
CLEAN_WINDOW_SCALE_RANGE = (0.1, 0.5)
MAX_LOG_SCALE = 0.25  # Scales above 1 are clamped, so about a quarter of the crops span the whole image.
MAX_LOG_ASPECT_RATIO = 0.2
MAX_ROTATION_RADIANS = 0.3
INSET_REDUCTION_RANGE = (2.0, 4.5)


@dataclass(frozen=True)
class AugmentationConfig:
    min_scale: float = 0.45
    color_strength: float = 1.0
    clean_crop_rate: float = 0.1  # Inspection photos all show damage, so negatives are cropped from between it.
    inset_rate: float = 0.05  # A downscaled sample pasted into another, as damage appears from a distance.
    clean_inset_rate: float = 0.4  # The same, for a clean crop as the background.


def sample_uniform(reference: torch.Tensor, low: float, high: float, *shape: int) -> torch.Tensor:
    """Return uniform samples of shape (len(reference), *shape) on the device of `reference`."""
    return torch.empty(len(reference), *shape, device=reference.device).uniform_(low, high)


def sample_flags(reference: torch.Tensor, rate: float | torch.Tensor) -> torch.Tensor:
    """Return len(reference) Bernoulli samples."""
    return sample_uniform(reference, 0, 1) < rate


def sample_windows(reference: torch.Tensor, scale: torch.Tensor) -> torch.Tensor:
    """Return windows, (count, 4): center x, center y, half width and half height in an image that spans [-1, 1]."""
    aspect_ratio = sample_uniform(reference, -MAX_LOG_ASPECT_RATIO, MAX_LOG_ASPECT_RATIO).exp()
    extent = torch.stack([scale * aspect_ratio, scale / aspect_ratio], 1).clamp(max=1)
    return torch.cat([sample_uniform(reference, -1, 1, 2) * (1 - extent), extent], 1)


def create_affine(windows: torch.Tensor) -> torch.Tensor:
    """Return the (count, 2, 3) matrices that crop `windows`."""
    return torch.cat([torch.diag_embed(windows[:, 2:]), windows[:, :2, None]], 2)


def warp_maps(
    maps: torch.Tensor, affine: torch.Tensor, size: int, mode: str, padding: str = "reflection"
) -> torch.Tensor:
    """Resample (count, channels, height, width) to `size` × `size`."""
    axis = (torch.arange(size, device=maps.device) * 2 + 1) / size - 1
    columns = affine[:, None, None, :, 0] * axis[:, None] + affine[:, None, None, :, 2]
    grid = columns + affine[:, None, None, :, 1] * axis[:, None, None]
    return F.grid_sample(maps.float(), grid, mode, padding, align_corners=False)


def resize_images(images: torch.Tensor, size: int) -> torch.Tensor:
    """Resize float (count, channels, height, width) to `size` × `size`, with antialiasing."""
    return images if images.shape[-1] == size else F.interpolate(images, size, mode="bilinear", antialias=True)


class BatchSampler:
    """Draws crops with flips, rotation, color jitter and pasted content.

    Args:
        images: uint8 RGB, (count, 3, size, size).
        masks: uint8 labels, (count, mask_size, mask_size), 0 for the background.
        critical_label: Images that contain this label are oversampled.
    """

    def __init__(
        self, images: torch.Tensor, masks: torch.Tensor, critical_label: int | None, config: AugmentationConfig
    ) -> None:
        self.images = images
        self.masks = masks
        self.config = config
        is_critical = (masks == (critical_label or -1)).flatten(1).any(1)
        weights = torch.where(is_critical, CRITICAL_SAMPLING_WEIGHT, 1.0)
        self.cumulative_weights = weights.cumsum(0)[:-1] / weights.sum()
        self.clean_indices, self.clean_windows = self._find_clean_windows()

    def sample_batch(self, batch_size: int, image_size: int, mask_size: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Return float RGB images in [0, 255], (batch, 3, image_size, image_size), and uint8 masks."""
        device = self.images.device
        indices = torch.searchsorted(self.cumulative_weights, torch.rand(batch_size, device=device))
        scale = sample_uniform(indices, math.log(self.config.min_scale), MAX_LOG_SCALE).exp()
        windows = sample_windows(indices, scale)
        is_clean = sample_flags(indices, self.config.clean_crop_rate if len(self.clean_indices) else 0)
        if len(self.clean_indices):
            rows = torch.randint(len(self.clean_indices), [batch_size], device=device)
            indices = torch.where(is_clean, self.clean_indices[rows], indices)
            windows = torch.where(is_clean[:, None], self.clean_windows[rows], windows)
        affine = _flip_and_rotate(create_affine(windows), sample_flags(indices, 0.5) & ~is_clean)
        # Sampling at twice the size and averaging prevents aliasing.
        images = F.avg_pool2d(warp_maps(self.images[indices], affine, 2 * image_size, "bilinear"), 2)
        masks = warp_maps(self.masks[indices, None], affine, mask_size, "nearest")
        inset_rate = torch.where(is_clean, self.config.clean_inset_rate, self.config.inset_rate)
        images, masks = _paste_insets(images, masks, sample_flags(indices, inset_rate))
        return _jitter_colors(images, self.config.color_strength), masks[:, 0].byte()

    def _find_clean_windows(self) -> tuple[torch.Tensor, torch.Tensor]:
        coverage = F.adaptive_max_pool2d(self.masks[:, None].half(), 56)
        indices, windows = [], []
        for _ in range(CLEAN_WINDOW_ATTEMPT_COUNT):
            candidates = sample_windows(coverage, sample_uniform(coverage, *CLEAN_WINDOW_SCALE_RANGE))
            is_clean = warp_maps(coverage, create_affine(candidates), 56, "bilinear").flatten(1).amax(1) == 0
            indices.append(is_clean.nonzero()[:, 0])
            windows.append(candidates[is_clean])
        return torch.cat(indices), torch.cat(windows)


def _flip_and_rotate(affine: torch.Tensor, is_rotated: torch.Tensor) -> torch.Tensor:
    angle = sample_uniform(affine, -MAX_ROTATION_RADIANS, MAX_ROTATION_RADIANS) * is_rotated
    flip = torch.where(sample_flags(affine, 0.5), -1.0, 1.0)
    rotation = torch.stack([angle.cos() * flip, -angle.sin(), angle.sin() * flip, angle.cos()], 1).view(-1, 2, 2)
    return torch.cat([affine[:, :, :2].diagonal(dim1=1, dim2=2)[:, :, None] * rotation, affine[:, :, 2:]], 2)


def _create_box_masks(windows: torch.Tensor, is_enabled: torch.Tensor, size: int) -> torch.Tensor:
    axis = (torch.arange(size, device=windows.device) * 2 + 1) / size - 1
    columns, rows = ((axis - windows[:, :2, None]).abs() < windows[:, 2:, None]).unbind(1)
    return (rows[:, :, None] & columns[:, None] & is_enabled[:, None, None])[:, None]


def _paste_insets(images: torch.Tensor, masks: torch.Tensor, is_enabled: torch.Tensor) -> list[torch.Tensor]:
    windows = sample_windows(images, 1 / sample_uniform(images, *INSET_REDUCTION_RANGE))
    inverse = create_affine(
        torch.cat([-windows[:, :2], torch.ones_like(windows[:, 2:])], 1) / windows[:, 2:].repeat(1, 2)
    )
    sources = ((images, F.avg_pool2d(images, 2), "bilinear"), (masks, masks, "nearest"))
    return [
        torch.where(
            _create_box_masks(windows, is_enabled, maps.shape[-1]),
            warp_maps(source.roll(2, 0), inverse, maps.shape[-1], mode),
            maps,
        )
        for maps, source, mode in sources
    ]


def _jitter_colors(images: torch.Tensor, strength: float) -> torch.Tensor:
    def sample_gain(max_log_gain: float, channel_count: int = 1) -> torch.Tensor:
        return (sample_uniform(images, -max_log_gain, max_log_gain, channel_count, 1, 1) * strength).exp()

    saturated = torch.lerp(images.mean(1, keepdim=True), images, sample_gain(0.25))
    exposed = saturated / 255 * (sample_gain(0.35) * sample_gain(0.1, 3))
    return exposed.clamp(1e-4, 1) ** sample_gain(0.3) * 255
