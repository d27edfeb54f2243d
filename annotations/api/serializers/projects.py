from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from annotations.accounts.services import get_request_user
from annotations.projects.models import MAX_PROJECT_NAME_LENGTH, Project
from annotations.schemes import STEEL_CORROSION
from annotations.workflows.create_project import SCHEME_CHOICES, create_project, resolve_scheme
from annotations.workflows.statistics_cache import get_statistic
from annotations.workflows.update_project import update_project

MAX_LABEL_NAME_LENGTH = 60


@extend_schema_field(str)
class LocalTimeField(serializers.TimeField):
    """A time without a UTC offset, which OpenAPI's "time" format would require."""


class ProjectSerializer(serializers.ModelSerializer):
    scheme = serializers.CharField(source="scheme.key", read_only=True)
    kind = serializers.CharField(source="scheme.kind", read_only=True)
    labels = serializers.SerializerMethodField()
    photos = serializers.SerializerMethodField()
    retrain_at = LocalTimeField(required=False, allow_null=True, help_text="HH:MM, in the server's time zone.")
    retrain_families = serializers.ListField(child=serializers.CharField(), required=False)
    retrain_days = serializers.ListField(
        child=serializers.IntegerField(min_value=0, max_value=6), required=False, max_length=7
    )

    class Meta:
        model = Project
        fields = (
            *("id", "name", "scheme", "kind", "labels", "photos", "prefill_family", "allow_self_approval"),
            *("retrain_after", "retrain_at", "retrain_days", "retrain_families", "queue_order", "archived"),
            "created_at",
        )

    def get_labels(self, project: Project) -> list[dict[str, Any]]:
        return [
            {"id": label_id, "name": label.name, "colour": label.color}
            for label_id, label in enumerate(project.scheme.labels, 1)
        ]

    def get_photos(self, project: Project) -> dict[str, int]:
        return get_statistic(project, "states")

    def update(self, project: Project, changes: dict[str, Any]) -> Project:
        return update_project(project.pk, get_request_user(self.context["request"]), changes)


class NewProjectSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=MAX_PROJECT_NAME_LENGTH)
    scheme = serializers.ChoiceField(SCHEME_CHOICES, default=STEEL_CORROSION.key)
    labels = serializers.ListField(child=serializers.CharField(max_length=MAX_LABEL_NAME_LENGTH), default=list)
    prefill_family = serializers.CharField(default=None)

    def create(self, data: dict[str, Any]) -> Project:
        scheme = resolve_scheme(data["scheme"], data["labels"])
        return create_project(data["name"], scheme, get_request_user(self.context["request"]), data["prefill_family"])

    def to_representation(self, project: Project) -> dict[str, Any]:
        return ProjectSerializer(project).data
