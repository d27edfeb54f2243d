"""Saving drafts, with optimistic concurrency control between a user's browser tabs."""

from typing import Any, TypedDict

from django.db import transaction

from annotations.accounts.models import User
from annotations.exceptions import ConflictError
from annotations.labelling.models import Annotation, Draft, WorkItem
from annotations.labelling.queue import renew_lease
from annotations.labelling.selectors import lock_work_item
from annotations.photos.models import Photo


class DraftDocument(TypedDict):
    """The stored form of `Draft.document`. Its keys are those of the API."""

    regions: list[dict[str, Any]]
    handmade: list[Any]
    base: int | None
    proposal: int | None
    seconds: float | None
    actions: int | None


class DraftConflictError(ConflictError):
    code = "draft_conflict"

    def __init__(self) -> None:
        super().__init__("You have changed this photo in another tab or on another device.")


class StaleAnnotationError(ConflictError):
    code = "newer_annotation"


def check_base_annotation(item: WorkItem, base_annotation_id: int | None) -> None:
    """Raise `StaleAnnotationError` if the photo has an annotation newer than `base_annotation_id`."""
    if item.latest_annotation and item.latest_annotation_id != base_annotation_id:
        raise StaleAnnotationError(
            f"This photo has newer labels ({item.latest_annotation.author_name}) than the ones you began from."
        )


def has_draft_conflict(draft: Draft | None, revision: int, client_id: str) -> bool:
    """Return whether another client has saved `draft` since this one read `revision`.

    A client may always replace its own last save, because it may never have received that save's revision.
    """
    return draft is not None and draft.revision != revision and not (client_id and draft.client_id == client_id)


@transaction.atomic
def save_draft(
    photo: Photo, user: User, document: DraftDocument, revision: int, client_id: str, sequence: int
) -> Draft:
    """Create or replace the user's draft of `photo`. Repeated and reordered requests are harmless.

    Args:
        revision: The draft revision that the client read, or 0 if there was no draft.
        sequence: Increases with each save of `client_id`.

    Raises:
        DraftConflictError: Another client has saved different content since `revision`.
        StaleAnnotationError: The user has submitted the photo since `document` was opened.
    """
    item = lock_work_item(photo, "latest_annotation", "lease_owner", "lease_expires_at")
    draft = Draft.objects.filter(photo=photo, author=user).first()
    has_same_content = draft is not None and _has_same_content(draft.document, document)
    if draft and has_draft_conflict(draft, revision, client_id):
        if has_same_content:
            return draft
        raise DraftConflictError
    # A save that arrives after its own submission must not recreate the draft. If the newer annotation is another
    # user's, the draft is saved, and the conflict is reported on submission.
    if item.latest_annotation and item.latest_annotation.author_id == user.pk:
        check_base_annotation(item, document["base"])
    if draft and client_id and draft.client_id == client_id and sequence <= draft.sequence:
        return draft
    draft = draft or Draft(photo=photo, author=user)
    draft.document = document
    draft.client_id = client_id
    draft.sequence = sequence
    if not has_same_content:  # An update of the elapsed time alone must not make other tabs stale.
        draft.revision += 1
    draft.save()
    renew_lease(item, user)
    return draft


def delete_unchanged_draft(annotation: Annotation, user: User) -> None:
    """Delete the user's draft of the annotation's photo if it has the same regions as `annotation`."""
    draft = Draft.objects.filter(photo=annotation.photo_id, author=user).first()
    if draft and _extract_geometry(draft.document["regions"]) == _extract_geometry(annotation.regions):
        draft.delete()


def _has_same_content(first: DraftDocument, second: DraftDocument) -> bool:
    return all(first.get(key) == second.get(key) for key in ("regions", "handmade", "base", "proposal"))


def _extract_geometry(regions: list[dict[str, Any]]) -> list[tuple[Any, ...]]:
    return [(region["label"], region["polygons"], region.get("box", False)) for region in regions]
