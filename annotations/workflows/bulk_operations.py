"""Starting, running and undoing bulk operations, for the photo browser and the API."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import batched
from typing import IO, Any

from django.db import IntegrityError, transaction
from django.db.models import Count, Min, QuerySet
from django.utils import timezone

from annotations.accounts.models import User
from annotations.core.db import build_id_list
from annotations.core.formatting import format_count, format_names
from annotations.exceptions import ConflictError, GussetError
from annotations.jobs.base import JobPayload, JobRunner
from annotations.jobs.services import enqueue_job
from annotations.labelling.models import WorkItem
from annotations.labelling.snapshots import create_snapshot
from annotations.photos.asset_metadata import ASSET_FIELDS
from annotations.photos.metadata_csv import read_metadata_csv
from annotations.photos.models import BulkOperation, BulkResult, Photo
from annotations.projects.access import get_contributors
from annotations.projects.models import Project
from annotations.transfers.export_job import request_export
from annotations.workflows.bulk_actions import BULK_ACTIONS, REMOVED, BulkAction, BulkOptions
from annotations.workflows.photo_filter import filter_photos

ACTION_NAMES = (*BULK_ACTIONS, "export")
UNDO_PERIOD = timedelta(days=30)
MAX_LISTED_NAME_COUNT = 5


@dataclass(frozen=True)
class BulkOutcome:
    """The response to a bulk request. `changed_count` is 0 while a job has yet to run the operation."""

    changed_count: int
    summary: str
    operation_id: int | None = None
    job_id: int | None = None


class BulkPayload(JobPayload):
    operation_id: int


class BulkJob(JobRunner[BulkPayload]):
    payload_class = BulkPayload

    def run(self) -> dict[str, Any]:
        operation = self.project.bulk_operations.filter(pk=self.payload.operation_id, undo=None).first()
        if operation is None:
            raise ConflictError("This bulk action has been undone, or has expired.")
        operation.job = self.job  # A retry is a new job.
        operation.save(update_fields=["job"])
        _run_operation(operation, self.context.report_progress)
        return {"changed": operation.changed_results.count(), "summary": operation.summary}


def apply_bulk_request(project: Project, user: User, request: Mapping[str, Any]) -> BulkOutcome:
    """Act on the photos that `request`, validated by `BulkRequestSerializer`, lists or matches at this moment."""
    photos = _select_photos(project, request)
    if request["action"] == "export":
        return _export_photos(project, user, photos, request["format"])
    photo_ids = photos.values_list("pk", flat=True)
    return start_operation(project, user, request["action"], photo_ids, _build_options(project, request))


def apply_metadata_csv(project: Project, user: User, file: IO[bytes]) -> BulkOutcome:
    """Tag photos from a CSV file, entirely or not at all."""
    values_by_photo = read_metadata_csv(project, file)
    options = BulkOptions.model_validate({"asset_values_by_photo": values_by_photo})
    return start_operation(project, user, "tag", values_by_photo, options)


def start_operation(
    project: Project, user: User, action_name: str, photo_ids: Iterable[int], options: BulkOptions
) -> BulkOutcome:
    """Run a key of `BULK_ACTIONS` on photos of `project`: at once or, for a large selection, as a job."""
    project.bulk_operations.filter(created_at__lt=timezone.now() - UNDO_PERIOD).delete()
    operation = project.bulk_operations.create(
        created_by=user, action=action_name, options=options.model_dump(mode="json"), photo_ids=sorted(photo_ids)
    )
    return _dispatch_operation(operation)


def undo_operation(operation: BulkOperation, user: User) -> BulkOutcome:
    """Revert the photos that `operation` changed, except those that have changed again."""
    if not operation.can_undo:
        cause = "is still running" if operation.is_running else "has been undone already, or changed nothing"
        raise ConflictError(f"This bulk action {cause}.")
    photo_ids = sorted(operation.changed_results.values_list("photo", flat=True))
    try:
        with transaction.atomic():
            undo = operation.project.bulk_operations.create(
                created_by=user,
                action=operation.action,
                options=operation.options,
                photo_ids=photo_ids,
                undo_of=operation,
            )
    except IntegrityError:
        raise ConflictError("This bulk action has been undone already.") from None
    return _dispatch_operation(undo)


def _select_photos(project: Project, request: Mapping[str, Any]) -> QuerySet[Photo]:
    if ("photos" in request) == ("filter" in request):
        raise GussetError("Give either a list of photos or a filter.")
    if "filter" in request:
        return filter_photos(project, request["filter"])
    photos = project.photos.filter(pk__in=build_id_list(request["photos"]))
    if unknown_ids := set(request["photos"]).difference(photos.values_list("pk", flat=True)):
        raise GussetError(f"This project has no photo with the id {min(unknown_ids)}. Nothing was changed.")
    return photos


def _build_options(project: Project, request: Mapping[str, Any]) -> BulkOptions:
    options = BulkOptions(displayed_at=request["displayed_at"])
    if request["action"] == "tag":
        options.asset_values = {name: request[name] for name in ASSET_FIELDS if name in request}  # type: ignore[assignment]
        if not options.asset_values:
            raise GussetError("Fill in a structure, an inspection or an element.")
    if request["action"] == "assign" and (username := request["assignee"]):
        membership = get_contributors(project).filter(user__username=username).first()
        if membership is None:
            raise GussetError(f'"{username}" is not an active annotator, engineer or owner of this project.')
        options.assignee_id = membership.user_id
        options.assignee_name = username
    return options


def _export_photos(project: Project, user: User, photos: QuerySet[Photo], format_key: str) -> BulkOutcome:
    snapshot = create_snapshot(project, photos)
    job = request_export(snapshot, format_key, user)
    exported_count = sum(snapshot.counts.values())
    summary = f"{format_count(exported_count, 'photo')} being exported."
    skipped_photos = {
        "not approved": photos.filter(item__removed_at=None, item__approved_annotation=None),
        REMOVED: photos.exclude(item__removed_at=None),
    }
    for reason, queryset in skipped_photos.items():
        if count := queryset.count():
            summary += _describe_skipped(reason, count, queryset.values_list("name", flat=True))
    return BulkOutcome(exported_count, summary, job_id=job.pk)


def _dispatch_operation(operation: BulkOperation) -> BulkOutcome:
    photo_count = len(operation.photo_ids)
    if photo_count > BULK_ACTIONS[operation.action].max_inline_count:
        with transaction.atomic():
            payload = BulkPayload(operation_id=operation.pk).to_json()
            operation.job = enqueue_job("bulk", operation.project, payload, user=operation.created_by)
            operation.save(update_fields=["job"])
        return BulkOutcome(0, f"A job will process {photo_count:,} photos.", operation.pk, operation.job.pk)
    try:
        _run_operation(operation, lambda *_: None)
    except GussetError:
        if not operation.results.exists():
            operation.delete()
        raise
    return BulkOutcome(operation.changed_results.count(), operation.summary, operation.pk)


def _run_operation(operation: BulkOperation, report_progress: Callable[[float, str], None]) -> None:
    action = BULK_ACTIONS[operation.action](operation)
    total_count = len(operation.photo_ids)
    pending_ids = sorted(set(operation.photo_ids).difference(operation.results.values_list("photo", flat=True)))
    done_count = total_count - len(pending_ids)
    for photo_ids in batched(pending_ids, action.batch_size or total_count or 1, strict=False):
        report_progress(done_count / total_count, f"{done_count:,} of {total_count:,} photos")
        _run_batch(action, photo_ids)
        done_count += len(photo_ids)
    operation.summary = _summarize_results(action)
    operation.save(update_fields=["summary"])


@transaction.atomic
def _run_batch(action: BulkAction, photo_ids: Sequence[int]) -> None:
    id_list = build_id_list(photo_ids)
    queryset = WorkItem.objects.select_for_update(of=["self"]).select_related("photo").defer("embedding", "reason")
    items = list(queryset.filter(pk__in=id_list).order_by("pk"))
    for item in items:
        item.photo.project = action.project
    if original := action.operation.undo_of:
        undo_data = dict(original.results.filter(photo__in=id_list).values_list("photo", "undo_data"))
        results = action.revert(items, undo_data)
    else:
        results = action.apply(items)
    BulkResult.objects.bulk_create(results)


def _summarize_results(action: BulkAction) -> str:
    operation = action.operation
    groups = operation.results.values_list("skip_reason").annotate(Count("pk"), first_id=Min("pk"))
    counts = {reason: count for reason, count, _ in groups.order_by("first_id")}
    changed_photos = format_count(counts.pop("", 0), "photo")
    summary = f"Undone for {changed_photos}." if operation.undo_of else f"{changed_photos} {action.describe_change()}."
    if operation.quantity_moves:
        summary += f" The quantities of {format_count(len(operation.quantity_moves), 'element')} moved too."
    for reason, count in counts.items():
        names = operation.results.filter(skip_reason=reason).order_by("pk").values_list("photo__name", flat=True)
        summary += _describe_skipped(reason, count, names)
    return summary


def _describe_skipped(reason: str, count: int, names: QuerySet[Any, str]) -> str:
    return f" {count:,} left out ({reason}): {format_names(list(names[:MAX_LISTED_NAME_COUNT]), count)}."
