from copy import copy

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from annotations.accounts.services import get_request_user
from annotations.labelling.selectors import count_training_photos
from annotations.learning import versions
from annotations.learning.models import ModelVersion, Publication
from annotations.learning.registry import get_supported_model_specs, resolve_model_spec
from annotations.learning.splits import describe_split_caveat
from annotations.projects.access import get_authorized_object_or_404, get_project_or_404
from annotations.projects.models import Role
from annotations.web.forms.learning import ScheduleForm, TrainingForm
from annotations.web.rendering import render_project_page
from annotations.workflows.retraining import count_new_approvals, describe_next_training
from annotations.workflows.statistics_cache import get_statistic
from annotations.workflows.training import request_training
from annotations.workflows.update_project import update_project

VERSIONS_PAGE_SIZE = 25
RECENT_JOB_COUNT = 3
RECENT_PUBLICATION_COUNT = 10


def list_versions(request: HttpRequest, pk: int) -> HttpResponse:
    """The Models page. A POST saves the retraining schedule."""
    project = get_project_or_404(request, pk, Role.OWNER if request.method == "POST" else Role.VIEWER)
    schedule_form = ScheduleForm(request.POST or None, instance=copy(project))  # Validation mutates the instance.
    if schedule_form.is_valid():
        project = update_project(pk, get_request_user(request), schedule_form.cleaned_data)
        messages.success(request, describe_next_training(project, count_new_approvals(project)))
        return redirect("models", pk)
    recent_jobs = list(project.jobs.filter(kind__in=("train", "compare"))[:RECENT_JOB_COUNT])
    publications = Publication.objects.filter(version__project=project).select_related("version", "published_by")
    return render_project_page(
        request,
        project,
        "learning/models.html",
        page=Paginator(project.versions.all(), VERSIONS_PAGE_SIZE).get_page(request.GET.get("page")),
        training_forms=[TrainingForm(spec) for spec in get_supported_model_specs(project.scheme)],
        training_photo_count=count_training_photos(project),
        recent_jobs=recent_jobs,
        has_active_job=any(job.is_active for job in recent_jobs),
        publications=publications.order_by("-id")[:RECENT_PUBLICATION_COUNT],
        schedule_form=schedule_form,
        schedule_description=describe_next_training(project, get_statistic(project, "new_approvals")),
        split_caveat=describe_split_caveat(project),
    )


@require_POST
def start_training(request: HttpRequest, pk: int) -> HttpResponse:
    project = get_project_or_404(request, pk, Role.ENGINEER)
    spec = resolve_model_spec(project.scheme, request.POST.get("family"))
    request_training(project, spec.key, TrainingForm(spec, request.POST).get_overrides(), get_request_user(request))
    return redirect("models", pk)


@require_POST
def update_publication(request: HttpRequest, pk: int) -> HttpResponse:
    version = get_authorized_object_or_404(request, ModelVersion, pk, Role.ENGINEER)
    user = get_request_user(request)
    if "pinned" in request.POST:
        versions.set_pinned(version, request.POST["pinned"] == "yes", user)
        messages.success(request, f"{version.name} is {'pinned' if version.pinned else 'not pinned'}.")
    else:
        versions.publish_manually(version, user)
        messages.success(request, f"{version.name} is published.")
    return redirect("models", version.project_id)
