import pytest
import shapely

from annotations.geometry.masks import rasterize_regions
from annotations.geometry.regions import deserialize_regions
from ml_worker.evaluation.scores import GRID
from ml_worker.features.image_sources import MemoryImageSource
from ml_worker.interactive.click_maps import create_click_maps
from ml_worker.interactive.evaluation import ClickSession
from ml_worker.interactive.simulator import choose_next_click
from ml_worker.pretrained.experiments import load_model
from tests.support.readers import compute_graded_iou
from tests.support.smart_driver import SmartDriver
from tests.support.synthetic import generate_scene

SIZE = (1600, 1200)
CLICK_COUNT = 12


@pytest.fixture(scope="module")
def scene():
    image, patches = generate_scene(5, SIZE)
    regions = deserialize_regions({"label": grade, "polygons": [[points]]} for grade, points in patches)
    return MemoryImageSource.from_image(image), rasterize_regions(regions, SIZE, GRID)


@pytest.fixture(scope="module")
def driver():
    with SmartDriver() as driver:
        yield driver


@pytest.mark.parametrize("has_prefill", [True, False])
def test_editor_clicks_converge_without_overlaps(scene, driver, has_prefill):
    image_source, target = scene
    segmenter = load_model("segmenter")
    prediction = segmenter.predict(image_source)
    regions = prediction.regions if has_prefill else []
    features = image_source.get_features(segmenter.encoder)
    click_maps = create_click_maps(features, prediction.probabilities if has_prefill else None)
    driver.open_photo(image_source, click_maps, regions)
    for _ in range(CLICK_COUNT):
        regions = driver.apply_click(*choose_next_click(target, rasterize_regions(regions, SIZE, GRID)))
    shapes = shapely.make_valid([region.shape for region in regions])
    assert shapely.area(shapes).sum() == pytest.approx(shapely.union_all(shapes).area, rel=1e-3)
    assert compute_graded_iou(target, rasterize_regions(regions, SIZE, GRID)) > 0.85


def test_python_click_matches_editor(scene, driver):
    image_source, target = scene
    click_maps = create_click_maps(image_source.get_features(), None)
    click = choose_next_click(target, target * 0)
    driver.open_photo(image_source, click_maps, [])
    expected = rasterize_regions(driver.apply_click(*click), SIZE, GRID)
    labels = ClickSession(click_maps, image_source.get_image(), class_count=4).apply_click(target * 0, *click)
    assert compute_graded_iou(expected, labels) > 0.95
