import zipfile

import pytest

from annotations.formats import limits
from tests.support.image_files import build_huge_png, build_zip
from tests.support.label_files import PHOTO, build_labelme_square, read_dataset
from tests.support.synthetic import write_files


def test_system_files_are_ignored(tmp_path):
    name = "pier 2.north é 橋 #1 100%.JPG"
    system_files = {"__MACOSX/a/._x.jpg": b"x", ".DS_Store": b"x", "a/Thumbs.db": b"x"}
    contents = read_dataset(tmp_path, {"in.zip": build_zip({f"a/b/{name}": PHOTO, **system_files})})
    assert [photo.name for photo in contents.photos.values()] == [name]
    assert contents.errors == contents.notes == {}


@pytest.mark.parametrize(
    ("name", "data", "expected_message"),
    [
        ("cut.jpg", PHOTO[:1500], "truncated"),
        ("empty.jpg", b"", "empty"),
        ("text.jpg", b"hello", "not a readable"),
        ("cut.zip", build_zip({"a": PHOTO})[:900], "damaged"),
        ("huge.png", build_huge_png(), "250 megapixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_file_does_not_stop_others(tmp_path, name, data, expected_message):
    contents = read_dataset(tmp_path, {"good.jpg": PHOTO, name: data})
    assert list(contents.photos) == ["good.jpg"]
    assert expected_message in contents.errors[name]


def test_paths_outside_import_are_not_read(tmp_path):
    write_files(tmp_path, {"outside.jpg": PHOTO})
    files = {"in.zip": build_zip({"../../up.jpg": PHOTO}), "a.json": build_labelme_square("../outside.jpg")}
    (write_files(tmp_path / "in", files) / "link.jpg").symlink_to(tmp_path / "outside.jpg")
    contents = read_dataset(tmp_path / "in")
    assert not contents.photos
    assert ["outside the" in message for message in contents.errors.values()] == [True] * 3


def test_zip_bomb_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNCHECKED_ENTRY_BYTES", 2**20)
    contents = read_dataset(tmp_path, {"in.zip": build_zip({"a.jpg": bytes(2**23)}, zipfile.ZIP_DEFLATED)})
    assert "zip bomb" in contents.errors["in.zip/a.jpg"]
