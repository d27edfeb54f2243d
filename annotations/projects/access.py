"""Authorization by role. A user who is not a member gets 404, which hides that the project exists."""

from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404

from annotations.accounts.models import User
from annotations.accounts.services import get_request_user
from annotations.exceptions import PermissionDeniedError
from annotations.projects.models import Membership, Project, Role

NO_ROLE = 0


def get_visible_projects(user: User) -> QuerySet[Project]:
    return Project.objects.all() if user.is_superuser else Project.objects.filter(memberships__user=user)


def get_role(project: Project, user: User) -> int:
    """Return a value of `Role`, or `NO_ROLE` if `user` is not a member."""
    if user.is_superuser:
        return Role.OWNER
    return Membership.objects.filter(project=project, user=user).values_list("role", flat=True).first() or NO_ROLE


def require_role(project: Project, user: User, min_role: Role) -> None:
    """Raise `Http404` if `user` is not a member, and `PermissionDeniedError` if their role is below `min_role`."""
    role = get_role(project, user)
    if role == NO_ROLE:
        raise Http404
    if role < min_role:
        raise PermissionDeniedError(
            f"This needs the {min_role.label.lower()} role, and yours is {Role(role).label.lower()}."
        )


def can_create_projects(user: User) -> bool:
    return user.is_superuser or user.memberships.filter(role=Role.OWNER).exists()


def get_contributors(project: Project) -> QuerySet[Membership]:
    """Return the memberships of the active users who may annotate."""
    return project.memberships.filter(role__gte=Role.ANNOTATOR, user__is_active=True)


def is_sole_contributor(project: Project, user: User) -> bool:
    """Return whether `user` is an engineer with no colleague, in which case a submission needs no review."""
    return get_role(project, user) >= Role.ENGINEER and not get_contributors(project).exclude(user=user).exists()


def get_project_or_404(request: HttpRequest, pk: int, min_role: Role = Role.VIEWER) -> Project:
    """Return the project, if the request's user has at least `min_role` in it."""
    project = get_object_or_404(Project, pk=pk)
    require_role(project, get_request_user(request), min_role)
    return project


def get_authorized_object_or_404[TModel: Model](
    request: HttpRequest, queryset: type[TModel] | QuerySet[TModel], pk: int, min_role: Role = Role.VIEWER
) -> TModel:
    """Return an instance that has a `project`, if the request's user has at least `min_role` in that project."""
    instance = get_object_or_404(queryset, pk=pk)
    require_role(instance.project, get_request_user(request), min_role)  # type: ignore[attr-defined]
    return instance
