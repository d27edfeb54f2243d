from datetime import date

import pytest

from annotations.projects.models import Role
from annotations.reports.quantities import save_quantity
from tests.support.factories import PhotoFactory
from tests.support.jobs import import_dataset
from tests.support.label_files import OTHER_PHOTO, PHOTO
from tests.support.synthetic import write_files


@pytest.fixture
def directory(tmp_path):
    return write_files(tmp_path / "county", {"North/deck/a.jpg": PHOTO, "South/b.jpg": OTHER_PHOTO})


@pytest.fixture
def correct_levels(project, member, directory):
    import_dataset(project, directory, folders="structure")
    url = f"/api/v1/imports/{project.jobs.get(kind='import').pk}/directory-levels/"
    return lambda **data: member(Role.ENGINEER).post(url, {"folders": "-/structure/element/*", **data}).data


def get_assets(project):
    return list(project.photos.order_by("name").values_list("structure", "element"))


def test_result_lists_names_and_missing_photos(project, directory):
    assets = import_dataset(project, directory, folders="-/structure/element/*")["assets"]
    assert assets["levels"] == [["county"], ["North", "South"], ["deck"]]
    assert assets["structure"]["names"] == {"North": 1, "South": 1}
    assert assets["element"]["missing_photos"] == ["county/South/b.jpg"]


def test_undated_directory_inherits_structure(project, tmp_path):
    import_dataset(project, write_files(tmp_path, {"B1/2024-05-13/a.jpg": PHOTO, "B1/drone/b.jpg": OTHER_PHOTO}))
    assert get_assets(project) == [("B1", ""), ("B1", "")]


def test_ambiguous_date_is_reported(project, tmp_path):
    result = import_dataset(project, write_files(tmp_path, {"B1/05-06-2024/a.jpg": PHOTO}))
    assert [notice["file"] for notice in result["notices"]] == ["05-06-2024"]
    assert project.photos.get().inspection is None


def test_levels_can_be_corrected(project, correct_levels):
    assert correct_levels()["changed"] == 1
    assert get_assets(project) == [("North", "deck"), ("South", "")]
    assert project.events.filter(text__startswith="Corrected").count() == 1


def test_quantities_follow_corrected_photos(project, member, tmp_path):
    import_dataset(project, write_files(tmp_path / "North", {"spans/2024-05-13/deck/a.jpg": PHOTO}))
    client = member(Role.ENGINEER)
    save_quantity(
        project, client.user, "spans", date(2024, 5, 13), "deck", unit="ft", total=5, cs1=5, cs2=0, cs3=0, cs4=0
    )
    url = f"/api/v1/imports/{project.jobs.get(kind='import').pk}/directory-levels/"
    client.post(url, {"folders": "structure/-/inspection/element"})
    assert project.quantities.get().structure == project.photos.get().structure == "North"


def test_correction_preview_changes_nothing(project, correct_levels):
    assert correct_levels(preview=True)["changed"] == 1
    assert get_assets(project) == [("deck", ""), ("South", "")]


def test_correction_keeps_manual_values(project, correct_levels):
    project.photos.filter(name="a.jpg").update(structure="Route 9")
    correct_levels()
    assert get_assets(project)[0] == ("Route 9", "deck")


def test_second_import_corrects_levels(project, directory):
    import_dataset(project, directory, folders="structure")
    import_dataset(project, directory, folders="-/structure/element/*")
    assert get_assets(project) == [("North", "deck"), ("South", "")]


@pytest.fixture
def leaking_project(project):
    for structure in ("A", "B"):
        for split in ("train", "val"):
            PhotoFactory(project=project, structure=structure, split=split)
    return project


def test_owner_can_reassign_splits(leaking_project, member):
    response = member(Role.OWNER).post(f"/api/v1/projects/{leaking_project.pk}/splits/reassign/")
    assert response.data == {"changed": 2, "splits": {"train": 2, "val": 2, "test": 0}, "caveat": ""}
    assert "2 of 4 photos moved" in leaking_project.events.first().text


def test_engineer_cannot_reassign_splits(leaking_project, member):
    assert member(Role.ENGINEER).post(f"/api/v1/projects/{leaking_project.pk}/splits/reassign/").status_code == 403


@pytest.mark.parametrize(("data", "has_caveat"), [({}, True), ({"confirmed": "on"}, False)])
def test_split_form_needs_confirmation(leaking_project, member, data, has_caveat):
    client = member(Role.OWNER)
    client.post(f"/projects/{leaking_project.pk}/splits/reassign/", data, "multipart")
    assert ("Train and val both" in client.get(f"/projects/{leaking_project.pk}/export/").text) == has_caveat
