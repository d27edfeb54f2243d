"""The review queue."""

from collections.abc import Collection

from django.db.models import QuerySet

from annotations.accounts.models import User
from annotations.labelling.models import Origin, State, WorkItem
from annotations.labelling.queue import PRIORITY_ORDER, UnavailableCounts, build_available_filter, lease_first_available
from annotations.labelling.selectors import get_work_items
from annotations.photos.models import Photo
from annotations.projects.models import Project
from annotations.review.services import requires_independent_reviewer


def lease_next_for_review(
    project: Project, user: User, excluded_ids: Collection[int] = (), count: int = 1
) -> list[Photo]:
    """Lease up to `count` submitted photos that `user` may approve, highest priority first."""
    items = _get_reviewable_items(project, user).order_by(*PRIORITY_ORDER)
    return lease_first_available([items], user, count, excluded_ids)


def count_unavailable_reviews(project: Project, user: User) -> UnavailableCounts:
    """Count the submitted photos that need another engineer, or that are leased to other users."""
    reviewable_items = _get_reviewable_items(project, user)
    return UnavailableCounts(
        reserved=_get_submitted_items(project).exclude(pk__in=reviewable_items).count(),
        leased=reviewable_items.exclude(build_available_filter(user)).count(),
    )


def _get_submitted_items(project: Project) -> QuerySet[WorkItem]:
    return get_work_items(project).filter(state=State.SUBMITTED)


def _get_reviewable_items(project: Project, user: User) -> QuerySet[WorkItem]:
    items = _get_submitted_items(project)
    if not requires_independent_reviewer(project, user):
        return items
    return items.exclude(
        latest_annotation__author=user,
        latest_annotation__origin=Origin.EDITOR,
        latest_annotation__proposal=None,
        latest_annotation__previous=None,
    )
