import base64

import pytest

from annotations.schemes import UnknownClassesError
from tests.support.image_files import UPRIGHT
from tests.support.label_files import (
    OTHER_PHOTO,
    PHOTO,
    build_labelme_square,
    build_square_regions,
    encode_square_mask,
    read_dataset,
)
from tests.support.synthetic import encode_image

INDEXED_MASK = encode_square_mask(1, palette=[0, 0, 0, 128, 0, 0])


@pytest.mark.parametrize(
    ("photo_path", "mask_path"),
    [
        ("images/a.jpg", "masks/a.png"),
        ("Test/images_512/a.jpeg", "Test/mask_512/a.png"),
        ("train_images/a.jpg", "train_labels/a.png"),
        ("img/val/a.jpg", "ann/val/a.png"),
        ("valid/a.rf.7.jpg", "valid/a.rf.7_mask.png"),
        ("a.jpg", "a.png"),
        ("a_json/img.jpg", "a_json/label.png"),
    ],
)
def test_mask_is_found(tmp_path, photo_path, mask_path):
    contents = read_dataset(tmp_path, {photo_path: PHOTO, mask_path: INDEXED_MASK}, mapping={"value 1": "Poor"})
    assert list(contents.photos) == [photo_path]
    assert contents.get_regions(photo_path) == build_square_regions(2)


@pytest.mark.parametrize(
    ("mask", "list_name", "class_list"),
    [
        (encode_square_mask(128, 0, 0), "labelmap.txt", "background:0,0,0::\nSevere:128,0,0::"),
        (encode_square_mask(1), "labelmap.txt", "# label:color\nbackground:::\n# old:1,2,3::\nSevere:::"),
        (INDEXED_MASK, "labelmap.txt", "background:0,0,0::\nFair:0,9,0::\nSevere:128,0,0::"),
        (INDEXED_MASK, "class_names.txt", "_background_\r\nSevere\r\n"),
        (encode_square_mask(2), "_classes.csv", "Pixel Value, Class\n0, background\n2, Severe\n"),
    ],
    ids=["colors", "indices", "palette-over-order", "labelme", "roboflow"],
)
def test_class_list_names_mask_values(tmp_path, mask, list_name, class_list):
    contents = read_dataset(tmp_path, {"images/a.jpg": PHOTO, "masks/a.png": mask, list_name: class_list})
    assert contents.get_regions("images/a.jpg") == build_square_regions(3)
    assert contents.errors == contents.notes == {}


@pytest.mark.parametrize(
    ("channel_values", "expected_name"),
    [
        ((7,), "value 7"),
        ((128, 0, 0), "colour #800000"),
        ((0, 0, 0, 255), "colour #000000"),
        ((0, 90), "colour #000000"),
    ],
)
def test_unnamed_mask_value_is_asked_about(tmp_path, channel_values, expected_name):
    with pytest.raises(UnknownClassesError) as error:
        read_dataset(tmp_path, {"images/a.jpg": PHOTO, "masks/a.png": encode_square_mask(*channel_values)})
    assert error.value.names == [expected_name]
    assert read_dataset(tmp_path, mapping={expected_name: "Fair"}).get_regions("images/a.jpg") == build_square_regions(
        1
    )


def test_outlines_take_precedence_over_masks(tmp_path):
    files = {}
    for split, photo in (("Train", PHOTO), ("Test", OTHER_PHOTO)):
        files[f"{split}/images/0.jpeg"] = photo
        files[f"{split}/json/0.json"] = build_labelme_square(
            "0.jpeg", imageData=base64.b64encode(photo + b" ").decode()
        )
        files[f"{split}/masks/0.png"] = INDEXED_MASK
    contents = read_dataset(tmp_path, files)
    assert [photo.data for photo in contents.photos.values()] == [OTHER_PHOTO, PHOTO]
    assert contents.get_regions("Train/images/0.jpeg") == build_square_regions(2)
    assert contents.errors == {}


@pytest.mark.parametrize(
    "path", ["SegmentationClassVisualization/a.jpg", "SegmentationObject/a.png", "JPEGImages/a_overlay.jpg"]
)
def test_visualization_is_not_photo(tmp_path, path):
    contents = read_dataset(tmp_path, {"JPEGImages/a.jpg": PHOTO, path: OTHER_PHOTO})
    assert list(contents.photos) == ["JPEGImages/a.jpg"]
    assert "visualization" in contents.notes[path]


@pytest.mark.parametrize("path", ["Overlay/a.png", "mask_rcnn/a.png", "labels/b.png", "girder/a.png", "b_mask.png"])
def test_photo_with_misleading_name_is_kept(tmp_path, path):
    contents = read_dataset(tmp_path, {"girder/a.jpg": PHOTO, path: encode_image(UPRIGHT, "PNG")})
    assert set(contents.photos) == {"girder/a.jpg", path}


def test_jpeg_mask_is_rejected(tmp_path):
    contents = read_dataset(tmp_path, {"images/a.jpg": PHOTO, "masks/a.jpg": OTHER_PHOTO})
    assert [photo.regions for photo in contents.photos.values()] == [None]
    assert "Use PNG" in contents.errors["masks/a.jpg"]
