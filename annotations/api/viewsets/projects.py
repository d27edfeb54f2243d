from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework.mixins import CreateModelMixin, ListModelMixin, RetrieveModelMixin, UpdateModelMixin
from rest_framework.serializers import BaseSerializer

from annotations.api.serializers.projects import NewProjectSerializer, ProjectSerializer
from annotations.api.viewsets.base import ProjectResourceViewSet
from annotations.projects.access import get_visible_projects
from annotations.projects.models import Project, Role


@extend_schema_view(create=extend_schema(responses={201: ProjectSerializer}))
class ProjectViewSet(ListModelMixin, CreateModelMixin, RetrieveModelMixin, UpdateModelMixin, ProjectResourceViewSet):
    """The projects of which the user is a member."""

    queryset = Project.objects.none()
    http_method_names = ["get", "post", "patch", "head", "options"]
    write_role = Role.OWNER

    def get_queryset(self) -> QuerySet[Project]:
        return get_visible_projects(self.user)

    def get_object(self) -> Project:
        return self.get_project()

    def get_serializer_class(self) -> type[BaseSerializer]:
        return NewProjectSerializer if self.action == "create" else ProjectSerializer
