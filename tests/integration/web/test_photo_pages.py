import pytest

from annotations.projects.models import Role
from tests.support.factories import PhotoFactory
from tests.support.forms import post_form
from tests.support.jobs import import_dataset
from tests.support.photos import list_photo_names
from tests.support.synthetic import write_scenes


@pytest.mark.parametrize("page", ["photos", "reports"])
def test_query_count_is_bounded(project, member, tmp_path, django_assert_max_num_queries, page):
    import_dataset(project, write_scenes(tmp_path, range(30), size=(160, 120)), labels="approved")
    client = member(Role.OWNER)
    with django_assert_max_num_queries(22):
        assert client.get(f"/projects/{project.pk}/{page}/").text.count("data-label=") >= 90


def test_bulk_form_acts_on_submitted_ids_only(project, member):
    client = member(Role.ENGINEER)
    first, second, _ = (PhotoFactory(project=project, name=name) for name in "abc")
    data = {"action": "remove", "photo": first.pk, "other_page_photos": second.pk, "select_all": "on"}
    response = post_form(client, f"/projects/{project.pk}/photos/bulk/", data, follow=True)
    assert "2 photos removed." in response.text
    assert list_photo_names(client, project) == ["c"]


def test_id_list_follows_filter(project, member):
    photo = PhotoFactory(project=project, structure="B1")
    PhotoFactory(project=project, structure="B2")
    assert member(Role.ENGINEER).get(f"/projects/{project.pk}/photos/ids/?structure=B1").json() == {"ids": [photo.pk]}


def test_history_names_source_video(project, member):
    photo = PhotoFactory(project=project, source_file="flight.mp4", video_time_seconds=12.4)
    assert "flight.mp4 at 12.4 s" in " ".join(member(Role.VIEWER).get(f"/photos/{photo.pk}/").text.split())
