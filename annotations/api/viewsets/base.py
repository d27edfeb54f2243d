"""Base classes that authorize a request by the user's role in the project that it addresses."""

from typing import Any

from rest_framework.permissions import SAFE_METHODS
from rest_framework.viewsets import GenericViewSet

from annotations.accounts.models import User
from annotations.accounts.services import get_request_user
from annotations.projects.access import get_authorized_object_or_404, get_project_or_404
from annotations.projects.models import Project, Role


class RoleViewSet(GenericViewSet):
    """`read_role` applies to safe methods and `write_role` to the others. An `@action` may override either."""

    lookup_value_converter = "int"
    read_role = Role.VIEWER
    write_role = Role.ENGINEER

    @property
    def user(self) -> User:
        return get_request_user(self.request)

    def get_required_role(self) -> Role:
        return self.read_role if self.request.method in SAFE_METHODS else self.write_role


class ProjectResourceViewSet(RoleViewSet):
    """For routes below `projects/<int:pk>/`."""

    def get_project(self) -> Project:
        return get_project_or_404(self.request, self.kwargs["pk"], self.get_required_role())


class ObjectViewSet(RoleViewSet):
    """For routes that address one row of `queryset`, whose model has a `project`."""

    def get_object(self) -> Any:
        return get_authorized_object_or_404(
            self.request, self.get_queryset(), self.kwargs["pk"], self.get_required_role()
        )
