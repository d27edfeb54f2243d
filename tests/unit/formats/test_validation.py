"""A photo is clean only if its label file says so, and geometry follows the photo's orientation."""

import base64
import json

import numpy as np
import pytest
from PIL import Image

from tests.support.geometry import generate_looping_points, generate_random_points
from tests.support.image_files import UPRIGHT, apply_exif_orientation, get_stored_pixels
from tests.support.label_files import (
    COCO_SQUARE,
    PHOTO,
    SIZE,
    SQUARE,
    build_coco_document,
    build_cvat_document,
    build_cvat_polygon,
    build_label_studio_export,
    build_labelme_square,
    build_square_mask,
    build_square_regions,
    encode_square_mask,
    read_dataset,
)
from tests.support.synthetic import build_labelme_document, encode_image, generate_scene


def build_labelme_polygon(points):
    return build_labelme_document("a.jpg", SIZE, [("Fair", points)])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", b"\xef\xbb\xbf" + build_labelme_document("a.jpg", SIZE, [])),
        ("a.json", build_labelme_document("a.jpg", SIZE, [], flags={"Good": True, "Poor": False})),
        ("a.txt", ""),
        ("a.xml", build_cvat_document({"a.jpg": ""})),
    ],
)
def test_empty_label_file_means_clean(tmp_path, name, content):
    contents = read_dataset(tmp_path, {"a.jpg": PHOTO, "b.jpg": PHOTO, name: content})
    assert [photo.regions for photo in contents.photos.values()] == [[], None]


UNUSABLE_LABEL_FILES = {
    "not valid JSON": ("a.json", '{"shapes": ['),
    "'label' is missing": ("a.json", '{"shapes": [{"points": []}]}'),
    "not pairs of numbers": ("a.json", build_labelme_polygon([[1, 2], [3]])),
    "no area": ("a.json", build_labelme_polygon([[500, 500], [600, 500], [600, 600]])),
    "cross themselves": ("a.json", build_labelme_polygon(generate_random_points(2000))),
    "doesn't add up": ("a.json", build_coco_document([{"segmentation": {"size": [120, 160], "counts": [5, 5]}}])),
    "category id 3": ("a.json", build_coco_document([{"category_id": 3, "bbox": [1, 1, 2, 2]}])),
    "unlisted image ids": ("a.json", build_coco_document([{**COCO_SQUARE, "image_id": 5}])),
    "line 1 is in pixels": ("a.txt", "0 10 10 50 10 50 50"),
    "line 1 is not": ("a.txt", "0,0.1,0.1,0.2,0.2"),
    "EntitiesForbidden": ("a.xml", '<!DOCTYPE a [<!ENTITY x "y">]><annotations>&x;</annotations>'),
    'the tag "Poor"': ("a.xml", build_cvat_document({"a.jpg": '<tag label="Poor"/>'})),
    'the tag "Fair"': ("a.json", build_labelme_document("a.jpg", SIZE, [], flags={"Fair": True})),
    'the tag "rusty"': ("a.json", build_label_studio_export("a.jpg", ("c", "choices", {"choices": ["rusty"]}))),
    "damage: heavy": ("a.json", json.dumps([{"image": "a.jpg", "annotation_id": 1, "damage": "heavy"}])),
    '"textarea"': ("a.json", build_label_studio_export("a.jpg", ("t", "textarea", {"text": ["holed web"]}))),
    '"bitmasklabels"': ("a.json", build_label_studio_export("a.jpg", ("b", "bitmasklabels", {"labels": ["Fair"]}))),
    '"spline"': ("a.xml", build_cvat_document({"a.jpg": '<spline label="Fair"/>'})),
    "Supervisely": ("a.jpg.json", json.dumps({"size": {}, "objects": []})),
    "Datumaro": ("default.json", json.dumps({"categories": {}, "items": []})),
    "CVAT for images": ("a.xml", "<annotations><track/></annotations>"),
    "VIA CSV": ("via.csv", "filename,region_shape_attributes\n"),
    "Label Studio brush": ("task-3-annotation-8-by-1-tag-Poor-0.png", encode_square_mask(255)),
}


@pytest.mark.parametrize("expected_message", UNUSABLE_LABEL_FILES)
def test_unread_labels_leave_photo_unlabeled(tmp_path, expected_message):
    name, content = UNUSABLE_LABEL_FILES[expected_message]
    contents = read_dataset(tmp_path, {"a.jpg": PHOTO, name: content})
    assert [photo.regions for photo in contents.photos.values()] == [None]
    assert expected_message in contents.errors[name]


def test_tag_beside_regions_is_named(tmp_path):
    document = build_cvat_document({"a.jpg": build_cvat_polygon("Poor") + '<tag label="night"/>'})
    contents = read_dataset(tmp_path, {"a.jpg": PHOTO, "a.xml": document})
    assert contents.get_regions("a.jpg") == build_square_regions(2)
    assert '"night"' in contents.notes["a.xml"]


def test_looping_outline_is_repaired(tmp_path):
    contents = read_dataset(tmp_path, {"a.jpg": PHOTO, "a.json": build_labelme_polygon(generate_looping_points())})
    assert contents.photos["a.jpg"].repaired_count == 1


def test_background_shape_cuts_hole(tmp_path):
    hole = [[20, 20], [30, 20], [30, 30], [20, 30]]
    document = build_labelme_document("a.jpg", SIZE, [("Fair", SQUARE), ("_background_", hole)])
    (region,) = read_dataset(tmp_path, {"a.jpg": PHOTO, "a.json": document}).photos["a.jpg"].regions
    assert region.shape.area == 64 * 48 - 100


@pytest.mark.parametrize("orientation", range(5, 9))
def test_labels_on_stored_pixels_are_rotated(tmp_path, orientation):
    stored_mask = get_stored_pixels(Image.fromarray(build_square_mask(2)), orientation)
    shape = {"label": "Poor", "shape_type": "rectangle", "points": np.reshape(stored_mask.getbbox(), (2, 2)).tolist()}
    document = build_labelme_document("a.jpg", stored_mask.size, [shape])
    contents = read_dataset(tmp_path, {"a.jpg": apply_exif_orientation(UPRIGHT, orientation), "a.json": document})
    assert contents.get_regions("a.jpg") == build_square_regions(2)


def test_ambiguous_orientation_is_reported(tmp_path):
    files = {"a.jpg": apply_exif_orientation(UPRIGHT, 3), "a.json": build_labelme_square("a.jpg")}
    contents = read_dataset(tmp_path, files)
    assert contents.get_regions("a.jpg") == build_square_regions(2)
    assert "taken as upright" in contents.notes["a.jpg"]


def test_label_studio_coco_is_scaled_to_upright_photo(tmp_path):
    photo = apply_exif_orientation(generate_scene(1, (120, 160))[0], 8)
    document = build_coco_document([COCO_SQUARE, {"bbox": [5, 130, 10, 20]}], info={"contributor": "Label Studio"})
    contents = read_dataset(tmp_path, {"a.jpg": photo, "result.json": document})
    assert contents.get_regions("a.jpg") == [(2, False, (12, 16, 60, 80)), (2, True, (5, 130, 15, 150))]


@pytest.mark.parametrize("files", [{}, {"a.jpg": encode_image(UPRIGHT.crop((0, 0, 150, 110)))}], ids=["absent", "crop"])
def test_embedded_image_replaces_unusable_photo(tmp_path, files):
    document = build_labelme_square("a.jpg", imageData=base64.b64encode(PHOTO).decode())
    assert read_dataset(tmp_path, files | {"a.json": document}).photos["a.jpg"].data == PHOTO


def test_size_mismatch_is_reported(tmp_path):
    files = {"a.jpg": encode_image(UPRIGHT.crop((0, 0, 150, 110))), "a.json": build_labelme_square("a.jpg")}
    contents = read_dataset(tmp_path, files)
    assert contents.get_regions("a.jpg") is None
    assert "160 × 120 pixels, but the photo is 150 × 110" in contents.errors["a.json"]
