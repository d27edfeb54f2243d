"""Finds regions that are too small for the whole view of a large photo, such as a drone frame."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import pairwise, product

import numpy as np
import shapely
from PIL import Image
from shapely.affinity import translate

from annotations.geometry.regions import Region, Size, union_regions
from annotations.geometry.repair import clip_to_image
from ml_worker.features.encoding import INPUT_SIZE
from ml_worker.features.image_sources import MemoryImageSource
from ml_worker.types import ImageSource, Prediction

MIN_PIXEL_COUNT = 8_000_000
MAX_LABELED_FRACTION = 0.05
TILE_SIZE = 1400  # Photo pixels.
MAX_TILES_PER_SIDE = 4
TILE_DECODE_SIZE = INPUT_SIZE * 3 // 2
MIN_TILE_SCORE = 0.7  # A tile lacks context, and every tile is another chance of a false positive.
MAX_ZOOM_WINDOW_COUNT = 6
# The next three are fractions of the tile size.
CLUSTER_DISTANCE = 0.1
MIN_ZOOM_WINDOW_SIZE = 0.3
MAX_ZOOM_WINDOW_SIZE = 0.75
ZOOM_CONTEXT_FACTOR = 1.4

PredictFunction = Callable[[ImageSource], Prediction]


class TilingMode(IntEnum):
    """The values of the `tiles` hyperparameter."""

    OFF = 0
    TILES = 1
    TILES_AND_ZOOM = 2  # Then predicts each cluster of small regions again, from a crop around it.


@dataclass(frozen=True)
class WindowPredictor:
    image: Image.Image
    photo_size: Size
    predict: PredictFunction

    def predict_regions(self, bounds: np.ndarray) -> list[Region]:
        """Predict the crop with `bounds` (left, top, right, bottom). All coordinates are photo pixels."""
        box = bounds * np.tile(np.divide(self.image.size, self.photo_size), 2)
        box = box.clip(0, np.tile(self.image.size, 2))
        crop = self.image.resize((INPUT_SIZE, INPUT_SIZE), Image.Resampling.BICUBIC, tuple(box))
        width, height = (bounds[2:] - bounds[:2]).astype(int).tolist()
        regions = self.predict(MemoryImageSource.from_image(crop, (width, height))).regions
        return [replace(region, shape=translate(region.shape, *bounds[:2])) for region in regions]


def should_use_tiling(size: Size, regions: Sequence[Region]) -> bool:
    pixel_count = size[0] * size[1]
    labeled_area = sum(region.shape.area for region in regions)
    return pixel_count >= MIN_PIXEL_COUNT and labeled_area < MAX_LABELED_FRACTION * pixel_count


def find_small_regions(
    image_source: ImageSource, regions: Sequence[Region], predict: PredictFunction, mode: TilingMode
) -> list[Region]:
    """Return the regions of the whole view, `regions`, combined with those that tiles show."""
    size = image_source.size
    tile_count = min(math.ceil(max(size) / TILE_SIZE), MAX_TILES_PER_SIDE)
    scale = 2 if mode is TilingMode.TILES_AND_ZOOM else 1
    predictor = WindowPredictor(image_source.get_image(tile_count * TILE_DECODE_SIZE * scale), size, predict)
    tile_regions = [
        region for bounds in _iterate_tiles(size, tile_count) for region in predictor.predict_regions(bounds)
    ]
    known_area = union_regions(regions)
    confident_regions = [
        region
        for region in tile_regions
        if (region.score or 0) >= MIN_TILE_SCORE and not region.shape.intersects(known_area)
    ]
    merged = [*regions, *_join_regions(confident_regions, size)]
    if mode is TilingMode.TILES:
        return merged
    for bounds in _select_zoom_windows([*regions, *tile_regions], size, max(size) / tile_count):
        window = shapely.box(*bounds)
        outside = (replace(region, shape=clip_to_image(region.shape.difference(window), size)) for region in merged)
        merged = [*outside, *predictor.predict_regions(bounds)]
    return _join_regions([region for region in merged if not region.shape.is_empty], size)


def _iterate_tiles(size: Size, tile_count: int) -> Iterator[np.ndarray]:
    edges = [np.linspace(0, length, math.ceil(tile_count * length / max(size)) + 1).round() for length in size]
    for (left, right), (top, bottom) in product(*map(pairwise, edges)):
        yield np.array([left, top, right, bottom])


def _select_zoom_windows(candidates: Sequence[Region], size: Size, tile_size: float) -> list[np.ndarray]:
    """Return the bounds of a window around each of the largest clusters that are much smaller than a tile."""
    shapes = np.array([region.shape for region in candidates], object)
    margin = CLUSTER_DISTANCE * tile_size / 2
    clusters = shapely.get_parts(shapely.union_all(shapely.buffer(shapes, margin, quad_segs=2)))
    windows = []
    for cluster in sorted(clusters, key=lambda cluster: -cluster.area):
        corners = shapely.total_bounds(shapes[shapely.intersects(shapes, cluster)]).reshape(2, 2)
        extent = np.ptp(corners, axis=0) * ZOOM_CONTEXT_FACTOR
        extent = np.maximum(extent, max(extent.max() / 2, MIN_ZOOM_WINDOW_SIZE * tile_size))
        if np.sqrt(extent.prod()) <= MAX_ZOOM_WINDOW_SIZE * tile_size:
            extent = np.minimum(extent, size).round()
            start = (corners.mean(0) - extent / 2).clip(0, size - extent).round()
            windows.append(np.concatenate([start, start + extent]))
    return windows[:MAX_ZOOM_WINDOW_COUNT]


def _join_regions(regions: Sequence[Region], size: Size) -> list[Region]:
    """Join the parts of regions that window borders cut."""
    joined = []
    for label in sorted({region.label for region in regions}):
        same_label = [region for region in regions if region.label == label]
        for part in shapely.get_parts(union_regions(same_label)):
            score = max(region.score or 0 for region in same_label if region.shape.intersects(part))
            joined.append(Region(label, clip_to_image(part, size), score=score))
    return [region for region in joined if not region.shape.is_empty]
