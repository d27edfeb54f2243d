import pytest
import shapely
from hypothesis import given

from annotations.geometry.keyhole import merge_holes_into_exterior
from annotations.geometry.regions import (
    Region,
    deserialize_regions,
    has_same_regions,
    resolve_overlaps,
    serialize_regions,
)
from annotations.geometry.repair import create_polygon, repair_polygons
from tests.support.geometry import SIZE, generate_regions, seeds


def build_square(label, left, is_box=False):
    return Region(label, shapely.MultiPolygon([shapely.box(left, 0, left + 10, 10)]), is_box)


@given(seeds)
def test_stored_regions_do_not_overlap(seed):
    shapes = [region.shape for region in deserialize_regions(serialize_regions(generate_regions(seed)))]
    assert all(shapely.is_valid(shapes))
    assert shapely.area(shapes).sum() == pytest.approx(shapely.union_all(shapes).area, abs=1)


@given(seeds)
def test_resolve_overlaps_is_idempotent(seed):
    regions = deserialize_regions(serialize_regions(generate_regions(seed)))
    assert has_same_regions(resolve_overlaps(regions), regions)


def test_resolve_overlaps_prefers_higher_label():
    regions = resolve_overlaps([build_square(1, 0), build_square(3, 5)])
    assert [region.shape.area for region in regions] == [50, 100]


def test_resolve_overlaps_ignores_boxes():
    regions = resolve_overlaps([build_square(1, 0), build_square(3, 0, is_box=True)])
    assert [region.shape.area for region in regions] == [100, 100]


@given(seeds)
def test_keyhole_ring_encloses_same_area(seed):
    for part in (part for region in generate_regions(seed) for part in region.shape.geoms):
        ring = merge_holes_into_exterior(part)
        assert repair_polygons([create_polygon(ring)], SIZE)[0].symmetric_difference(part).area < 0.5
        assert part.buffer(0.02).covers(shapely.LinearRing(ring))
