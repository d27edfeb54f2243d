"""The click decoder: a small U-Net that predicts which pixels take the label of the newest click.

Every input is expressed relative to the clicked label, so the weights do not depend on the label scheme.
"""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import nn

from ml_worker.features.encoding import FEATURE_CHANNELS, OUTPUT_GRID_SIZE
from ml_worker.features.network import normalize_thumbnails, scale_by_component_rank

GRID_SIZE = OUTPUT_GRID_SIZE
AFFINITY_GRID_SIZE = GRID_SIZE // 2
MAX_CLICK_COUNT = 24  # Older clicks act only through the labels that they produced.
AFFINITY_HEAD_COUNT = 4
AFFINITY_HEAD_WIDTH = 8
CLICK_GROUP_COUNT = 3  # The newest click, earlier clicks with its label, and earlier clicks with another label.
CLICK_MAP_PRECISIONS = (2500.0, 100.0)  # Of the Gaussians that encode click positions, in 1 / window widths squared.
LABEL_MAP_COUNT = 9
DETAIL_WIDTH = 8
MIN_PROBABILITY = 1e-3


class DecoderInputs(NamedTuple):
    """One batch. `tokens` and `probabilities` span the photo; the other maps and the clicks span `window`."""

    tokens: torch.Tensor  # (batch, channels, grid, grid), whitened; zeros if the photo has not been encoded.
    probabilities: torch.Tensor  # (batch, classes, GRID_SIZE, GRID_SIZE); zeros without a pre-fill.
    window: torch.Tensor  # (batch, 4): left, top, right and bottom, as fractions of the photo.
    image: torch.Tensor  # (batch, 3, GRID_SIZE, GRID_SIZE), RGB in [0, 255].
    labels: torch.Tensor  # (batch, 2 * GRID_SIZE, 2 * GRID_SIZE): the current labels.
    clicks: torch.Tensor  # (batch, clicks, 3): x and y in [0, 1], and the label or -1 for padding. Newest first.


def get_cell_centers(size: int, device: torch.device) -> torch.Tensor:
    return (torch.arange(size, device=device) + 0.5) / size


def compute_interpolation_weights(positions: torch.Tensor, source_size: int) -> torch.Tensor:
    """Return linear interpolation weights, (..., source_size), for `positions` in [0, 1]."""
    coordinates = (positions * source_size - 0.5).clamp(0, source_size - 1)
    return (1 - (coordinates[..., None] - torch.arange(source_size, device=positions.device)).abs()).relu()


def crop_maps(maps: torch.Tensor, window: torch.Tensor, size: int) -> torch.Tensor:
    """Resample `window` of (batch, channels, n, n) bilinearly to `size` × `size`, as two matrix products."""
    start = window[:, :2, None]
    positions = start + (window[:, 2:, None] - start) * get_cell_centers(size, maps.device)
    weights = compute_interpolation_weights(positions, maps.shape[-1])
    return weights[:, 1:] @ (maps.flatten(1, 2) @ weights[:, 0].mT).unflatten(1, (-1, maps.shape[-1]))


def create_conv(input_width: int, output_width: int, kernel_size: int = 3, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(input_width, output_width, kernel_size, stride, (kernel_size - 1) // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(output_width))


def upsample_maps(maps: torch.Tensor) -> torch.Tensor:
    with torch.autocast(maps.device.type, enabled=False):  # Autocast would promote the maps to float32.
        return F.interpolate(maps, scale_factor=2.0, mode="bilinear")


class ResidualConv(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv = create_conv(width, width)

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        return (maps + self.conv(maps)).relu()


class UNetLevel(nn.Module):
    """Halves the resolution, applies the remaining levels, and adds the upsampled result to its input."""

    def __init__(self, input_width: int, width: int, *inner_widths: int) -> None:
        super().__init__()
        self.down = nn.Sequential(create_conv(input_width, width, 2, 2), nn.ReLU(), ResidualConv(width))
        self.inner = UNetLevel(width, *inner_widths) if inner_widths else GlobalContext(width)
        self.up = nn.Sequential(ResidualConv(width), create_conv(width, input_width, 1))

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        return (maps + upsample_maps(self.up(self.inner(self.down(maps))))).relu()


class GlobalContext(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.mlp = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, width))

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        return maps + self.mlp(torch.cat([maps.mean((2, 3)), maps.amax((2, 3))], 1))[..., None, None]


class ClickAffinity(nn.Module):
    """For each head and click group, the summed kernel between every cell and the group's clicks."""

    def __init__(self) -> None:
        super().__init__()
        self.log_precision = nn.Parameter(torch.tensor([1.5, 6.0, 25.0, 150.0]).log())
        self.log_sharpness = nn.Parameter(torch.full([AFFINITY_HEAD_COUNT], math.log(4.0)))

    def forward(self, embeddings: torch.Tensor, positions: torch.Tensor, groups: torch.Tensor) -> torch.Tensor:
        size = AFFINITY_GRID_SIZE
        vectors = embeddings.flatten(2).unflatten(1, (AFFINITY_HEAD_COUNT, AFFINITY_HEAD_WIDTH))
        vectors = vectors * (vectors.square().sum(2, keepdim=True) + 1e-6).rsqrt()
        cells = (positions * size).long().clamp(0, size - 1)
        indices = (cells[..., 1] * size + cells[..., 0])[:, None, None]
        click_vectors = vectors.gather(3, indices.expand(-1, AFFINITY_HEAD_COUNT, AFFINITY_HEAD_WIDTH, -1)).mT
        # The exponent, sharpness * (cosine - 1) - precision * distance ** 2, is evaluated as one matrix product.
        axis = get_cell_centers(size, positions.device)
        coordinates = torch.stack([axis.repeat(size), axis[:, None].expand(size, size).flatten()])
        cell_terms = torch.cat(
            [coordinates, coordinates.square().sum(0, keepdim=True), torch.ones_like(coordinates[:1])]
        )
        sharpness = self.log_sharpness.exp().view(-1, 1, 1)
        precision = self.log_precision.exp().view(-1, 1, 1)
        offset = -precision * positions.square().sum(2, keepdim=True)[:, None] - sharpness
        click_terms = [
            click_vectors * sharpness,
            2 * precision * positions[:, None],
            -precision.expand_as(offset),
            offset,
        ]
        exponent = torch.cat(click_terms, 3) @ torch.cat([vectors, cell_terms.expand(*vectors.shape[:2], -1, -1)], 2)
        kernel = exponent.clamp(min=-20).exp()  # The lower bound avoids slow denormal arithmetic.
        return (1 + groups[:, None] @ kernel).log().flatten(1, 2).unflatten(2, (size, size))


class ClickDecoder(nn.Module):
    def __init__(self, widths: tuple[int, ...] = (24, 40, 64, 96), token_dropout: float = 0.15) -> None:
        super().__init__()
        width = widths[0]
        self.embedding_width = AFFINITY_HEAD_COUNT * AFFINITY_HEAD_WIDTH
        affinity_count = AFFINITY_HEAD_COUNT * CLICK_GROUP_COUNT
        input_count = 3 + LABEL_MAP_COUNT + CLICK_GROUP_COUNT * len(CLICK_MAP_PRECISIONS)
        self.token_projection = nn.Sequential(
            nn.Dropout2d(token_dropout), nn.Conv2d(FEATURE_CHANNELS, self.embedding_width + width, 1)
        )
        self.color_embedding = nn.Sequential(
            create_conv(3, 16, 4, 2), nn.ReLU(), nn.Conv2d(16, self.embedding_width, 1)
        )
        self.affinity = ClickAffinity()
        self.affinity_projection = create_conv(affinity_count, width, 1)
        self.stem = create_conv(input_count, width, 2, 2)
        self.body = nn.Sequential(
            nn.ReLU(), ResidualConv(width), UNetLevel(*widths), ResidualConv(width), nn.Conv2d(width, DETAIL_WIDTH, 1)
        )
        self.detail = create_conv(input_count, DETAIL_WIDTH, 1)
        self.head = nn.Sequential(nn.ReLU(), nn.Conv2d(DETAIL_WIDTH, 1, 3, padding=1))
        # Before training, the output is a kernel vote of the clicks added to the pre-fill's log-odds.
        self.vote_weights = nn.Parameter(torch.tensor([3.0, 0.0, -1.0]).repeat(AFFINITY_HEAD_COUNT).view(1, -1, 1, 1))
        self.log_odds_weight = nn.Parameter(torch.tensor(2.0))

    def forward(self, inputs: DecoderInputs) -> torch.Tensor:
        """Return logits, (batch, 1, GRID_SIZE, GRID_SIZE), that are positive where the clicked label applies."""
        positions = inputs.clicks[..., :2]
        image = normalize_thumbnails(inputs.image)
        tokens = self.token_projection(scale_by_component_rank(inputs.tokens) / 2)
        tokens = crop_maps(tokens, inputs.window, AFFINITY_GRID_SIZE)
        embeddings = tokens[:, : self.embedding_width] + self.color_embedding(image)
        with torch.autocast(image.device.type, enabled=False):
            groups = _group_clicks(inputs.clicks[..., 2])
            affinity = self.affinity(embeddings.float(), positions, groups)
            click_maps = _draw_clicks(positions, groups)
            label_maps, log_odds = _compute_label_maps(inputs)
        maps = torch.cat([image, click_maps, label_maps], 1).to(tokens.dtype, memory_format=torch.channels_last)
        hidden = self.stem(maps) + self.affinity_projection(affinity) + tokens[:, self.embedding_width :]
        residual = self.head(upsample_maps(self.body(hidden)) + self.detail(maps)).float()
        votes = upsample_maps((affinity * self.vote_weights).sum(1, keepdim=True))
        return 2 * residual + votes + self.log_odds_weight * log_odds + 4 * click_maps[:, :1] - 2


def _group_clicks(click_labels: torch.Tensor) -> torch.Tensor:
    """Return the membership of each click in each group, (batch, CLICK_GROUP_COUNT, clicks)."""
    is_newest = (torch.ones_like(click_labels).cumsum(1) == 1).float()
    has_same_label = (click_labels == click_labels[:, :1]).float()
    return torch.stack([is_newest, has_same_label - is_newest, (click_labels >= 0).float() - has_same_label], 1)


def _draw_clicks(positions: torch.Tensor, groups: torch.Tensor) -> torch.Tensor:
    squared_offsets = (get_cell_centers(GRID_SIZE, positions.device) - positions[..., None]).square()
    maps = []
    for precision in CLICK_MAP_PRECISIONS:
        profiles = (-precision * squared_offsets).clamp(min=-20).exp()[:, None]
        maps.append((groups[..., None] * profiles[..., 1, :]).mT @ profiles[..., 0, :])
    return torch.cat(maps, 1).clamp(max=1.5)


def _compute_label_maps(inputs: DecoderInputs) -> tuple[torch.Tensor, torch.Tensor]:
    """Return LABEL_MAP_COUNT maps, and the pre-fill's scaled log-odds of the clicked label against the current one."""
    probabilities = crop_maps(inputs.probabilities, inputs.window, GRID_SIZE)
    classes = torch.arange(probabilities.shape[1], device=probabilities.device).view(1, -1, 1, 1)
    size = inputs.labels.shape[-1]
    pixel = (inputs.clicks[:, 0, :2] * size).long().clamp(0, size - 1)
    previous_label = inputs.labels.flatten(1).gather(1, pixel[:, 1:] * size + pixel[:, :1]).long()
    label = inputs.clicks[:, :1, 2].long()
    coverage = F.avg_pool2d((inputs.labels[:, None].int() == classes.int()).float(), 2)

    def select_class(maps: torch.Tensor, selected_label: torch.Tensor) -> torch.Tensor:
        return ((classes.view(1, 1, -1) == selected_label[..., None]).float() @ maps.flatten(2)).view_as(maps[:, :1])

    clicked = select_class(probabilities, label)
    current = (probabilities * coverage).sum(1, keepdim=True)
    foreground = probabilities[:, 1:].sum(1, keepdim=True)
    log_maps = (torch.cat([clicked, current, probabilities[:, :1], foreground], 1) + MIN_PROBABILITY).log() / 3 + 1
    is_removal = (label == 0).float()[..., None, None].expand_as(clicked)
    maps = [select_class(coverage, label), select_class(coverage, previous_label), coverage[:, :1], clicked, is_removal]
    return torch.cat([*maps, log_maps], 1), log_maps[:, :1] - log_maps[:, 1:2]
