import json

import pytest
from django.core.management import CommandError, call_command

from annotations.formats.registry import get_writers
from annotations.projects.models import Role
from annotations.schemes import BUILT_IN_SCHEMES, create_custom_scheme
from annotations.transfers import export_job
from tests.support.factories import ProjectFactory
from tests.support.image_files import build_geotagged_photo
from tests.support.jobs import import_dataset
from tests.support.label_files import OTHER_PHOTO, PHOTO, SIZE, build_labelme_square
from tests.support.synthetic import build_labelme_document, encode_image, generate_scene, write_files
from tests.support.transfers import download_export, read_zip

SCHEMES = {
    **BUILT_IN_SCHEMES,
    "custom-regions": create_custom_scheme("regions", ["#1 Light", "# of pits", "Background", "no", "3", "腐食"]),
    "custom-tags": create_custom_scheme("tags", ["#1 Light", "test", "masks", "None", "腐食"]),
}


@pytest.fixture
def approved_project(project, tmp_path):
    files = {"a/here.jpg": build_geotagged_photo(), "a/here.txt": "", "b/here.jpg": OTHER_PHOTO, "b/here.txt": ""}
    import_dataset(project, write_files(tmp_path / "approved", files), labels="approved", split="train")
    files = {"new.jpg": PHOTO, "new.json": build_labelme_square("new.jpg")}
    import_dataset(project, write_files(tmp_path / "submitted", files))
    return project


def run_export(project, output_directory, format_key="coco"):
    call_command("export", "--project", project.name, "--format", format_key, "--out", output_directory)


def get_labels(project):
    return {item.photo.name: (item.approved_annotation.max_severity, item.photo.split) for item in project.items.all()}


@pytest.mark.parametrize(
    ("scheme_key", "format_key"), [(key, writer) for key, scheme in SCHEMES.items() for writer in get_writers(scheme)]
)
def test_labels_round_trip(db, tmp_path, scheme_key, format_key):
    scheme = SCHEMES[scheme_key]
    source, target = ProjectFactory.create_batch(2, scheme_data=scheme.to_json())
    for label_id, label in enumerate(scheme.names, 1):
        name = f"{label_id}.jpg"
        tagged = build_labelme_document(name, SIZE, [], flags={label: True})
        document = tagged if scheme.has_tags else build_labelme_square(name, label)
        write_files(
            tmp_path / "in", {name: encode_image(generate_scene(label_id, SIZE)[0]), f"{label_id}.json": document}
        )
    import_dataset(source, tmp_path / "in", labels="approved", split="val")
    run_export(source, tmp_path / "out", format_key)
    import_dataset(target, tmp_path / "out", labels="approved")
    assert get_labels(target) == {f"{label_id}.jpg": (label_id, "val") for label_id in scheme.ids}


def test_export_has_only_approved_photos(approved_project, member):
    files = read_zip(download_export(member(Role.OWNER), approved_project, format="yolo"))
    assert [name.startswith("images/train/here_") for name in files if name.startswith("images/")] == [True, True]


def test_export_is_reproducible(approved_project, member):
    client = member(Role.OWNER)
    assert download_export(client, approved_project, format="coco") == download_export(
        client, approved_project, format="coco"
    )


@pytest.mark.parametrize(("positions", "expected"), [(False, None), (True, pytest.approx([37.23, -80.42]))])
def test_position_is_exported_only_on_request(approved_project, member, positions, expected):
    data = download_export(member(Role.OWNER), approved_project, format="coco", positions=positions)
    assert json.loads(read_zip(data)["gusset-manifest.json"])["photos"][0].get("position") == expected
    assert b"Exif" not in data


@pytest.mark.parametrize("directory_exists", [False, True])
def test_unfinished_export_is_not_visible(approved_project, tmp_path, monkeypatch, directory_exists):
    output_directory = tmp_path / "out"
    if directory_exists:
        (output_directory / ".killed.partial").mkdir(parents=True)
    visible_paths = []

    def record_visible_paths(data, name):
        visible_paths.extend(output_directory.glob("[!.]*"))  # What a kill at this point would leave.
        return data

    monkeypatch.setattr(export_job, "encode_export_image", record_visible_paths)
    run_export(approved_project, output_directory)
    assert visible_paths == []
    assert sorted(path.name for path in output_directory.iterdir()) == ["annotations", "gusset-manifest.json", "images"]


def test_export_rejects_nonempty_directory(approved_project, tmp_path):
    with pytest.raises(CommandError, match="isn't empty"):
        run_export(approved_project, tmp_path)


@pytest.mark.slow
def test_predict_does_not_overwrite_masks(db, tmp_path):
    write_files(tmp_path, {"in/a.jpg": PHOTO, "in/b.jpg": OTHER_PHOTO, "out/b.png": b"ground truth"})
    with pytest.raises(CommandError, match=r"b\.png already exists"):
        call_command("predict", tmp_path / "in", "--out", tmp_path / "out")
    assert {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()} == {"b.png": b"ground truth"}
