from http import HTTPStatus
from urllib.parse import urlsplit

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from annotations.accounts.services import get_request_user
from annotations.exceptions import PermissionDeniedError
from annotations.jobs.models import Job
from annotations.labelling.selectors import get_prefill_status
from annotations.learning.pretrained import load_pretrained_manifest
from annotations.learning.registry import get_supported_model_specs
from annotations.learning.versions import get_published_versions
from annotations.projects.access import (
    can_create_projects,
    get_project_or_404,
    get_visible_projects,
    is_sole_contributor,
)
from annotations.projects.models import Role
from annotations.schemes import STEEL_CORROSION
from annotations.web.forms.projects import NewProjectForm, RoleForm, SettingsForm
from annotations.web.learning_curve import build_learning_curve
from annotations.web.rendering import render_project_page
from annotations.workflows.create_project import create_project
from annotations.workflows.membership import create_invitation, get_valid_invitations
from annotations.workflows.retraining import describe_next_training
from annotations.workflows.statistics_cache import get_statistic
from annotations.workflows.update_project import update_project

LOOPBACK_HOSTNAMES = ("localhost", "127.0.0.1", "::1")


def list_projects(request: HttpRequest) -> HttpResponse:
    user = get_request_user(request)
    projects = get_visible_projects(user)
    context = {
        "projects": [(project, get_statistic(project, "states")) for project in projects.filter(archived=False)],
        "archived_projects": projects.filter(archived=True),
        "can_create": can_create_projects(user),
    }
    return render(request, "projects/list.html", context)


def add_project(request: HttpRequest) -> HttpResponse:
    user = get_request_user(request)
    if not can_create_projects(user):
        raise PermissionDeniedError("Only owners can create projects.")
    form = NewProjectForm(request.POST or None)
    if form.is_valid():
        data = form.cleaned_data
        project = create_project(data["name"], data["scheme"], user, data["prefill_family"])
        return redirect("import", project.pk)
    manifest = load_pretrained_manifest()["families"]
    pretrained_models = [
        (model_spec, manifest[model_spec.key]["metrics"])
        for model_spec in get_supported_model_specs(STEEL_CORROSION)
        if model_spec.key in manifest
    ]
    return render(request, "projects/new.html", {"form": form, "pretrained_models": pretrained_models})


def show_overview(request: HttpRequest, pk: int) -> HttpResponse:
    project = get_project_or_404(request, pk)
    versions = get_published_versions(project).values()
    return render_project_page(
        request,
        project,
        "projects/overview.html",
        counts=get_statistic(project, "states"),
        class_distribution=get_statistic(project, "balance"),
        annotation_times=get_statistic(project, "pace"),
        prefill=get_prefill_status(project, get_statistic(project, "to_prefill")),
        versions=versions,
        has_pretrained_metrics=any(version.is_pretrained and version.metrics for version in versions),
        next_training=describe_next_training(project, get_statistic(project, "new_approvals")),
        learning_curve=build_learning_curve(project),
        active_jobs=project.jobs.filter(state__in=Job.ACTIVE).exclude(kind="prefill"),
        is_sole_contributor=is_sole_contributor(project, get_request_user(request)),
    )


@never_cache
def edit_settings(request: HttpRequest, pk: int) -> HttpResponse:
    project = get_project_or_404(request, pk, Role.OWNER)
    user = get_request_user(request)
    form = SettingsForm(request.POST if "name" in request.POST else None, project)
    if form.is_valid():
        update_project(pk, user, {name: form.cleaned_data[name] for name in form.changed_data})
        messages.success(request, "Settings saved.")
        return redirect("settings", pk)
    role_form = RoleForm(request.POST if "role" in request.POST else None)
    link = ""
    if role_form.is_valid():
        token = create_invitation(project, role_form.cleaned_data["role"], user)
        link = request.build_absolute_uri(reverse("join", args=[token]))
    response = render_project_page(
        request,
        project,
        "projects/settings.html",
        form=form,
        role_form=role_form,
        link=link,
        is_loopback_link=urlsplit(link).hostname in LOOPBACK_HOSTNAMES,
        roles=Role.choices,
        memberships=project.memberships.select_related("user").order_by("-role", "id"),
        invitations=get_valid_invitations().filter(project=project).select_related("created_by").order_by("id"),
    )
    if link:
        response.status_code = HTTPStatus.CREATED
    return response
