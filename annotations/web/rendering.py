from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from annotations.accounts.services import get_request_user
from annotations.projects.access import get_role
from annotations.projects.models import Project, Role


@dataclass(frozen=True)
class Permissions:
    can_annotate: bool
    can_review: bool
    can_manage: bool


def render_project_page(request: HttpRequest, project: Project, template_name: str, **context: Any) -> HttpResponse:
    """Render a template with `context`, and the `project`, `scheme` and `permissions` that `base.html` needs."""
    role = get_role(project, get_request_user(request))
    permissions = Permissions(
        can_annotate=role >= Role.ANNOTATOR, can_review=role >= Role.ENGINEER, can_manage=role >= Role.OWNER
    )
    project_context = {"project": project, "scheme": project.scheme, "permissions": permissions}
    return render(request, template_name, project_context | context)
