import unicodedata

import pytest

from annotations.projects.models import Role
from tests.support.factories import PhotoFactory
from tests.support.jobs import import_dataset, run_queued_jobs
from tests.support.labelling import submit_annotation
from tests.support.photos import list_photo_names
from tests.support.synthetic import build_square_region, encode_image, generate_scene, write_files


@pytest.fixture
def engineer(project, member):
    """Photo b is 0.8% Severe, c is 3.3% Severe, and d is 52% Fair with 1.2% Severe."""
    client = member(Role.ENGINEER, "grader")
    PhotoFactory(project=project, name="a", structure="B 1", inspection="2024-05-12", caption="North pier")
    regions_by_name = {
        "b": [build_square_region(3, 0, 0, 50)],
        "c": [build_square_region(3, 0, 0, 100)],
        "d": [build_square_region(1, 0, 0, 400), build_square_region(3, 500, 0, 60)],
    }
    for name, regions in regions_by_name.items():
        submit_annotation(client, PhotoFactory(project=project, name=name), regions)
    return client


@pytest.mark.parametrize(
    ("query", "expected_names"),
    [
        ("state=approved", "bcd"),
        ("worst=1", ""),
        ("worst=3&min_worst_percent=2", "c"),
        ("min_share=10", "d"),
        ("person=grader", "bcd"),
        ("sort=-share", "dcba"),
        ("sort=-worst", "cdba"),
        ("structure=B+1&inspection=2024-05-12", "a"),
        ("split=val", ""),
        ("name=D", "d"),
        ("name=pier", "a"),
        ("taken_from=2020-01-01", ""),
    ],
)
def test_filter_selects_photos(project, engineer, query, expected_names):
    assert list_photo_names(engineer, project, query) == list(expected_names)
    assert engineer.get(f"/projects/{project.pk}/photos/?{query}").text.count("data-photo=") == len(expected_names)


def test_card_shows_area_of_worst_label(project, engineer):
    assert "Severe 1.2%" in " ".join(engineer.get(f"/projects/{project.pk}/photos/?name=d").text.split())


@pytest.mark.parametrize("normal_form", ["NFC", "NFD"])
def test_name_search_folds_unicode_case(project, member, normal_form):
    photo = PhotoFactory(project=project, name=unicodedata.normalize(normal_form, "BRÜCKE.jpg"))
    assert list_photo_names(member(Role.VIEWER), project, "name=brücke") == [photo.name]


def test_similarity_ranks_crop_first(project, member, photos, tmp_path):
    crop = encode_image(generate_scene(2)[0].crop((20, 20, 630, 470)))
    import_dataset(project, write_files(tmp_path / "more", {"crop.jpg": crop}))
    run_queued_jobs("prefill")
    assert list_photo_names(member(Role.VIEWER), project, f"like={photos[2].pk}")[:2] == ["2.jpg", "crop.jpg"]
