import tempfile
from pathlib import Path

import pytest
import shapely
import yaml
from hypothesis import given, settings
from PIL import Image

from annotations.formats.records import ExportItem
from annotations.formats.registry import WRITERS, get_writers
from annotations.geometry.masks import rasterize_regions
from annotations.geometry.regions import Region
from annotations.schemes import STEEL_CORROSION
from annotations.transfers.file_writers import open_directory_writer
from tests.support.geometry import generate_regions, seeds
from tests.support.label_files import read_dataset
from tests.support.readers import (
    compute_graded_iou,
    read_with_pycocotools,
    read_with_supervision,
    read_with_ultralytics,
)
from tests.support.synthetic import encode_image

SIZE = (240, 180)
BOX = Region(2, shapely.MultiPolygon([shapely.box(10, 10, 50, 40)]), is_box=True)


def build_item(name, regions, size=SIZE, split="train"):
    return ExportItem(name, size, split, regions, None, lambda: encode_image(Image.new("RGB", size, "gray")))


def write_items(directory, format_key, items):
    with open_directory_writer(Path(directory)) as write_file:
        return WRITERS[format_key].write(items, STEEL_CORROSION, write_file)


@pytest.mark.parametrize("format_key", get_writers(STEEL_CORROSION))
@settings(max_examples=25)
@given(seed=seeds)
def test_regions_round_trip(format_key, seed):
    item = build_item("é #1.v2.jpg", generate_regions(seed, SIZE), split="val")
    with tempfile.TemporaryDirectory() as directory:
        write_items(directory, format_key, [item, build_item("clean.jpg", [])])
        contents = read_dataset(directory)
    photos = {photo.name: photo for photo in contents.photos.values()}
    mask = rasterize_regions(photos[item.name].regions, SIZE)
    assert compute_graded_iou(mask, rasterize_regions(item.regions, SIZE)) > 0.998
    assert photos["clean.jpg"].regions == []
    assert photos[item.name].split == "val"
    assert photos[item.name].repaired_count == 0
    assert contents.errors == contents.notes == {}


@pytest.mark.parametrize(
    ("format_key", "read_masks"),
    [("coco", read_with_pycocotools), ("coco", read_with_supervision), ("yolo", read_with_ultralytics)],
)
def test_third_party_reader_sees_same_pixels(tmp_path, format_key, read_masks):
    size = (2000, 1500)
    items = [
        build_item(f"{seed}.jpg", generate_regions(seed, size), size, ("train", "val")[seed % 2]) for seed in range(6)
    ]
    assert sum(len(part.interiors) for item in items for region in item.regions for part in region.shape.geoms) > 5
    write_items(tmp_path, format_key, [*items, build_item("clean.jpg", [], size)])
    masks = read_masks(tmp_path)
    assert not masks["clean.jpg"].any()
    for item in items:
        assert compute_graded_iou(masks[item.name], rasterize_regions(item.regions, size)) >= 0.99


@pytest.mark.parametrize("format_key", ["coco", "yolo", "labelme"])
def test_box_round_trips(tmp_path, format_key):
    write_items(tmp_path, format_key, [build_item("a.jpg", [BOX])])
    contents = read_dataset(tmp_path)
    assert [contents.get_regions(path) for path in contents.photos] == [[(2, True, (10, 10, 50, 40))]]


def test_pycocotools_rasterizes_box(tmp_path):
    write_items(tmp_path, "coco", [build_item("a.jpg", [BOX])])
    assert (read_with_pycocotools(tmp_path)["a.jpg"] == 2).sum() == 40 * 30


@pytest.mark.parametrize("format_key", ["yolo", "masks"])
def test_photo_with_unsupported_box_is_left_out(tmp_path, format_key):
    items = [build_item("box.jpg", [BOX]), build_item("polygon.jpg", generate_regions(1), split="val")]
    notices = write_items(tmp_path, format_key, items)
    assert [notice.file for notice in notices if notice.level == "error"] == ["box.jpg"]
    assert not list(tmp_path.rglob("box.*"))


@pytest.mark.parametrize("split", ["train", "val", "test"])
def test_yolo_config_names_only_exported_split(tmp_path, split):
    write_items(tmp_path, "yolo", [build_item("a.jpg", generate_regions(1), split=split)])
    config = yaml.safe_load((tmp_path / "data.yaml").read_text())
    assert {key: config[key] for key in ("train", "val", "test") if config.get(key)} == {split: f"images/{split}"}
    assert list(read_with_ultralytics(tmp_path)) == ["a.jpg"]
