import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from annotations.geometry.masks import polygonize_labels, polygonize_mask, rasterize_regions
from annotations.geometry.outlines import MIN_COMPONENT_FRACTION, convert_mask_to_regions
from annotations.geometry.regions import Region
from tests.support.geometry import generate_label_mask, seeds

PHOTO_SIZE = (1600, 1200)
PHOTO_AREA = PHOTO_SIZE[0] * PHOTO_SIZE[1]


@given(seeds, st.integers(1, 12))
def test_polygonize_mask_round_trips(seed, cell_size):
    mask = generate_label_mask(seed, (48, 36), cell_size)
    regions = [Region(label, polygonize_mask(mask == label)) for label in (1, 2, 3)]
    assert all(region.shape.is_valid for region in regions)
    assert (rasterize_regions(regions, (48, 36)) == mask).all()
    assert shapely.area(polygonize_labels(mask)[0]).sum() == mask.size


@pytest.fixture(scope="module", params=range(6))
def converted_mask(request):
    """A mask with no background, and the regions of that mask with noise added."""
    mask = np.maximum(generate_label_mask(request.param, (448, 448), 70), 1)
    noisy_mask = np.where(np.random.default_rng(request.param).random(mask.shape) < 0.002, 0, mask).astype(np.uint8)
    return mask, convert_mask_to_regions(noisy_mask, PHOTO_SIZE)


def test_converted_regions_tile_photo(converted_mask):
    shapes = [region.shape for region in converted_mask[1]]
    assert shapely.union_all(shapes).area == pytest.approx(PHOTO_AREA, rel=2e-4)
    assert shapely.area(shapes).sum() == pytest.approx(PHOTO_AREA, rel=2e-4)


def test_converted_regions_omit_small_components(converted_mask):
    assert min(region.shape.area for region in converted_mask[1]) >= MIN_COMPONENT_FRACTION * PHOTO_AREA / 4


def test_converted_regions_are_simplified(converted_mask):
    mask, regions = converted_mask
    vertex_count = shapely.get_num_coordinates([region.shape for region in regions]).sum()
    assert vertex_count < shapely.get_num_coordinates(polygonize_labels(mask)[0]).sum() / 5
    assert (rasterize_regions(regions, PHOTO_SIZE, (448, 448)) == mask).mean() > 0.98
