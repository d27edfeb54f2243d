import pytest

from annotations.labelling.models import Draft
from annotations.projects.models import Role
from tests.support.factories import PhotoFactory
from tests.support.labelling import FAIR, get_workspace, save_draft, submit_annotation


@pytest.fixture
def photo(project):
    return PhotoFactory(project=project)


@pytest.fixture
def annotator(member):
    return member(Role.ANNOTATOR)


def test_stale_tab_cannot_save(annotator, photo):
    save_draft(annotator, photo, "first")
    assert save_draft(annotator, photo, "second", regions=[]).data["code"] == "draft_conflict"


def test_stale_tab_cannot_submit(annotator, photo):
    save_draft(annotator, photo, "first")
    assert submit_annotation(annotator, photo, writer="second").data["code"] == "draft_conflict"


def test_identical_save_is_no_conflict(annotator, photo):
    save_draft(annotator, photo, "first")
    assert save_draft(annotator, photo, "second").data == {"revision": 1}


def test_tab_can_replace_its_own_save(annotator, photo):
    save_draft(annotator, photo)
    assert save_draft(annotator, photo, sequence=2, regions=[]).data == {"revision": 2}


def test_reordered_save_is_ignored(annotator, photo):
    save_draft(annotator, photo, sequence=3)
    save_draft(annotator, photo, sequence=2, regions=[])
    assert Draft.objects.get().document["regions"] == FAIR


def test_time_update_keeps_revision(annotator, photo):
    save_draft(annotator, photo, seconds=4)
    assert save_draft(annotator, photo, sequence=2, seconds=14).data == {"revision": 1}
    assert get_workspace(annotator, photo)["draft"]["work"]["seconds"] == 14


def test_late_save_does_not_recreate_submitted_draft(annotator, photo):
    save_draft(annotator, photo)
    submit_annotation(annotator, photo, writer="tab")
    assert save_draft(annotator, photo, sequence=2).status_code == 409
    assert not Draft.objects.exists()


def test_draft_is_saved_after_another_users_submission(annotator, member, photo):
    submit_annotation(member(Role.ANNOTATOR), photo)
    assert save_draft(annotator, photo).status_code == 200
