"""Approving and returning annotations."""

from collections.abc import Sequence

from django.db import transaction

from annotations.accounts.models import User
from annotations.activity.models import Action
from annotations.activity.services import log_event, log_events
from annotations.exceptions import ConflictError, GussetError, PermissionDeniedError
from annotations.labelling.drafts import check_base_annotation, delete_unchanged_draft
from annotations.labelling.models import Annotation, Origin, Skip, State, WorkItem
from annotations.labelling.selectors import lock_work_item
from annotations.projects.access import is_sole_contributor, require_role
from annotations.projects.models import Project, Role
from annotations.review.models import PinnedComment, Review, ReviewDecision


def approve_annotation(annotation: Annotation, reviewer: User, note: str = "") -> Review:
    return review_annotation(annotation, reviewer, ReviewDecision.APPROVED, note)


@transaction.atomic
def review_annotation(
    annotation: Annotation, reviewer: User, decision: str, note: str = "", comments: Sequence[PinnedComment] = ()
) -> Review:
    """Approve or return `annotation`. Repeating a request returns the same review.

    A draft of the reviewer's that differs from `annotation` is kept.

    Raises:
        ConflictError: `annotation` has another review, or is not the photo's latest.
    """
    require_role(annotation.project, reviewer, Role.ENGINEER)
    item = lock_work_item(annotation.photo)
    review = Review.objects.filter(annotation=annotation).first()
    if review is None:
        check_base_annotation(item, annotation.pk)
        item.latest_annotation = annotation
        review = apply_review_decision(item, reviewer, decision, note, comments)
        item.save()
    elif review.reviewer != reviewer or review.decision != decision:
        raise ConflictError(f"{review.reviewer_name} has already {review.decision} this revision.")
    elif review.note != note or review.comments != list(comments):
        raise ConflictError(f"You have already {review.decision} this revision, with other comments.")
    delete_unchanged_draft(annotation, reviewer)
    return review


def apply_review_decision(
    item: WorkItem, reviewer: User, decision: str, note: str = "", comments: Sequence[PinnedComment] = ()
) -> Review:
    """Review the latest annotation of `item`. The caller checks the reviewer's role, and locks and saves `item`."""
    annotation = _get_latest_annotation(item)
    if decision == ReviewDecision.RETURNED:
        return _return_item(item, reviewer, note, comments)
    if requires_independent_reviewer(annotation.project, reviewer) and _is_own_from_scratch(annotation, reviewer):
        raise PermissionDeniedError("You drew this from scratch, so another engineer has to approve it.")
    return approve_items(annotation.project, [item], reviewer, note=note, comments=comments)[0]


def approve_items(
    project: Project,
    items: Sequence[WorkItem],
    reviewer: User | None,
    *,
    note: str = "",
    comments: Sequence[PinnedComment] = (),
) -> list[Review]:
    """Approve the saved latest annotation of each item, in a fixed number of queries and with no permission check.

    The caller locks and saves `items`. `reviewer` is None on the command line.
    """
    reviews = []
    for item in items:
        item.state = State.APPROVED
        item.approved_annotation = _get_latest_annotation(item)
        item.lease_owner = item.lease_expires_at = None
        reviews.append(
            Review(
                annotation=item.approved_annotation,
                reviewer=reviewer,
                decision=ReviewDecision.APPROVED,
                note=note,
                comments=list(comments),
            )
        )
    Review.objects.bulk_create(reviews)
    messages = (f"Approved {review.annotation.photo} (annotation {review.annotation.pk})." for review in reviews)
    log_events(project, reviewer, Action.REVIEW, messages)
    return reviews


@transaction.atomic
def undo_approval(annotation: Annotation, reviewer: User, previously_approved_id: int | None = None) -> bool:
    """Put an approved photo back where it was before `annotation` was approved. Its history is kept.

    A proposal that was approved in bulk becomes unlabeled again. Any other annotation is copied to a new revision
    that awaits review, with `previously_approved_id` as the photo's approved annotation meanwhile.

    Returns:
        False, having changed nothing, if `annotation` is not the photo's approved and latest annotation.
    """
    require_role(annotation.project, reviewer, Role.ENGINEER)
    item = lock_work_item(annotation.photo)
    if item.state != State.APPROVED or item.latest_annotation_id != annotation.pk:
        return False
    withdraw_approval(item, reviewer)
    if annotation.origin == Origin.BULK and annotation.previous_id is None:
        item.state = State.UNLABELLED
        item.latest_annotation = None
        item.priority = 0
    else:
        revision = Annotation.objects.get(pk=annotation.pk)
        revision.pk = None
        revision._state.adding = True
        revision.previous = annotation
        revision.idempotency_key = f"undo:{annotation.pk}"
        revision.duration_seconds = revision.action_count = revision.corrected_fraction = None
        revision.save()
        item.state = State.SUBMITTED
        item.latest_annotation = revision
        item.approved_annotation_id = previously_approved_id
    item.save()
    return True


def withdraw_approval(item: WorkItem, reviewer: User) -> None:
    """Remove the photo from exports, training and reports. The caller locks, updates and saves `item`."""
    message = f"Withdrew the approval of {item.photo} (annotation {item.approved_annotation_id})."
    log_event(item.project, reviewer, Action.REVIEW, message)
    item.approved_annotation = None


def requires_independent_reviewer(project: Project, user: User) -> bool:
    """Return whether annotations that `user` draws from scratch need another engineer's approval."""
    return not (project.allow_self_approval or is_sole_contributor(project, user))


def get_previous_return(annotation: Annotation) -> Review | None:
    """Return the review that `annotation` is a repair for, if it is an unreviewed repair."""
    if annotation.previous_id is None:
        return None
    review = (
        Review.objects.filter(annotation__photo=annotation.photo_id).select_related("reviewer").order_by("id").last()
    )
    is_repair = review and review.annotation_id != annotation.pk and review.decision == ReviewDecision.RETURNED
    return review if is_repair else None


def _get_latest_annotation(item: WorkItem) -> Annotation:
    if item.latest_annotation is None:
        raise ValueError(f"Work item {item.pk} has no annotation to review.")
    return item.latest_annotation


def _return_item(item: WorkItem, reviewer: User, note: str, comments: Sequence[PinnedComment]) -> Review:
    if not (note.strip() or comments):
        raise GussetError("Say what needs to change, in a note or a pinned comment.")
    annotation = _get_latest_annotation(item)
    # The reviewer's own corrections go back to whoever submitted the revision before them.
    revisions = annotation.photo.annotations.exclude(author=reviewer, origin=Origin.EDITOR).only(
        "photo", "author", "origin"
    )
    submitted_revision = revisions.order_by("id").last() or annotation
    item.state = State.RETURNED
    item.assignee_id = None if submitted_revision.origin == Origin.IMPORT else submitted_revision.author_id
    item.lease_owner = item.lease_expires_at = None
    Skip.objects.filter(photo=annotation.photo_id).delete()  # An earlier skip would hide it from its assignee.
    log_event(annotation.project, reviewer, Action.REVIEW, f"Returned {annotation.photo} (annotation {annotation.pk}).")
    return Review.objects.create(
        annotation=annotation, reviewer=reviewer, decision=ReviewDecision.RETURNED, note=note, comments=list(comments)
    )


def _is_own_from_scratch(annotation: Annotation, user: User) -> bool:
    """Return whether `user` drew every revision up to `annotation`, none of them from a proposal."""
    revisions = annotation.photo.annotations.filter(pk__lte=annotation.pk)
    return not revisions.exclude(author=user, origin=Origin.EDITOR, proposal=None).exists()
