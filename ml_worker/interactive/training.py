"""Trains the click decoder on simulated correction episodes."""

from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F

from ml_worker.features.batch_augmentation import (
    create_affine,
    resize_images,
    sample_flags,
    sample_uniform,
    sample_windows,
    warp_maps,
)
from ml_worker.features.encoding import STEPS_PER_UNIT
from ml_worker.interactive.network import (
    GRID_SIZE,
    MAX_CLICK_COUNT,
    DecoderInputs,
    crop_maps,
    get_cell_centers,
    upsample_maps,
)

MASK_SIZE = 2 * GRID_SIZE
# Fractions of the views.
ZOOM_RATE = 0.1
NO_PREFILL_RATE = 0.06
NO_TOKENS_RATE = 0.02
SYNTHETIC_RATE = 0.05  # Segments unrelated to the dataset's labels, for other label schemes.
REGRADE_RATE = 0.15  # Annotators who grade one step above or below the dataset's.
ZOOM_SCALE_RANGE = (0.2, 0.7)
SYNTHETIC_SEGMENT_COUNT = 8
SYNTHETIC_CHANNEL_COUNT = 24
# Episodes.
RESET_RATE = 0.05
FINAL_GRADED_IOU = 0.85
IMPRECISE_CLICK_RATE = 0.15
EROSION_COUNT = 28
CROSS_ENTROPY_WEIGHT = 0.2
MIN_UNION_PIXELS = 50
MIN_CROSS_ENTROPY_PIXELS = 2000


class Views(NamedTuple):
    """Augmented photos with out-of-fold pre-fills. The first four fields are those of `DecoderInputs`."""

    tokens: torch.Tensor  # int8.
    probabilities: torch.Tensor  # float16.
    window: torch.Tensor
    image: torch.Tensor  # uint8.
    target: torch.Tensor  # uint8 labels, (count, MASK_SIZE, MASK_SIZE).


@torch.no_grad()
def create_views(images: torch.Tensor, masks: torch.Tensor, tokens: torch.Tensor, probabilities: torch.Tensor) -> Views:
    """Vary a batch of pre-filled images, so that it covers zoomed windows, missing inputs and other labelings."""
    scale = torch.where(sample_flags(images, ZOOM_RATE), sample_uniform(images, *ZOOM_SCALE_RANGE), torch.inf)
    windows = sample_windows(images, scale)
    affine = create_affine(windows)
    window = torch.cat([windows[:, :2] - windows[:, 2:], windows[:, :2] + windows[:, 2:]], 1) / 2 + 0.5
    image = resize_images(warp_maps(images, affine, images.shape[-1], "bilinear"), GRID_SIZE)
    target = warp_maps(masks[:, None], affine, MASK_SIZE, "nearest")
    max_label = probabilities.shape[1] - 1

    def sample_view_flags(rate: float) -> torch.Tensor:
        return sample_flags(images, rate).view(-1, 1, 1, 1)

    regraded = (target + torch.where(sample_view_flags(0.5), 1, -1)).clamp(1, max_label)
    target = torch.where(sample_view_flags(REGRADE_RATE) & (target > 0), regraded, target)
    is_synthetic = sample_view_flags(SYNTHETIC_RATE)
    appearance = crop_maps(tokens[:, :SYNTHETIC_CHANNEL_COUNT].float(), window, GRID_SIZE)
    target = torch.where(is_synthetic, _create_synthetic_target(appearance, image, max_label), target)
    lacks_tokens = sample_view_flags(NO_TOKENS_RATE)
    lacks_prefill = sample_view_flags(NO_PREFILL_RATE) | is_synthetic | lacks_tokens
    return Views(
        (tokens.float() * STEPS_PER_UNIT * ~lacks_tokens).round().clamp(-127, 127).to(torch.int8),
        (probabilities * ~lacks_prefill).half(),
        window,
        image.round().byte(),
        target[:, 0].byte(),
    )


def _create_synthetic_target(appearance: torch.Tensor, image: torch.Tensor, max_label: int) -> torch.Tensor:
    """Assign each cell to the nearest of a few random cells in token, color and position space."""
    axis = get_cell_centers(GRID_SIZE, image.device)
    coordinates = torch.stack(torch.meshgrid(axis, axis, indexing="ij")).expand(len(image), -1, -1, -1)
    color = F.avg_pool2d(image, 3, 1, 1, count_include_pad=False) / sample_uniform(image, 10, 40, 1, 1, 1)
    vectors = torch.cat([appearance, color, coordinates * sample_uniform(image, 2, 12, 1, 1, 1)], 1).flatten(2).mT
    shape = (len(image), SYNTHETIC_SEGMENT_COUNT)
    seeds = vectors.take_along_dim(torch.randint(GRID_SIZE**2, (*shape, 1), device=image.device), 1)
    distances = upsample_maps(torch.cdist(seeds, vectors).unflatten(2, (GRID_SIZE, GRID_SIZE)))
    labels = torch.randint(-max_label, max_label + 1, shape, device=image.device).clamp(min=0)
    return labels.gather(1, distances.argmin(1).flatten(1)).view(-1, 1, MASK_SIZE, MASK_SIZE).float()


def simulate_clicks(target: torch.Tensor, labels: torch.Tensor, imprecise_rate: float) -> torch.Tensor:
    """Return (batch, 3) clicks near the deepest error. Alternating erosions approximate the distance transform."""
    errors = F.pad((target + 1) * (target != labels), (1, 1, 1, 1))
    center = errors[:, 1:-1, 1:-1]
    interior = (center > 0) & (center == errors[:, :-2, 1:-1]) & (center == errors[:, 2:, 1:-1])
    interior &= (center == errors[:, 1:-1, :-2]) & (center == errors[:, 1:-1, 2:])
    depth = (center > 0).byte()
    for index in range(EROSION_COUNT):
        depth += interior
        padded = F.pad(interior, (1, 1, 1, 1))
        vertical = padded[:, :-2] & padded[:, 1:-1] & padded[:, 2:]
        horizontal = padded[:, 1:-1] if index % 2 else vertical
        interior = vertical[:, :, 1:-1] & horizontal[:, :, :-2] & horizontal[:, :, 2:]
    smoothed = (depth + F.avg_pool2d(depth[:, None].float(), 3, 1, 1)[:, 0]) * (center > 0)
    noise = torch.where(sample_flags(target, imprecise_rate), 0.9, 0.03).view(-1, 1, 1)
    noise_field = F.interpolate(sample_uniform(target, 0, 1, 1, 14, 14), MASK_SIZE, mode="bilinear")[:, 0]
    pixel = (smoothed * (1 - noise * noise_field)).flatten(1).argmax(1, keepdim=True)
    positions = (torch.cat([pixel % MASK_SIZE, pixel // MASK_SIZE], 1) + 0.5) / MASK_SIZE
    return torch.cat([positions, target.flatten(1).gather(1, pixel)], 1)


def compute_graded_iou(target: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    intersection = ((target == labels) & (target > 0)).sum((1, 2))
    return (intersection + 1e-3) / (((target > 0) | (labels > 0)).sum((1, 2)) + 1e-3)


class EpisodeBuffer:
    """Correction episodes in progress. A training step advances a random subset by one click."""

    def __init__(self, views: Views, episode_count: int) -> None:
        device = views.target.device
        self.views = views
        self.view_indices = torch.zeros(episode_count, dtype=torch.long, device=device)
        self.labels = views.target.new_zeros(episode_count, MASK_SIZE, MASK_SIZE)
        self.clicks = torch.zeros(episode_count, MAX_CLICK_COUNT, 3, device=device)
        self.is_finished = torch.ones(episode_count, dtype=torch.bool, device=device)

    @torch.no_grad()
    def compute_inputs(self, rows: torch.Tensor) -> tuple[DecoderInputs, torch.Tensor]:
        """Restart the finished episodes among `rows`, add a click to each, and return the inputs and targets."""
        is_new = self.is_finished[rows]
        indices = torch.where(is_new, torch.randint_like(rows, len(self.views.target)), self.view_indices[rows])
        self.view_indices[rows] = indices
        tokens, probabilities, window, image, target = (field[indices] for field in self.views)
        probabilities = probabilities.float()
        initial_labels = crop_maps(probabilities, window, MASK_SIZE).max(1).indices.byte()
        labels = torch.where(is_new.view(-1, 1, 1), initial_labels, self.labels[rows])
        earlier_clicks = torch.where(is_new.view(-1, 1, 1), -1.0, self.clicks[rows, :-1])
        clicks = torch.cat([simulate_clicks(target, labels, IMPRECISE_CLICK_RATE)[:, None], earlier_clicks], 1)
        self.clicks[rows] = clicks
        return DecoderInputs(tokens / STEPS_PER_UNIT, probabilities, window, image.float(), labels, clicks), target

    def compute_loss(self, decoder: Callable[[DecoderInputs], torch.Tensor], batch_size: int) -> torch.Tensor:
        device = self.labels.device
        stride = len(self.labels) // batch_size  # One episode from each stride, so that no row repeats.
        rows = torch.arange(batch_size, device=device) * stride + torch.randint(stride, [batch_size], device=device)
        inputs, target = self.compute_inputs(rows)
        with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
            logits = decoder(inputs)
        logits = upsample_maps(logits)[:, 0]
        clicked_label = inputs.clicks[:, :1, 2:].byte()
        labels = torch.where(logits > 0, clicked_label, inputs.labels)
        self.labels[rows] = labels
        self.is_finished[rows] = sample_flags(rows, RESET_RATE) | (
            compute_graded_iou(target, labels) > FINAL_GRADED_IOU
        )
        return _compute_click_loss(logits, inputs.labels, clicked_label, target)


def _compute_click_loss(
    logits: torch.Tensor, labels: torch.Tensor, clicked_label: torch.Tensor, target: torch.Tensor
) -> torch.Tensor:
    """One minus the expected graded IoU after the click, plus cross-entropy where the decision affects it."""
    is_foreground = target > 0
    was_correct = labels == target
    becomes_correct = clicked_label == target
    switch = logits.sigmoid()
    intersection = torch.lerp((was_correct & is_foreground).float(), (becomes_correct & is_foreground).float(), switch)
    union = torch.lerp((is_foreground | (labels > 0)).float(), (is_foreground | (clicked_label > 0)).float(), switch)
    union_area = union.sum((1, 2))
    graded_iou = (intersection.sum((1, 2)) + MIN_UNION_PIXELS) / (union_area + MIN_UNION_PIXELS)
    cross_entropy = F.binary_cross_entropy_with_logits(logits, becomes_correct.float(), reduction="none")
    cross_entropy = (cross_entropy * (was_correct != becomes_correct)).sum((1, 2))
    normalizer = union_area.detach().clamp(min=MIN_CROSS_ENTROPY_PIXELS)
    return (1 - graded_iou + CROSS_ENTROPY_WEIGHT * cross_entropy / normalizer).mean()
