import pytest
from django.utils import timezone

from annotations.jobs.models import Job
from annotations.labelling.models import Draft
from annotations.photos.models import BulkOperation
from annotations.projects.models import Role
from annotations.workflows.bulk_actions import RemoveAction
from tests.support.factories import PhotoFactory
from tests.support.jobs import run_queued_jobs
from tests.support.labelling import create_proposal, get_state, lease_photos, save_draft, submit_annotation
from tests.support.photos import apply_bulk_action, list_photo_names, undo_bulk_action


@pytest.fixture
def photos(project):
    return [PhotoFactory(project=project, name=name) for name in "abcd"]


@pytest.fixture
def engineer(member):
    return member(Role.ENGINEER)


@pytest.fixture
def annotator(member):
    return member(Role.ANNOTATOR, "annotator")


def get_stored_state(project):
    fields = ("state", "assignee", "removed_at", "approved_annotation", "photo__structure", "photo__inspection")
    return [
        [bool(value) if name == "removed_at" else value for name, value in row.items()]
        for row in project.items.order_by("pk").values(*fields)
    ]


@pytest.mark.parametrize(
    ("action", "fields"),
    [
        ("tag", {"structure": "B2", "inspection": "2024-05-12"}),
        ("assign", {"assignee": ""}),
        ("approve", {}),
        ("approve-suggestions", {}),
        ("remove", {}),
        ("restore", {}),
    ],
)
def test_undo_restores_previous_state(project, photos, engineer, annotator, action, fields):
    submit_annotation(annotator, photos[0])
    create_proposal(photos[1])
    apply_bulk_action(engineer, project, "assign", [photos[2]], assignee="annotator")
    apply_bulk_action(engineer, project, "tag", [photos[2]], structure="B1")
    apply_bulk_action(engineer, project, "remove", [photos[3]])
    initial_state = get_stored_state(project)
    for _ in range(2):  # An undone action can be repeated.
        outcome = apply_bulk_action(engineer, project, action, photos, **fields)
        assert get_stored_state(project) != initial_state
        assert undo_bulk_action(engineer, outcome)["changed"] == outcome["changed"]
        assert get_stored_state(project) == initial_state


def test_undo_keeps_later_change(project, photos, engineer):
    outcome = apply_bulk_action(engineer, project, "tag", photos, structure="B1")
    apply_bulk_action(engineer, project, "tag", [photos[1]], structure="B2")
    summary = undo_bulk_action(engineer, outcome)["summary"]
    assert summary == "Undone for 3 photos. 1 left out (changed again after that action): b."
    assert list_photo_names(engineer, project, "structure=B2") == ["b"]


def test_second_undo_is_rejected(project, photos, engineer):
    outcome = apply_bulk_action(engineer, project, "remove", photos)
    undo_bulk_action(engineer, outcome)
    assert undo_bulk_action(engineer, outcome)["code"] == "conflict"


def test_removed_photo_leaves_queue(project, photos, engineer):
    apply_bulk_action(engineer, project, "remove", photos[1:])
    assert list_photo_names(engineer, project) == ["a"]
    assert lease_photos(engineer, project, count=9) == [photos[0].pk]


@pytest.mark.parametrize("selection", [{"filter": {"stat": "x"}}, {"filter": {"state": "x"}}, {}])
def test_invalid_selection_changes_nothing(project, photos, engineer, selection):
    assert apply_bulk_action(engineer, project, "remove", **selection)["code"] == "invalid"
    assert len(list_photo_names(engineer, project)) == 4


def test_photo_of_other_project_is_rejected(project, engineer):
    assert "no photo with the id" in apply_bulk_action(engineer, project, "remove", [PhotoFactory()])["detail"]


def test_assigned_photo_reaches_assignee_only(project, photos, engineer, annotator):
    apply_bulk_action(engineer, project, "assign", [photos[3]], assignee="annotator")
    assert photos[3].pk not in lease_photos(engineer, project, count=9)
    assert lease_photos(annotator, project) == [photos[3].pk]


def test_assignment_explains_skipped_photos(project, photos, engineer, annotator):
    submit_annotation(annotator, photos[0])
    summary = apply_bulk_action(engineer, project, "assign", photos, assignee="annotator")["summary"]
    assert summary == "3 photos assigned to annotator. 1 left out (waiting for review): a."


def test_approval_explains_skipped_photos(project, photos, engineer, annotator):
    submit_annotation(annotator, photos[0])
    submit_annotation(engineer, photos[1])
    seen_at = timezone.now().isoformat()
    submit_annotation(annotator, photos[2])
    assert apply_bulk_action(engineer, project, "approve", photos, seen_at=seen_at)["summary"] == (
        "1 photo approved. 1 left out (drawn by you from scratch): b. "
        "1 left out (changed after the page was loaded): c. 1 left out (not labeled yet): d."
    )


def test_export_explains_skipped_photos(project, photos, engineer):
    submit_annotation(engineer, photos[0])
    summary = apply_bulk_action(engineer, project, "export", photos)["summary"]
    assert summary == "1 photo being exported. 3 left out (not approved): b, c, d."


def test_approval_keeps_own_draft(project, photos, engineer, annotator):
    annotation_id = submit_annotation(annotator, photos[0]).data["id"]
    save_draft(engineer, photos[0], regions=[], base=annotation_id)
    assert "you have unsubmitted edits" in apply_bulk_action(engineer, project, "approve", photos[:1])["summary"]
    assert Draft.objects.count() == 1
    assert get_state(photos[0]) == "submitted"


def test_approved_proposal_is_marked_as_bulk(project, photos, engineer):
    create_proposal(photos[3])
    assert apply_bulk_action(engineer, project, "approve-suggestions", filter={})["changed"] == 1
    assert photos[3].annotations.get().origin == "bulk"


@pytest.fixture
def large_removal(project, photos, engineer, monkeypatch):
    monkeypatch.setattr(RemoveAction, "max_inline_count", 2)
    monkeypatch.setattr(RemoveAction, "batch_size", 2)
    return apply_bulk_action(engineer, project, "remove", filter={})


def test_job_excludes_later_matches(project, engineer, large_removal):
    PhotoFactory(project=project, name="later")
    assert len(list_photo_names(engineer, project)) == 5
    run_queued_jobs("bulk")
    assert list_photo_names(engineer, project) == ["later"]
    assert Job.objects.get(pk=large_removal["job"]).message == "4 photos removed."


def test_redelivered_job_changes_nothing_twice(project, photos, engineer, large_removal):
    run_queued_jobs("bulk")
    apply_bulk_action(engineer, project, "restore", photos[:1])
    Job.objects.filter(pk=large_removal["job"]).update(state="queued")
    run_queued_jobs("bulk")
    assert list_photo_names(engineer, project) == ["a"]
    assert BulkOperation.objects.get(pk=large_removal["operation"]).summary == "4 photos removed."


def test_large_undo_runs_as_job(project, engineer, large_removal):
    assert "still running" in undo_bulk_action(engineer, large_removal)["detail"]
    run_queued_jobs("bulk")
    assert "job" in undo_bulk_action(engineer, large_removal)
    run_queued_jobs("bulk")
    assert len(list_photo_names(engineer, project)) == 4
