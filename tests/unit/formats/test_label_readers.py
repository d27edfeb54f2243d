"""Label files as other tools write them."""

import base64
import json
import shutil

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask

from annotations.schemes import CONCRETE_DAMAGE, UnknownClassesError
from tests.support.label_files import (
    COCO_SQUARE,
    LABEL_STUDIO_POINTS,
    LABEL_STUDIO_SIZE,
    OTHER_PHOTO,
    PHOTO,
    SIZE,
    SQUARE,
    SQUARE_BOUNDS,
    THIRD_PARTY_FIXTURES,
    YOLO_SQUARE,
    build_coco_document,
    build_cvat_document,
    build_label_studio_export,
    build_labelme_square,
    build_square_mask,
    build_square_regions,
    build_via_document,
    build_voc_document,
    read_dataset,
)
from tests.support.synthetic import build_labelme_document, encode_image

POLYGON_FILES = {
    "via-1": {"via.json": build_via_document("a.jpg", {"type": "Poor", "note": "web"}, as_object=True)},
    "via-2": {"via.json": build_via_document("a.jpg", {"defect": {"Poor": True}})},
    "via-project": {"via.json": f'{{"_via_img_metadata": {build_via_document("a.jpg", {"cs": "CS3"})}}}'},
    "x-anylabeling": {
        "a.json": build_labelme_document(
            "a.jpg", SIZE, [{"label": "Poor", "shape_type": "quadrilateral", "points": SQUARE}]
        )
    },
    "yolo": {"a.txt": f"0 {YOLO_SQUARE}", "classes.txt": "Poor"},
    "coco-with-parent-category": {
        "_annotations.coco.json": build_coco_document(
            [COCO_SQUARE], [{"id": 0, "name": "set"}, {"id": 7, "name": "Poor"}]
        )
    },
}
BOX_FILES = {
    "coco": {"a.json": build_coco_document([{"bbox": [16, 12, 64, 48], "segmentation": []}])},
    "coco-rotated": {"a.json": build_coco_document([{"bbox": [24, 4, 48, 64], "attributes": {"rotation": 270}}])},
    "voc": {"Annotations/a.xml": build_voc_document("a.jpg")},
    "via": {
        "via.json": build_via_document(
            "a.jpg", {"cs": "Poor"}, {"name": "rect", "x": 16, "y": 12, "width": 64, "height": 48}
        )
    },
    "yolo": {"a.txt": "0 0.3 0.3 0.4 0.4", "classes.txt": "Poor"},
    "yolo-pose": {"a.txt": "0 0.3 0.3 0.4 0.4 0.2 0.2 0.4 0.3", "data.yaml": "names: [Poor]\nkpt_shape: [2, 2]"},
    "yolo-pose-undeclared": {"a.txt": "0 0.3 0.3 0.4 0.4 0.2 0.2 2 0.4 0.3 1", "classes.txt": "Poor"},
    "yolo-obb": {"a.txt": "0 0.3 0.1 0.5 0.3 0.3 0.5 0.1 0.3", "classes.txt": "Poor"},
}
TAG_FILES = {
    "cvat": {"a.xml": build_cvat_document({"a.jpg": '<tag label="Crack"/>'})},
    "labelme": {"a.json": build_labelme_document("a.jpg", SIZE, [], flags={"Healthy": False, "Crack": True})},
    "label-studio": {"a.json": build_label_studio_export("a.jpg", ("c", "choices", {"choices": ["Crack"]}))},
    "label-studio-min": {
        "a.json": json.dumps([{"image": "a.jpg", "annotation_id": 2, "defect": "Crack", "site": "x"}])
    },
    "roboflow": {"_classes.csv": "\ufefffilename, Rust, Crack\r\na.jpg, 0, 1\r\n"},
    "via": {"via.json": json.dumps({"a": {"filename": "a.jpg", "regions": [], "file_attributes": {"kind": "Crack"}}})},
}


@pytest.mark.parametrize("tool", POLYGON_FILES)
def test_polygon_is_read(tmp_path, tool):
    assert read_dataset(tmp_path, {"a.jpg": PHOTO, **POLYGON_FILES[tool]}).get_regions("a.jpg") == build_square_regions(
        2
    )


@pytest.mark.parametrize("tool", BOX_FILES)
def test_box_is_read_as_box(tmp_path, tool):
    assert read_dataset(tmp_path, {"a.jpg": PHOTO, **BOX_FILES[tool]}).get_regions("a.jpg") == [
        (2, True, SQUARE_BOUNDS)
    ]


@pytest.mark.parametrize("tool", TAG_FILES)
def test_tag_is_read(tmp_path, tool):
    contents = read_dataset(tmp_path, {"a.jpg": PHOTO, **TAG_FILES[tool]}, CONCRETE_DAMAGE)
    assert contents.photos["a.jpg"].tag == 2
    assert contents.errors == {}


@pytest.mark.parametrize(
    ("name", "content", "expected_message"),
    [
        ("_classes.csv", "filename,Rust,Crack\na.jpg,1,1", "a photo takes one"),
        ("a.json", build_labelme_square("a.jpg"), "regions"),
    ],
)
def test_labels_that_are_not_one_tag_are_reported(tmp_path, name, content, expected_message):
    contents = read_dataset(tmp_path, {"a.jpg": PHOTO, name: content}, CONCRETE_DAMAGE)
    assert not contents.photos["a.jpg"].is_labeled
    assert expected_message in contents.errors[name]


def test_class_folders_give_tags(tmp_path):
    files = {"train/crack/a.jpg": PHOTO, "val/Rust/b.jpg": OTHER_PHOTO, "c.jpg": PHOTO}
    photos = read_dataset(tmp_path, files, CONCRETE_DAMAGE).photos.values()
    assert [(photo.tag, photo.split) for photo in photos] == [(None, None), (2, "train"), (4, "val")]


@pytest.mark.parametrize("is_compressed", [True, False])
def test_coco_rle_keeps_holes(tmp_path, is_compressed):
    mask = build_square_mask(1)
    mask[20:30, 30:40] = 0
    mask[100:, 150:] = 1
    if is_compressed:
        counts = coco_mask.encode(np.asfortranarray(mask))["counts"].decode()
    else:
        counts = np.diff([0, *np.flatnonzero(np.diff(mask.T.ravel())) + 1, mask.size]).tolist()
    annotation = {"segmentation": {"size": [120, 160], "counts": counts}, "iscrowd": 1}
    contents = read_dataset(tmp_path, {"a.jpg": PHOTO, "a.json": build_coco_document([annotation])})
    assert (contents.get_mask("a.jpg") == mask * 2).all()


def test_labelme_shapes_are_read(tmp_path):
    mask_data = base64.b64encode(encode_image(Image.new("1", (5, 4), 1), "PNG")).decode()
    shapes = [
        {"label": "Fair", "shape_type": "rectangle", "points": [[80, 60], [16, 12]], "group_id": 1},
        {"label": "Fair", "shape_type": "polygon", "points": [[0, 0], [4, 0], [4, 4], [0, 4]], "group_id": 1},
        {"label": "Poor", "shape_type": "circle", "points": [[120, 90], [120, 110]]},
        {"label": "Severe", "shape_type": "mask", "points": [[100, 10], [104, 13]], "mask": mask_data},
        {"label": "Severe", "shape_type": "line", "points": [[0, 0], [9, 9]]},
    ]
    files = {"img/a.jpg": PHOTO, "ann/a.json": build_labelme_document("..\\img\\a.jpg", SIZE, shapes)}
    contents = read_dataset(tmp_path, files)
    areas = [region.shape.area for region in contents.photos["img/a.jpg"].regions]
    assert areas == pytest.approx([64 * 48 + 16, np.pi * 400, 20], rel=0.002)
    assert "no area" in contents.notes["ann/a.json"]


def test_cvat_shapes_are_read(tmp_path):
    shapes = """<mask label="Severe" rle="1, 2, 3" left="100" top="10" width="3" height="2"/>
        <ellipse label="Fair" cx="120" cy="80" rx="10" ry="20" rotation="90"/>
        <box label="Fair" xtl="1" ytl="2" xbr="11" ybr="12"/>"""
    contents = read_dataset(tmp_path, {"val.xml": build_cvat_document({"x/a.jpg": shapes}), "images/x/a.jpg": PHOTO})
    assert contents.photos["images/x/a.jpg"].split == "val"
    assert contents.get_regions("images/x/a.jpg") == [
        (3, False, (101, 10, 103, 11)),
        (1, False, (100, 70, 140, 90)),
        (1, True, (1, 2, 11, 12)),
    ]


@pytest.mark.parametrize("names", ["[Severe, Fair]", "{1: Fair, 0: Severe}"])
def test_roboflow_yolo_is_read(tmp_path, names):
    config = f"\ufefftrain: ../train/images\r\nval: ../valid/images\r\nnames: {names}\r\n"
    lines = f"0 {YOLO_SQUARE}\r\n\r\n1 0.9 0.9 1.004 0.9 1.004 1.002 0.9 1.002\r\n"
    contents = read_dataset(tmp_path, {"data.yaml": config, "valid/images/a.jpg": PHOTO, "valid/labels/a.txt": lines})
    assert contents.get_regions("valid/images/a.jpg") == [*build_square_regions(3), (1, False, (144, 108, 160, 120))]
    assert contents.photos["valid/images/a.jpg"].split == "val"
    assert contents.errors == contents.notes == {}


def test_unreadable_class_list_is_named(tmp_path):
    with pytest.raises(UnknownClassesError, match=r"data\.yaml could not be read: it is not valid YAML"):
        read_dataset(tmp_path, {"a.jpg": PHOTO, "a.txt": f"0 {YOLO_SQUARE}", "data.yaml": "names:\n\t0: Fair"})


def test_canceled_label_studio_annotation_is_ignored(tmp_path):
    task = {"data": {"image": "/data/local-files/?d=b.jpg"}, "annotations": [{"result": [], "was_cancelled": True}]}
    assert read_dataset(tmp_path, {"export.json": json.dumps([task]), "b.jpg": PHOTO}).get_regions("b.jpg") is None


@pytest.mark.parametrize("step", [1, -1])
def test_newest_label_studio_min_row_is_used(tmp_path, step):
    rows = [
        {
            "id": 5,
            "image": "/data/upload/2/0badf00d-a.jpg",
            "annotation_id": annotation_id,
            "updated_at": updated_at,
            "outline": [{"points": LABEL_STUDIO_POINTS, "polygonlabels": [label], **LABEL_STUDIO_SIZE}],
        }
        for annotation_id, updated_at, label in ((1, "2025-03-02", "Severe"), (2, "2025-03-01", "Fair"))
    ]
    contents = read_dataset(tmp_path, {"a.jpg": PHOTO, "min.json": json.dumps(rows[::step])})
    assert contents.get_regions("a.jpg") == build_square_regions(3)


@pytest.mark.parametrize("tool", sorted(path.name for path in THIRD_PARTY_FIXTURES.iterdir() if path.is_dir()))
def test_third_party_export_is_read(tmp_path, tool):
    shutil.copytree(THIRD_PARTY_FIXTURES / tool, tmp_path, dirs_exist_ok=True)
    contents = read_dataset(tmp_path, {"images/pier.jpg": (THIRD_PARTY_FIXTURES / "pier.jpg").read_bytes()})
    assert list(contents.photos) == ["images/pier.jpg"]
    assert contents.errors == contents.notes == {}
    assert (contents.get_mask("images/pier.jpg") == np.asarray(Image.open(THIRD_PARTY_FIXTURES / "expected.png"))).all()
