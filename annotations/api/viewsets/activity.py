from django.db.models import QuerySet
from rest_framework.mixins import ListModelMixin

from annotations.activity.models import Event
from annotations.api.serializers.activity import EventSerializer
from annotations.api.viewsets.base import ProjectResourceViewSet
from annotations.projects.models import Role


class EventViewSet(ListModelMixin, ProjectResourceViewSet):
    """The project's activity log, newest first."""

    queryset = Event.objects.none()
    serializer_class = EventSerializer
    filterset_fields = ("action",)
    read_role = Role.ENGINEER

    def get_queryset(self) -> QuerySet[Event]:
        return self.get_project().events.select_related("user")
