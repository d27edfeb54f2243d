import pytest

from annotations.schemes import UnknownClassesError
from tests.support.image_files import build_zip
from tests.support.label_files import (
    COCO_SQUARE,
    OTHER_PHOTO,
    PHOTO,
    SIZE,
    YOLO_SQUARE,
    build_coco_document,
    build_labelme_square,
    build_square_regions,
    encode_square_mask,
    read_dataset,
)
from tests.support.synthetic import build_labelme_document


def get_labeled_paths(contents):
    return [path for path, photo in contents.photos.items() if photo.is_labeled]


@pytest.mark.parametrize(
    ("label_path", "reference", "expected_path", "other_path"),
    [
        ("coco.json", "North/a.jpg", "North/a.jpg", "South/a.jpg"),
        ("annotations/coco.json", "North\\a.jpg", "images/North/a.jpg", "images/South/a.jpg"),
        ("annotations/instances_val.json", "a.jpg", "images/val/a.jpg", "images/train/a.jpg"),
        ("North/annotations/coco.json", "a.jpg", "North/images/a.jpg", "South/images/a.jpg"),
        ("upload/coco.json", "C:/Users/me/pics/a.jpg", "upload/images/a.jpg", "b.jpg"),
        ("coco.json", "/mnt/2024/North/a.jpg", "North/a.jpg", "South/a.jpg"),
        ("coco-export/result.json", "a.jpg", "North/a.jpg", "b.jpg"),
        ("x/result.json", "../../media/upload/9/00ff00ff-pier_2.jpg", "x/pier (2).jpg", "y/pier (2).jpg"),
        ("coco.json", "A.JPG", "a.jpg", "old/a.jpg"),
    ],
)
def test_labels_go_to_referenced_photo(tmp_path, label_path, reference, expected_path, other_path):
    files = {label_path: build_coco_document([COCO_SQUARE], name=reference), expected_path: PHOTO, other_path: PHOTO}
    contents = read_dataset(tmp_path, files)
    assert get_labeled_paths(contents) == [expected_path]
    assert contents.errors == {}


@pytest.mark.parametrize(
    ("label_path", "reference", "photo_path"),
    [
        ("coco.json", "South/a.jpg", "North/a.jpg"),
        ("coco.json", "/mnt/South/a.jpg", "North/a.jpg"),
        ("coco.json", "South/girder/a.jpg", "North/girder/a.jpg"),
        ("coco.json", "train/a.jpg", "val/a.jpg"),
        ("North/coco.json", "South/a.jpg", "North/a.jpg"),
        ("South/coco.json", "a.jpg", "North/a.jpg"),
    ],
)
def test_labels_do_not_cross_directories(tmp_path, label_path, reference, photo_path):
    contents = read_dataset(
        tmp_path, {label_path: build_coco_document([COCO_SQUARE], name=reference), photo_path: PHOTO}
    )
    assert get_labeled_paths(contents) == []
    assert f'"{reference}" is missing' in contents.errors[label_path]


@pytest.mark.parametrize(
    ("label_path", "content"),
    [
        ("South/1.json", build_labelme_square("1.jpg")),
        ("labels/South/1.txt", ""),
        ("South/masks/1.png", encode_square_mask(1)),
    ],
    ids=["labelme", "yolo", "mask"],
)
def test_sidecar_does_not_cross_directories(tmp_path, label_path, content):
    contents = read_dataset(tmp_path, {label_path: content, "images/North/1.jpg": PHOTO})
    assert get_labeled_paths(contents) == []
    assert "is missing" in contents.errors[label_path]


def test_ambiguous_reference_names_both_photos(tmp_path):
    files = {"coco.json": build_coco_document([COCO_SQUARE]), "North/a.jpg": PHOTO, "South/a.jpg": OTHER_PHOTO}
    assert "North/a.jpg or South/a.jpg" in read_dataset(tmp_path, files).errors["coco.json"]


def test_zip_of_labels_matches_photos_beside_it(tmp_path):
    files = {"done.zip": build_zip({"labels.json": build_coco_document([COCO_SQUARE])}), "North/a.jpg": PHOTO}
    assert get_labeled_paths(read_dataset(tmp_path, files)) == ["North/a.jpg"]


def test_renamed_sidecar_follows_its_photo(tmp_path):
    files = {"new.json": build_labelme_square("old.jpg"), "new.jpg": PHOTO, "old.jpg": OTHER_PHOTO}
    assert get_labeled_paths(read_dataset(tmp_path, files)) == ["new.jpg"]


def test_yolo_label_with_upload_prefix_matches(tmp_path):
    files = {"images/b.jpg": PHOTO, "labels/12ab34cd-b.txt": f"0 {YOLO_SQUARE}", "classes.txt": "Poor"}
    assert read_dataset(tmp_path, files).get_regions("images/b.jpg") == build_square_regions(2)


def test_shapes_take_precedence_over_empty_label_file(tmp_path):
    files = {
        "a.jpg": PHOTO,
        "a.json": build_labelme_document("a.jpg", SIZE, []),
        "z.json": build_coco_document([COCO_SQUARE]),
    }
    contents = read_dataset(tmp_path, files)
    assert contents.get_regions("a.jpg") == build_square_regions(2)
    assert "z.json also labels" in contents.errors["a.json"]


@pytest.mark.parametrize(("other_path", "content"), [("old.yaml", "names: [Poor]"), ("labels/classes.txt", "Poor")])
def test_conflicting_class_lists_name_both_files(tmp_path, other_path, content):
    files = {
        "images/a.jpg": PHOTO,
        "labels/a.txt": f"0 {YOLO_SQUARE}",
        "data.yaml": "names: [Fair]",
        other_path: content,
    }
    contents = read_dataset(tmp_path, files)
    assert get_labeled_paths(contents) == []
    assert "data.yaml" in contents.errors["labels/a.txt"]
    assert other_path in contents.errors["labels/a.txt"]


def test_label_map_governs_own_directory(tmp_path):
    files = {}
    for name in ("Fair", "Severe"):
        files |= {f"set {name}/images/a.jpg": PHOTO, f"set {name}/masks/a.png": encode_square_mask(1)}
        files[f"set {name}/labelmap.txt"] = f"background:::\n{name}:::"
    assert [photo.regions[0].label for photo in read_dataset(tmp_path, files).photos.values()] == [1, 3]


def test_class_list_does_not_govern_sibling_directory(tmp_path):
    with pytest.raises(UnknownClassesError, match="class 0"):
        read_dataset(tmp_path, {"x/classes.txt": "Fair", "y/a.jpg": PHOTO, "y/a.txt": f"0 {YOLO_SQUARE}"})


@pytest.mark.parametrize(
    ("list_path", "line"), [("ImageSets/Segmentation/val.txt", "a"), ("valid.txt", "data/JPEGImages/a.jpg")]
)
def test_split_list_sets_split(tmp_path, list_path, line):
    contents = read_dataset(tmp_path, {"JPEGImages/a.jpg": PHOTO, "JPEGImages/b.jpg": PHOTO, list_path: f"{line}\r\n"})
    assert [photo.split for photo in contents.photos.values()] == ["val", None]
