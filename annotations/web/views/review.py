from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_POST

from annotations.accounts.services import get_request_user
from annotations.labelling.models import Annotation
from annotations.projects.access import get_authorized_object_or_404, get_project_or_404
from annotations.projects.models import Role
from annotations.review.label_issues import MIN_TRAINING_PHOTOS, dismiss_label_issue, get_label_issues, request_audit
from annotations.web.comparison_rows import build_comparison_row, build_panel
from annotations.web.rendering import render_project_page
from annotations.web.views.labelling import render_editor

PAGE_SIZE = 10


@ensure_csrf_cookie
def open_review_queue(request: HttpRequest, pk: int) -> HttpResponse:
    return render_editor(request, get_project_or_404(request, pk, Role.ENGINEER), "review")


def show_label_audit(request: HttpRequest, pk: int) -> HttpResponse:
    project = get_project_or_404(request, pk, Role.ENGINEER)
    if request.method == "POST":
        request_audit(project, get_request_user(request))
        return redirect("label-audit", pk)
    scheme = project.scheme
    page = Paginator(get_label_issues(project), PAGE_SIZE).get_page(request.GET.get("page"))
    rows = []
    for issue in page:
        prediction_panel = build_panel("The model", issue.annotation, issue, scheme)
        rows.append((issue, build_comparison_row(issue.annotation, [prediction_panel], scheme)))
    job = project.jobs.filter(kind="audit").first()
    return render_project_page(
        request, project, "review/audit.html", page=page, rows=rows, job=job, min_photo_count=MIN_TRAINING_PHOTOS
    )


@require_POST
def dismiss_issue(request: HttpRequest, pk: int) -> HttpResponse:
    annotation = get_authorized_object_or_404(request, Annotation, pk, Role.ENGINEER)
    dismiss_label_issue(annotation, get_request_user(request))
    return redirect(
        reverse("label-audit", args=[annotation.photo.project_id], query={"page": request.POST.get("page", 1)})
    )
