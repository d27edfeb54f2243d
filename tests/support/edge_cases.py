"""One directory with every kind of edge case, and the expected result of each."""

import base64
import io
import zipfile
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps
from pycocotools import mask as rle

from tests.support.image_files import (
    ENCODED_PHOTOS,
    UPRIGHT,
    apply_exif_orientation,
    build_huge_png,
    build_zip,
    encode_with_swapped_profile,
    get_stored_pixels,
    is_similar_image,
)
from tests.support.label_files import SIZE, SQUARE, YOLO_SQUARE, build_coco_document, build_square_mask
from tests.support.synthetic import build_labelme_document, encode_image, generate_scene

UNLABELED_PHOTO_COUNT = 4
MAPPING = {"rust": "Poor"}
UNUSUAL_NAME = "pier 2.north é 橋 #1 100%"
EXPECTED_ERRORS = {
    "cut.jpg": "truncated",
    "empty.jpg": "empty",
    "huge.png": "megapixels",
    "up.jpg": "outside",
    "escape.json": "outside",
    "bomb.jpg": "zip bomb",
    "misfit.json": "but the photo is",
}


@dataclass
class ExpectedPhoto:
    image: Image.Image
    mask: np.ndarray


def build_edge_case_dataset():
    """Return the files by path, and the expected labeled photos by stem."""
    files = {}
    expected_photos = {}
    seeds = iter(range(10, 99))

    def add_photo(path, mask, data=None, image=None):
        image = image or generate_scene(next(seeds), SIZE)[0]
        files[path] = data or encode_image(image, quality=95)
        expected_photos[path.rpartition("/")[2].rpartition(".")[0]] = ExpectedPhoto(image, mask)

    def add_labelme_photo(path, label="Fair", grade=1, data=None, image=None):
        add_photo(path, build_square_mask(grade), data, image)
        files[f"{path.rpartition('.')[0]}.json"] = build_labelme_document(
            path.rpartition("/")[2], SIZE, [(label, SQUARE)]
        )

    for orientation in range(1, 9):
        add_labelme_photo(f"turned/{orientation}.jpg", data=apply_exif_orientation(UPRIGHT, orientation), image=UPRIGHT)
    unrotated = get_stored_pixels(Image.fromarray(build_square_mask(2)), 6)
    add_photo(
        "turned/unrotated.jpg",
        build_square_mask(2),
        apply_exif_orientation(image := generate_scene(9, SIZE)[0], 6),
        image,
    )
    box = {"label": "Poor", "shape_type": "rectangle", "points": np.reshape(unrotated.getbbox(), (2, 2)).tolist()}
    files["turned/unrotated.json"] = build_labelme_document("unrotated.jpg", unrotated.size, [box])
    for name, (data, image) in (ENCODED_PHOTOS | {"profile.jpg": (encode_with_swapped_profile(), UPRIGHT)}).items():
        add_labelme_photo(f"kinds/{name}", data=data, image=image)
    add_labelme_photo(f"a/b/{UNUSUAL_NAME}.JPG")
    for number, (label, grade) in enumerate([("2_Fair_Steel_Corrosion", 1), (" FAIR ", 1), ("CS-3", 2), ("rust", 2)]):
        add_labelme_photo(f"names/name{number}.jpg", label, grade)

    mask_with_hole = build_square_mask(1)
    mask_with_hole[20:30, 30:40], mask_with_hole[100:, 150:] = 0, 1
    runs = {"size": [120, 160], "counts": rle.encode(np.asfortranarray(mask_with_hole))["counts"].decode()}
    categories = [{"id": 0, "name": "parent"}, {"id": 9, "name": "Fair"}, {"id": 7, "name": "Severe"}]
    add_photo("coco/mask_with_hole.jpg", mask_with_hole * 3)
    files["coco/_annotations.coco.json"] = "\ufeff" + build_coco_document(
        [{"segmentation": runs, "iscrowd": 1}], categories, "mask_with_hole.jpg"
    )
    add_photo("yolo/valid/images/yolo.jpg", build_square_mask(3))
    files["yolo/data.yaml"] = "\ufefftrain: ../train/images\r\nval: ../valid/images\r\nnames: {1: Fair, 0: Severe}\r\n"
    files["yolo/valid/labels/yolo.txt"] = f"0 {YOLO_SQUARE}\r\n"
    add_photo("yolo/valid/images/clean.jpg", build_square_mask(0))
    files["yolo/valid/labels/clean.txt"] = ""

    clipped_mask = build_square_mask(1)
    clipped_mask[12:60, :16] = 1
    add_photo("img/repaired.jpg", clipped_mask)
    points = [[-40, 12], [80, 12], [80, 12], [80, 60], [-40, 60]]
    files["ann/repaired.json"] = build_labelme_document("..\\img\\repaired.jpg", SIZE, [("Fair", points)])
    for stem, sibling_image in (("embedded", None), ("cropped", encode_image(generate_scene(3, (150, 110))[0]))):
        add_photo(f"inside/{stem}.jpg", build_square_mask(1))
        image_data = base64.b64encode(files.pop(f"inside/{stem}.jpg")).decode()
        files[f"inside/{stem}.json"] = build_labelme_document(
            f"{stem}.jpg", SIZE, [("Fair", SQUARE)], imageData=image_data
        )
        files |= {f"inside/{stem}.jpg": sibling_image} if sibling_image else {}

    unlabeled_files = {
        name: encode_image(generate_scene(next(seeds), SIZE)[0])
        for name in ("x/IMG_0001.JPG", "y/IMG_0001.JPG", "bad/misfit.jpg")
    }
    files |= unlabeled_files | {
        "z/copy.jpg": unlabeled_files["x/IMG_0001.JPG"],
        "x/48mp.jpg": encode_image(Image.new("L", (8000, 6000), 90)),
    }
    files |= {"__MACOSX/a/._x.jpg": b"x", ".DS_Store": b"x", "a/Thumbs.db": b"x"}
    files |= {"bad/cut.jpg": encode_image(UPRIGHT)[:1500], "bad/empty.jpg": b"", "bad/huge.png": build_huge_png()}
    files["bad/misfit.json"] = build_labelme_document("misfit.jpg", (999, 999), [("Fair", SQUARE)])
    files["bad/escape.json"] = build_labelme_document("../../../elsewhere.jpg", SIZE, [("Fair", SQUARE)])
    files["bad/hostile.zip"] = build_zip(
        {"../../up.jpg": encode_image(UPRIGHT), "bomb.jpg": bytes(101 * 2**20)}, zipfile.ZIP_DEFLATED
    )
    return files, expected_photos


def check_import(result, expected_photos):
    problems = {
        entry["file"].rpartition("/")[2]: entry["message"] for entry in result["notices"] if entry["level"] == "error"
    }
    assert problems.keys() == EXPECTED_ERRORS.keys()
    assert all(cause in problems[name] for name, cause in EXPECTED_ERRORS.items())
    assert result["photos"] == len(expected_photos) + UNLABELED_PHOTO_COUNT
    assert result["labelled"] == len(expected_photos)
    assert result["repeats"] == 1
    assert result["repaired"] == 1


def check_export(files, expected_photos):
    """`files` are those of an export of masks."""
    images = {
        name.rpartition("/")[2].rpartition(".")[0]: data for name, data in files.items() if name.startswith("images/")
    }
    assert images.keys() == expected_photos.keys()
    for stem, entry in expected_photos.items():
        image = Image.open(io.BytesIO(images[stem]))
        assert image.format in ("JPEG", "PNG"), stem
        assert is_similar_image(image.convert("RGB"), entry.image), stem
        assert ImageOps.exif_transpose(image).tobytes() == image.tobytes(), stem
        assert (np.asarray(Image.open(io.BytesIO(files[f"masks/{stem}.png"]))) == entry.mask).all(), stem
