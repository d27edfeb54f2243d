"""The labeling queue. A lease gives each photo to one user at a time."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import TypedDict

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from annotations.accounts.models import User
from annotations.labelling.models import Draft, Skip, State, WorkItem
from annotations.labelling.selectors import get_work_items
from annotations.photos.models import Photo
from annotations.projects.access import get_role
from annotations.projects.models import Project, QueueOrder, Role

LEASE_DURATION = timedelta(minutes=15)  # An open editor renews it. It covers a network outage of ten minutes.
LEASE_RENEWAL_INTERVAL = timedelta(minutes=1)
QUEUED_STATES = (State.UNLABELLED, State.RETURNED)
PRIORITY_ORDER = ("-priority", "photo_id")
UNRANKED_ORDERS: dict[str, tuple[str, ...]] = {QueueOrder.RANDOM: ("random_key",), QueueOrder.FILES: ("photo_id",)}
UNRANKED_REASONS: dict[str, str] = {QueueOrder.RANDOM: "Drawn at random.", QueueOrder.FILES: "Next in file order."}


@dataclass(frozen=True)
class UnavailableCounts:
    """How many photos of a queue one user can't get, by reason. No photo is counted twice."""

    skipped: int = 0
    reserved: int = 0
    leased: int = 0


class QueueEntry(TypedDict):
    id: int
    name: str
    score: float
    reason: str


def get_queue_ordering(project: Project) -> tuple[str, ...]:
    """Return the `order_by` arguments of the project's queue, for work items."""
    return UNRANKED_ORDERS.get(project.queue_order, PRIORITY_ORDER)


def build_available_filter(user: User) -> Q:
    """Match the work items that no other user has leased."""
    return Q(lease_owner=None) | Q(lease_owner=user) | Q(lease_expires_at__lt=timezone.now())


def acquire_lease(items: QuerySet[WorkItem], user: User) -> bool:
    """Lease the available `items`, in one statement so that only one of two concurrent requests succeeds."""
    available_items = items.filter(build_available_filter(user))
    return bool(available_items.update(lease_owner=user, lease_expires_at=timezone.now() + LEASE_DURATION))


def lease_photo(photo: Photo, user: User) -> None:
    """Lease a photo that `user` has open. An annotator who views a submitted photo does not keep it from review."""
    items = WorkItem.objects.filter(pk=photo.pk)
    can_review = get_role(photo.project, user) >= Role.ENGINEER
    acquire_lease(items if can_review else items.exclude(state=State.SUBMITTED), user)


def release_lease(photo: Photo, user: User) -> None:
    WorkItem.objects.filter(photo=photo, lease_owner=user).update(lease_owner=None, lease_expires_at=None)


def renew_lease(item: WorkItem, user: User) -> None:
    """Lease `item`, unless `user` did so within `LEASE_RENEWAL_INTERVAL`."""
    min_expiry = timezone.now() + LEASE_DURATION - LEASE_RENEWAL_INTERVAL
    if not (item.lease_owner_id == user.pk and item.lease_expires_at and item.lease_expires_at > min_expiry):
        acquire_lease(WorkItem.objects.filter(pk=item.pk), user)


def lease_first_available(
    querysets: Iterable[QuerySet[WorkItem]], user: User, count: int, excluded_ids: Collection[int]
) -> list[Photo]:
    """Lease up to `count` photos, exhausting each of `querysets` before the next."""
    leased_ids: list[int] = []
    for items in querysets:
        while len(leased_ids) < count:
            available_items = items.filter(build_available_filter(user))
            if excluded_ids or leased_ids:
                available_items = available_items.exclude(pk__in=[*excluded_ids, *leased_ids])
            candidates = list(available_items.values_list("pk", "state")[: count - len(leased_ids)])
            if not candidates:
                break
            leased_ids += [
                pk for pk, state in candidates if acquire_lease(WorkItem.objects.filter(pk=pk, state=state), user)
            ]
        if len(leased_ids) == count:
            break
    photos = Photo.objects.select_related("item", "project").in_bulk(leased_ids)
    return [photos[pk] for pk in leased_ids]


def lease_next_photos(project: Project, user: User, excluded_ids: Collection[int] = (), count: int = 1) -> list[Photo]:
    """Lease up to `count` photos from the head of the user's labeling queue."""
    return lease_first_available(_iterate_candidate_querysets(project, user), user, count, excluded_ids)


def _iterate_candidate_querysets(project: Project, user: User) -> Iterator[QuerySet[WorkItem]]:
    """Yield the items returned to `user`, those with their draft, those assigned to them, and then the rest.

    Building these querysets takes longer than running them, so cheap queries first rule out the empty ones.
    """
    items = get_work_items(project).order_by(*get_queue_ordering(project))
    if Skip.objects.filter(user=user).exists():
        items = items.filter(~_build_skipped_filter(user))
    unlabeled_items = items.filter(state=State.UNLABELLED)
    returned_items = items.filter(state=State.RETURNED)
    assignee_ids = set(WorkItem.objects.filter(assignee__gt=0).values_list("assignee", flat=True).distinct())
    if user.pk in assignee_ids:
        yield returned_items.filter(assignee=user)
    if drafted_ids := list(Draft.objects.filter(author=user).values_list("photo", flat=True)):
        yield unlabeled_items.filter(pk__in=drafted_ids)
    if user.pk in assignee_ids:
        yield unlabeled_items.filter(assignee=user)
    unassigned_filter = _build_unassigned_filter(project) if assignee_ids else Q()
    if returned_items.exists():
        yield returned_items.filter(unassigned_filter)
    yield unlabeled_items.filter(unassigned_filter)


def _build_skipped_filter(user: User) -> Exists:
    return Exists(Skip.objects.filter(photo=OuterRef("pk"), user=user))


def _build_unassigned_filter(project: Project) -> Q:
    """Match the items with no assignee, or with one who can no longer label in `project`."""
    labelers = project.memberships.filter(role__gte=Role.ANNOTATOR, user__is_active=True)
    return Q(assignee=None) | ~Q(assignee__in=labelers.values("user"))


def count_unavailable_photos(project: Project, user: User) -> UnavailableCounts:
    """Count the photos of the labeling queue that `user` skipped, or that are assigned or leased to others."""
    items = get_work_items(project).filter(state__in=QUEUED_STATES)
    unskipped_items = items.filter(~_build_skipped_filter(user))
    eligible_filter = _build_unassigned_filter(project) | Q(assignee=user)
    return UnavailableCounts(
        skipped=items.filter(_build_skipped_filter(user)).count(),
        reserved=unskipped_items.exclude(eligible_filter).count(),
        leased=unskipped_items.filter(eligible_filter).exclude(build_available_filter(user)).count(),
    )


def skip_photo(photo: Photo, user: User) -> None:
    Skip.objects.get_or_create(photo=photo, user=user)
    release_lease(photo, user)


def restore_skipped_photos(project: Project, user: User) -> None:
    Skip.objects.filter(user=user, photo__project=project).delete()


def get_queue_reason(item: WorkItem, project: Project) -> str:
    """Return the sentence that explains an unlabeled item's position in the queue."""
    if item.state != State.UNLABELLED:
        return ""
    return UNRANKED_REASONS.get(project.queue_order) or item.reason or "Not ranked yet, so in file order."


def get_queue_head(project: Project, limit: int | None) -> list[tuple[WorkItem, str]]:
    """Return the first `limit` unlabeled items, each with its reason."""
    items = get_work_items(project).filter(state=State.UNLABELLED).select_related("photo")
    return [(item, get_queue_reason(item, project)) for item in items.order_by(*get_queue_ordering(project))[:limit]]


def list_queue(project: Project, limit: int | None) -> list[QueueEntry]:
    """Return the first `limit` unlabeled photos. Scores decrease from 1 to 0 along the whole queue."""
    is_unranked = project.queue_order in UNRANKED_ORDERS
    queue_size = get_work_items(project).filter(state=State.UNLABELLED).count() if is_unranked else 0
    return [
        {
            "id": item.pk,
            "name": item.photo.name,
            "score": round(1 - index / queue_size if is_unranked else max(item.priority, 0), 4),
            "reason": reason,
        }
        for index, (item, reason) in enumerate(get_queue_head(project, limit))
    ]
