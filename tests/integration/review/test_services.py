import pytest

from annotations.labelling.models import Annotation, Draft, Origin, WorkItem
from annotations.projects.models import Role
from annotations.review.services import undo_approval
from annotations.workflows import submit_annotation as workflow
from tests.support.labelling import (
    FAIR,
    create_proposal,
    get_state,
    get_workspace,
    lease_photos,
    review_annotation,
    save_draft,
    submit_annotation,
)

COMMENTS = [{"x": 5, "y": 5, "text": "Pack rust"}]


@pytest.fixture
def annotation_id(annotator, photo):
    return submit_annotation(annotator, photo).data["id"]


def test_return_requires_explanation(engineer, annotation_id):
    assert review_annotation(engineer, annotation_id, "returned").status_code == 400


def test_outdated_revision_cannot_be_approved(annotator, engineer, photo, annotation_id):
    submit_annotation(annotator, photo, [], base=annotation_id)
    assert review_annotation(engineer, annotation_id, "approved").status_code == 409
    assert get_state(photo) == "submitted"


def test_repeated_review_is_idempotent(engineer, annotation_id):
    responses = [review_annotation(engineer, annotation_id, "returned", pins=COMMENTS) for _ in range(2)]
    assert responses[0].data == responses[1].data


def test_second_review_with_other_comments_is_rejected(engineer, annotation_id):
    review_annotation(engineer, annotation_id, "returned", note="Redo")
    assert review_annotation(engineer, annotation_id, "returned", pins=COMMENTS).status_code == 409


def test_new_revision_keeps_earlier_approval(annotator, engineer, photo, annotation_id):
    review_annotation(engineer, annotation_id, "approved")
    submit_annotation(annotator, photo, [], base=annotation_id)
    assert get_state(photo) == "submitted"
    assert WorkItem.objects.get().approved_annotation_id == annotation_id


@pytest.mark.parametrize(("is_edited", "expected_draft_count"), [(False, 0), (True, 1)])
def test_review_deletes_only_unchanged_draft(engineer, photo, annotation_id, is_edited, expected_draft_count):
    regions = [] if is_edited else Annotation.objects.get().regions
    save_draft(engineer, photo, regions=regions, base=annotation_id)
    review_annotation(engineer, annotation_id, "approved")
    assert Draft.objects.count() == expected_draft_count


def test_return_with_edits_goes_to_original_author(project, annotator, engineer, photo, annotation_id):
    submit_annotation(engineer, photo, [], base=annotation_id, review={"verdict": "returned", "pins": COMMENTS})
    assert lease_photos(engineer, project) == []
    assert lease_photos(annotator, project) == [photo.pk]
    annotation = get_workspace(annotator, photo)["annotation"]
    assert annotation["regions"] == []
    assert annotation["review"]["pins"] == COMMENTS


def test_approval_with_edits_keeps_comments(engineer, photo, annotation_id):
    review = {"verdict": "approved", "pins": COMMENTS}
    assert submit_annotation(engineer, photo, [], base=annotation_id, review=review).data["review"]["pins"] == COMMENTS
    assert get_state(photo) == "approved"


def test_repair_shows_comments_until_reviewed(annotator, engineer, photo, annotation_id):
    review_annotation(engineer, annotation_id, "returned", pins=COMMENTS)
    repair_id = submit_annotation(annotator, photo, [], base=annotation_id).data["id"]
    assert get_workspace(engineer, photo)["previous_review"]["pins"] == COMMENTS
    review_annotation(engineer, repair_id, "approved")
    assert get_workspace(engineer, photo)["previous_review"] is None


def test_withdrawal_is_logged(project, engineer, photo, annotation_id):
    review_annotation(engineer, annotation_id, "approved")
    submit_annotation(engineer, photo, base=annotation_id, review={"verdict": "returned", "note": "Mistake"})
    assert project.events.filter(text__startswith=f"Withdrew the approval of {photo.name}").exists()


def test_rejected_withdrawal_keeps_approval(engineer, photo, annotation_id):
    review_annotation(engineer, annotation_id, "approved")
    assert submit_annotation(engineer, photo, base=annotation_id, review={"verdict": "returned"}).status_code == 400
    assert WorkItem.objects.get().approved_annotation_id == annotation_id


def test_undo_approval_allows_new_review(engineer, photo, annotation_id):
    review_annotation(engineer, annotation_id, "approved")
    assert undo_approval(Annotation.objects.get(), engineer.user)
    item = WorkItem.objects.get()
    assert item.approved_annotation is None
    assert item.latest_annotation.regions == Annotation.objects.get(pk=annotation_id).regions
    assert review_annotation(engineer, item.latest_annotation_id, "returned", note="Redo").status_code == 201


def test_undo_approval_of_bulk_proposal_requeues_photo(project, annotator, engineer, photo):
    submission = workflow.Submission("bulk", FAIR, proposal_id=create_proposal(photo), approve=True)
    assert undo_approval(workflow.submit_annotation(photo, engineer.user, submission, Origin.BULK), engineer.user)
    assert lease_photos(annotator, project) == [photo.pk]
    assert submit_annotation(annotator, photo).status_code == 201


def test_undo_approval_skips_revised_photo(annotator, engineer, photo, annotation_id):
    review_annotation(engineer, annotation_id, "approved")
    submit_annotation(annotator, photo, [], base=annotation_id)
    assert not undo_approval(Annotation.objects.get(pk=annotation_id), engineer.user)


def test_own_drawing_cannot_be_approved_on_submission(engineer, photo):
    assert submit_annotation(engineer, photo, approve=True).status_code == 403
    assert not Annotation.objects.exists()


def test_own_drawing_cannot_be_approved_through_revision(engineer, photo):
    own_id = submit_annotation(engineer, photo).data["id"]
    assert submit_annotation(engineer, photo, base=own_id, approve=True).status_code == 403


def test_own_correction_of_proposal_can_be_approved(engineer, photo):
    assert submit_annotation(engineer, photo, proposal=create_proposal(photo), approve=True).status_code == 201


def test_self_approval_can_be_allowed(project, member, photo):
    member(Role.ANNOTATOR)
    project.allow_self_approval = True
    project.save()
    assert submit_annotation(member(Role.ENGINEER), photo, approve=True).status_code == 201
