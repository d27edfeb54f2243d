import hashlib
from collections import Counter, defaultdict
from datetime import date

import pytest

from annotations.learning.pretrained import load_pretrained_manifest
from annotations.learning.splits import SplitAssigner, describe_split_caveat
from annotations.photos.models import Photo
from tests.support.factories import PhotoFactory, ProjectFactory


def build_photos(count, name="", **fields):
    digests = [hashlib.sha256(f"{name}{fields}{index}".encode()) for index in range(count)]
    return [
        Photo(sha256=digest.hexdigest(), perceptual_hash=int.from_bytes(digest.digest()[-8:], signed=True), **fields)
        for digest in digests
    ]


def assign_splits(*imports):
    photos = []
    for incoming_photos in imports:
        assigner = SplitAssigner(photos, incoming_photos)
        for photo in incoming_photos:
            assigner.assign_split(photo)
        photos += incoming_photos
    return photos


def group_splits(photos, field):
    splits = defaultdict(set)
    for photo in photos:
        splits[getattr(photo, field)].add(photo.split)
    return splits


def test_photos_without_structure_follow_split_fractions():
    counts = Counter(photo.split for photo in assign_splits(build_photos(5000)))
    assert [counts[split] / 5000 for split in ("train", "val", "test")] == pytest.approx([0.7, 0.2, 0.1], abs=0.02)


def test_structures_imported_separately_stay_whole():
    photos = assign_splits(*(build_photos(10, structure=f"B{index}") for index in range(12)))
    assert {len(splits) for splits in group_splits(photos, "structure").values()} == {1}
    assert Counter(photo.split for photo in photos) == {"train": 90, "val": 20, "test": 10}


@pytest.mark.parametrize("structure_count", [2, 3, 10])
def test_structures_imported_together_fill_val(structure_count):
    photos = [photo for index in range(structure_count) for photo in build_photos(5 + index, structure=f"B{index}")]
    counts = Counter(photo.split for photo in assign_splits(photos))
    assert {len(splits) for splits in group_splits(photos, "structure").values()} == {1}
    assert 0 < counts["val"] < counts["train"]


def test_later_photos_join_their_structure():
    first_imports = [build_photos(4, structure=name) for name in ("A", "B")]
    photos = assign_splits(*first_imports, build_photos(40, "later", structure="B"))
    assert group_splits(photos, "structure") == {"A": {"train"}, "B": {"val"}}


@pytest.mark.parametrize(
    ("field", "values"),
    [("element", ["deck", "girder", "pier"]), ("inspection", [date(year, 5, 1) for year in (2020, 2022, 2024)])],
)
def test_sole_structure_is_divided(field, values):
    photos = assign_splits([photo for value in values for photo in build_photos(6, structure="A", **{field: value})])
    assert list(group_splits(photos, field).values()) == [{"train"}, {"val"}, {"train"}]


def test_large_sole_structure_without_elements_is_split_by_photo():
    counts = Counter(photo.split for photo in assign_splits(build_photos(50, structure="A")))
    assert counts == {"train": 35, "val": 10, "test": 5}


def test_near_duplicates_share_split():
    photos = build_photos(30)
    for index, photo in enumerate(photos):
        photo.perceptual_hash = 0x5A5A5A5A5A5A5A00 + index
    assert len({photo.split for photo in assign_splits(photos)}) == 1


def test_pretraining_photos_go_to_train():
    hashes = load_pretrained_manifest()["trained_on"]
    photos = [Photo(sha256=sha256, perceptual_hash=perceptual_hash) for sha256, perceptual_hash in hashes.items()]
    assert {photo.split for photo in assign_splits(photos)} == {"train"}


@pytest.mark.parametrize(("val_structure", "has_caveat"), [("A", True), ("B", False), ("", False)])
def test_caveat_names_shared_structure(db, val_structure, has_caveat):
    project = ProjectFactory()
    for structure, split in (("A", "train"), ("", "train"), (val_structure, "val")):
        PhotoFactory(project=project, structure=structure, split=split)
    caveat = describe_split_caveat(project)
    assert "photos of A," in caveat if has_caveat else caveat == ""
