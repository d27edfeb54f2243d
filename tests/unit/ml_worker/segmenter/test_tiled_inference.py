"""`benchmarks/robustness.py` measures tiled inference with the real model."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
from PIL import Image, ImageDraw

from annotations.geometry.outlines import convert_mask_to_regions
from annotations.geometry.regions import deserialize_regions
from ml_worker.features.image_sources import MemoryImageSource
from ml_worker.models.segmenter.tiled_inference import TilingMode, find_small_regions, should_use_tiling
from ml_worker.types import Prediction
from tests.support.synthetic import build_square_region

SIZE = (5200, 3900)


def predict_dark_regions(image_source):
    mask = np.asarray(image_source.get_image().convert("L").resize((448, 448))) < 128
    regions = convert_mask_to_regions(mask.astype(np.uint8), image_source.size)
    return Prediction([replace(region, score=0.9) for region in regions])


def draw_squares(*squares):
    image = Image.new("RGB", SIZE, "white")
    for left, top, size in squares:
        ImageDraw.Draw(image).rectangle((left, top, left + size - 1, top + size - 1), "black")
    return MemoryImageSource.from_image(image)


def get_sorted_bounds(regions):
    return np.array(sorted(shapely.bounds([region.shape for region in regions]).tolist()))


@pytest.mark.parametrize("mode", [TilingMode.TILES, TilingMode.TILES_AND_ZOOM])
def test_region_across_tile_border_is_found_once(mode):
    image_source = draw_squares((1260, 500, 80), (5120, 3820, 80))
    assert predict_dark_regions(image_source).regions == []
    regions = find_small_regions(image_source, [], predict_dark_regions, mode)
    assert get_sorted_bounds(regions) == pytest.approx(np.array([[1260, 500, 1340, 580], [5120, 3820, *SIZE]]), abs=8)


def test_tiles_keep_whole_view_regions():
    known_regions = deserialize_regions([build_square_region(2, 200, 200, 60)])
    regions = find_small_regions(draw_squares((200, 200, 80)), known_regions, predict_dark_regions, TilingMode.TILES)
    assert regions == known_regions


def test_zoom_finds_regions_too_small_for_tiles():
    image_source = draw_squares((2000, 2000, 80), (2120, 2000, 16))
    assert len(find_small_regions(image_source, [], predict_dark_regions, TilingMode.TILES)) == 1
    assert len(find_small_regions(image_source, [], predict_dark_regions, TilingMode.TILES_AND_ZOOM)) == 2


def test_zoom_leaves_clean_photo_empty():
    assert find_small_regions(draw_squares(), [], predict_dark_regions, TilingMode.TILES_AND_ZOOM) == []


@pytest.mark.parametrize(
    ("size", "region_size", "expected"), [(SIZE, 10, True), (SIZE, 2000, False), ((1600, 1200), 10, False)]
)
def test_tiling_requires_large_sparse_photo(size, region_size, expected):
    assert should_use_tiling(size, deserialize_regions([build_square_region(1, 0, 0, region_size)])) is expected
