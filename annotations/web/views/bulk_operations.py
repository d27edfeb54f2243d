from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotations.accounts.services import get_request_user
from annotations.api.serializers.photos import BulkRequestSerializer
from annotations.core.serialization import validate_data
from annotations.exceptions import GussetError
from annotations.photos.models import BulkOperation
from annotations.projects.access import get_authorized_object_or_404, get_project_or_404
from annotations.projects.models import Role
from annotations.web.rendering import render_project_page
from annotations.workflows import bulk_operations as services

PAGE_SIZE = 20


def list_operations(request: HttpRequest, pk: int) -> HttpResponse:
    project = get_project_or_404(request, pk, Role.ENGINEER)
    operations = project.bulk_operations.select_related("created_by", "job").defer("photo_ids", "options")
    page = Paginator(operations.order_by("-id"), PAGE_SIZE).get_page(request.GET.get("page"))
    is_live = any(operation.is_running for operation in page)
    return render_project_page(request, project, "photos/bulk_operations.html", page=page, is_live=is_live)


@require_POST
def submit_bulk_action(request: HttpRequest, pk: int) -> HttpResponse:
    project = get_project_or_404(request, pk, Role.ENGINEER)
    photo_ids = request.POST.getlist("photo") + request.POST.get("other_page_photos", "").split()
    if not photo_ids:
        raise GussetError("Select some photos first.")
    data = {name: value for name, value in request.POST.items() if str(value).strip()} | {"photos": photo_ids}
    outcome = services.apply_bulk_request(
        project, get_request_user(request), validate_data(BulkRequestSerializer, data)
    )
    return _redirect_to_outcome(request, pk, outcome)


@require_POST
def upload_metadata_csv(request: HttpRequest, pk: int) -> HttpResponse:
    project = get_project_or_404(request, pk, Role.ENGINEER)
    file = request.FILES.get("sheet")
    if file is None:
        raise GussetError("Choose a CSV file.")
    return _redirect_to_outcome(request, pk, services.apply_metadata_csv(project, get_request_user(request), file))


@require_POST
def undo_operation(request: HttpRequest, pk: int) -> HttpResponse:
    operation = get_authorized_object_or_404(request, BulkOperation, pk, Role.ENGINEER)
    outcome = services.undo_operation(operation, get_request_user(request))
    return _redirect_to_outcome(request, operation.project_id, outcome)


def _redirect_to_outcome(request: HttpRequest, project_id: int, outcome: services.BulkOutcome) -> HttpResponse:
    if outcome.operation_id is None:
        messages.success(request, outcome.summary)
        return redirect("job", outcome.job_id)
    if outcome.job_id:
        return redirect("bulk-operations", project_id)
    query = QueryDict(request.POST.get("query", ""), mutable=True)
    query["operation"] = str(outcome.operation_id)
    return redirect(reverse("photos", args=[project_id], query=query))
