from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_POST

from annotations.accounts.services import get_request_user
from annotations.exceptions import GussetError
from annotations.formats.registry import get_writers
from annotations.labelling.selectors import get_work_items
from annotations.labelling.snapshots import create_snapshot
from annotations.learning import splits
from annotations.projects.access import get_project_or_404
from annotations.projects.models import Role
from annotations.transfers.export_job import request_export
from annotations.web.rendering import render_project_page

RECENT_JOB_COUNT = 10


@ensure_csrf_cookie
def show_import_page(request: HttpRequest, pk: int) -> HttpResponse:
    project = get_project_or_404(request, pk, Role.ENGINEER)
    imports = (
        project.jobs.filter(kind="import").annotate(photo_count=Count("imported_photos")).filter(photo_count__gt=0)
    )
    return render_project_page(
        request,
        project,
        "transfers/import.html",
        config={"project": pk, "labels": project.scheme.names},
        imports=imports.select_related("created_by").defer("result").order_by("-pk")[:RECENT_JOB_COUNT],
    )


def show_export_page(request: HttpRequest, pk: int) -> HttpResponse:
    project = get_project_or_404(request, pk, Role.ENGINEER)
    if request.method == "POST":
        snapshot_id = request.POST.get("snapshot", "")
        if snapshot_id.isdecimal():
            snapshot = get_object_or_404(project.snapshots, pk=snapshot_id)
        else:
            snapshot = create_snapshot(project)
        request_export(snapshot, request.POST.get("format", ""), get_request_user(request), "positions" in request.POST)
        return redirect("export", pk)
    exports = list(project.jobs.filter(kind="export")[:RECENT_JOB_COUNT])
    return render_project_page(
        request,
        project,
        "transfers/export.html",
        writers=get_writers(project.scheme),
        approved_count=get_work_items(project).filter(approved_annotation__isnull=False).count(),
        trained_versions=project.versions.exclude(snapshot=None),
        exports=exports,
        has_active_export=any(job.is_active for job in exports),
        split_counts=splits.count_photos_by_split(project),
        split_caveat=splits.describe_split_caveat(project),
    )


@require_POST
def reassign_splits(request: HttpRequest, pk: int) -> HttpResponse:
    project = get_project_or_404(request, pk, Role.OWNER)
    if "confirmed" not in request.POST:
        raise GussetError("Confirm that photos may move between splits.")
    moved_count = splits.reassign_splits(project, get_request_user(request))
    messages.success(request, f"The splits were reassigned. Photos moved: {moved_count:,}.")
    return redirect("export", pk)
