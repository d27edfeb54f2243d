from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from annotations.accounts.services import get_request_user
from annotations.jobs import services
from annotations.jobs.models import Job
from annotations.projects.access import get_authorized_object_or_404, get_project_or_404
from annotations.projects.models import Role
from annotations.web.rendering import render_project_page
from annotations.web.training_charts import build_training_charts


def list_jobs(request: HttpRequest, pk: int) -> HttpResponse:
    project = get_project_or_404(request, pk)
    jobs = project.jobs.select_related("created_by").defer("log", "result")
    page = Paginator(jobs, 50).get_page(request.GET.get("page"))
    return render_project_page(request, project, "jobs/list.html", page=page, live=any(job.is_active for job in page))


def show_job(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_authorized_object_or_404(request, Job, pk)
    return render_project_page(request, job.project, "jobs/detail.html", job=job, charts=build_training_charts(job))


@require_POST
def cancel_job(request: HttpRequest, pk: int) -> HttpResponse:
    services.cancel_job(get_authorized_object_or_404(request, Job, pk, Role.ENGINEER))
    return redirect("job", pk)


@require_POST
def retry_job(request: HttpRequest, pk: int) -> HttpResponse:
    return redirect(
        "job",
        services.retry_job(get_authorized_object_or_404(request, Job, pk, Role.ENGINEER), get_request_user(request)).pk,
    )
