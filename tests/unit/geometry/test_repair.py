import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from annotations.geometry.crossings import InvalidGeometryError, validate_crossing_count
from annotations.geometry.masks import rasterize_regions
from annotations.geometry.regions import PRECISION, Region
from annotations.geometry.repair import create_polygon, parse_polygon, repair_polygons
from tests.support.geometry import SIZE, generate_looping_points, generate_random_points, seeds

point_lists = st.one_of(
    st.lists(st.tuples(st.floats(-40, 160), st.floats(-40, 130)), max_size=12),
    st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), max_size=20),
)


def assert_repair_matches_even_odd_fill(polygon):
    """Snapping may change only pixels whose centers lie on an edge."""
    shape, _ = repair_polygons([polygon], SIZE)
    expected = rasterize_regions([Region(1, shapely.multipolygons([polygon]))], SIZE)
    centers = shapely.points(np.argwhere(rasterize_regions([Region(1, shape)], SIZE) != expected)[:, ::-1] + 0.5)
    assert shape.is_valid
    assert shapely.distance(centers, polygon.boundary).max(initial=0) < 3 * PRECISION


@given(point_lists)
def test_repair_returns_valid_shape_inside_photo(points):
    shape, _ = repair_polygons([create_polygon(points)], SIZE)
    assert shape.is_valid
    assert shape.is_empty or shapely.box(0, 0, *SIZE).covers(shape)


@given(seeds, st.integers(4, 30))
def test_repair_fills_by_even_odd_rule(seed, point_count):
    assert_repair_matches_even_odd_fill(create_polygon(np.random.default_rng(seed).uniform(-10, 125, (point_count, 2))))


@given(seeds)
def test_repair_handles_overlapping_edges(seed):
    assert_repair_matches_even_odd_fill(create_polygon(np.random.default_rng(seed).integers(0, 5, (16, 2)) * 20.3))


@pytest.mark.parametrize("points", [generate_looping_points(), generate_random_points(200)], ids=["loops", "random"])
def test_repair_handles_thousands_of_crossings(points):
    assert_repair_matches_even_odd_fill(create_polygon(points))


def test_repair_keeps_face_with_long_spike():
    points = [[0, 0], [20, 0], [20, 10], [10.012, 10], [17.3, 89], [10, 10], [0, 10], [0, 0], [-2, -2], [-2, 0]]
    assert repair_polygons([create_polygon(points)], SIZE)[0].area == pytest.approx(200, abs=1)


def test_repair_keeps_hole_in_invalid_polygon():
    exterior = [[0, 0], [40, 0], [40, 40], [50, 50], [40, 40], [0, 40]]
    hole = [[10, 10], [20, 10], [20, 20], [10, 20]]
    assert repair_polygons([parse_polygon([exterior, hole])], SIZE)[0].area == 1500


def test_repair_keeps_both_halves_of_bow_tie():
    shape, is_repaired = repair_polygons([create_polygon([[0, 0], [10, 10], [10, 0], [0, 10]])], SIZE)
    assert shapely.area(shape.geoms).tolist() == [25, 25]
    assert is_repaired


@pytest.mark.parametrize("point_count", [2_000, 20_000])
def test_repair_rejects_too_many_crossings(point_count):
    with pytest.raises(InvalidGeometryError, match="limit of 20,000"):
        repair_polygons([create_polygon(generate_random_points(point_count))], SIZE)


def test_crossing_limit_applies_to_all_polygons_together():
    with pytest.raises(InvalidGeometryError, match="limit of 20,000"):
        validate_crossing_count([create_polygon(generate_random_points(200, seed=seed)) for seed in range(10)])


@pytest.mark.parametrize(
    "values", [[[1, 2], [3]], [[1, "x"]], [[float("nan"), 1]] * 3, [[1e30, 0]] * 3, [1, 2, 3], None]
)
def test_create_polygon_rejects_invalid_points(values):
    with pytest.raises(InvalidGeometryError):
        create_polygon(values)
