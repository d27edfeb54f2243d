"""Validating a submission, storing it as an annotation, and applying the submitter's own review."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypedDict

from django.db import transaction

from annotations.accounts.models import User
from annotations.exceptions import ConflictError, GussetError
from annotations.geometry.crossings import validate_crossing_count
from annotations.geometry.regions import (
    Region,
    compute_disagreement,
    deserialize_regions,
    has_same_regions,
    resolve_overlaps,
    union_regions,
)
from annotations.geometry.repair import InvalidGeometryError, parse_polygon, repair_polygons
from annotations.labelling.drafts import DraftConflictError, check_base_annotation, has_draft_conflict
from annotations.labelling.models import Annotation, Draft, Origin, Proposal, State
from annotations.labelling.selectors import lock_work_item
from annotations.labelling.services import build_annotation, set_latest_annotation
from annotations.photos.models import Photo
from annotations.projects.access import is_sole_contributor, require_role
from annotations.projects.models import Role
from annotations.review.models import PinnedComment, Review, ReviewDecision
from annotations.review.services import apply_review_decision, withdraw_approval


class ReviewRequest(TypedDict, total=False):
    decision: str
    note: str
    comments: Sequence[PinnedComment]


@dataclass(frozen=True)
class Submission:
    idempotency_key: str
    regions: Sequence[Mapping[str, Any]] | None = None
    tag: int | None = None
    base_annotation_id: int | None = None
    proposal_id: int | None = None
    manual_area: Sequence[Any] = ()
    duration_seconds: float | None = None
    action_count: int | None = None
    draft_revision: int = 0
    client_id: str = ""
    approve: bool = False
    review: ReviewRequest | None = None


class IdempotencyKeyReusedError(ConflictError):
    code = "key_reused"


def submit_annotation(photo: Photo, user: User, submission: Submission, origin: Origin = Origin.EDITOR) -> Annotation:
    """Store `submission` as the photo's latest annotation, and delete the user's draft.

    A sole contributor's submission is approved. A review that returns a revision of an approved annotation withdraws
    that approval. Repeating a submission returns the stored annotation.

    Raises:
        ConflictError: The submission is stale, or reuses the idempotency key of a different one.
    """
    review = _get_review_request(submission)
    if review:
        require_role(photo.project, user, Role.ENGINEER)
    regions = _validate_regions(photo, submission)
    proposal = _get_proposal(photo, submission.proposal_id)
    annotation = build_annotation(
        photo,
        regions,
        submission.tag,
        author=user,
        origin=origin,
        proposal=proposal,
        idempotency_key=submission.idempotency_key,
        duration_seconds=submission.duration_seconds,
        action_count=submission.action_count,
        manual_area=list(submission.manual_area),
    )
    disagreement = _compare_to_proposal(annotation, regions, proposal) if proposal else 1.0
    if not (proposal and proposal.version_id and origin == Origin.EDITOR and submission.base_annotation_id is None):
        annotation.corrected_fraction = None  # Only the first manual correction measures the model's error.
    with transaction.atomic():
        item = lock_work_item(photo)
        if stored_annotation := photo.annotations.filter(idempotency_key=submission.idempotency_key).first():
            _check_same_submission(stored_annotation, annotation, review)
            return stored_annotation
        if item.removed_at:
            raise ConflictError("This photo has been removed from the project.")
        drafts = Draft.objects.filter(photo=photo, author=user)
        check_base_annotation(item, submission.base_annotation_id)
        if has_draft_conflict(drafts.defer("document").first(), submission.draft_revision, submission.client_id):
            raise DraftConflictError
        if review and review["decision"] == ReviewDecision.RETURNED and item.state == State.APPROVED:
            withdraw_approval(item, user)
        annotation.previous_id = item.latest_annotation_id
        annotation.save()
        set_latest_annotation(item, annotation, regions, disagreement)
        if review:
            apply_review_decision(item, user, **review)
        elif is_sole_contributor(photo.project, user):
            apply_review_decision(item, user, ReviewDecision.APPROVED)
        item.save()
        drafts.delete()
    return annotation


def _get_review_request(submission: Submission) -> ReviewRequest | None:
    if not submission.approve:
        return submission.review
    if submission.review and submission.review["decision"] != ReviewDecision.APPROVED:
        raise GussetError('"approve" contradicts a review that returns the submission.')
    return submission.review or {"decision": ReviewDecision.APPROVED}


def _check_same_submission(stored: Annotation, submitted: Annotation, review: ReviewRequest | None) -> None:
    """Raise unless `submitted` repeats `stored`. Its duration and action count may differ."""
    content_fields = ("author_id", "regions", "tag", "proposal_id", "manual_area")
    has_same_content = all(getattr(stored, name) == getattr(submitted, name) for name in content_fields)
    if not has_same_content or (review and not Review.objects.filter(annotation=stored, **review).exists()):
        raise IdempotencyKeyReusedError(
            f'The key "{stored.idempotency_key}" belongs to a different submission of this photo. Use a new key.'
        )


def _compare_to_proposal(annotation: Annotation, regions: Sequence[Region], proposal: Proposal) -> float:
    """Set `unchanged` and `corrected_fraction`. Return the fraction of the area marked by either that differs."""
    submitted_geometry = [(region["label"], region["polygons"]) for region in annotation.regions]
    if submitted_geometry == [(region["label"], region["polygons"]) for region in proposal.regions]:
        annotation.unchanged = annotation.tag == proposal.tag
        annotation.corrected_fraction = float(not annotation.unchanged)
        return 0.0
    proposed_regions = deserialize_regions(proposal.regions)
    disagreement = compute_disagreement(regions, proposed_regions)
    marked_area = union_regions([*regions, *proposed_regions]).area
    annotation.unchanged = has_same_regions(regions, proposed_regions)
    annotation.corrected_fraction = disagreement * marked_area / (annotation.photo.width * annotation.photo.height)
    return disagreement


def _get_proposal(photo: Photo, proposal_id: int | None) -> Proposal | None:
    proposal = photo.proposals.filter(pk=proposal_id).first() if proposal_id else None
    if proposal_id and proposal is None:
        raise GussetError(f"Proposal {proposal_id} is not one of this photo's.")
    return proposal


@contextmanager
def _prefix_geometry_errors(location: str) -> Iterator[None]:
    try:
        yield
    except InvalidGeometryError as error:
        raise InvalidGeometryError(f"In {location}, {error}.") from None


def _validate_regions(photo: Photo, submission: Submission) -> list[Region]:
    scheme = photo.project.scheme
    if scheme.has_tags:
        if submission.regions or submission.tag not in scheme.ids:
            raise GussetError(f"This project takes one tag a photo, from 1 to {len(scheme.labels)}.")
        return []
    if submission.tag is not None or submission.regions is None:
        raise GussetError(f"This project takes regions. An empty list says that there is no {scheme.subject}.")
    polygon_lists = []
    for number, region_data in enumerate(submission.regions, 1):
        if region_data["label"] not in scheme.ids:
            raise GussetError(f"Region {number} needs a label: {', '.join(scheme.names)}.")
        with _prefix_geometry_errors(f"region {number}"):
            polygon_lists.append([parse_polygon(rings) for rings in region_data["polygons"]])
    with _prefix_geometry_errors("these regions"):  # The limit is per photo.
        validate_crossing_count(chain.from_iterable(polygon_lists))
    regions = []
    for number, (region_data, polygons) in enumerate(zip(submission.regions, polygon_lists, strict=True), 1):
        with _prefix_geometry_errors(f"region {number}"):
            shape, _ = repair_polygons(polygons, photo.size)
        if not shape.is_empty:
            regions.append(Region(region_data["label"], shape, region_data.get("box", False)))
    if submission.regions and not regions:
        raise InvalidGeometryError("None of the regions has any area inside the photo.")
    return resolve_overlaps(regions)
