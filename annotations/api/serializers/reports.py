from typing import Any

from rest_framework import serializers

from annotations.core.serialization import validate_data
from annotations.projects.models import Project
from annotations.reports.models import MAX_QUANTITY, Quantity
from annotations.reports.quantities import CONDITION_STATES, describe_sum_mismatch
from annotations.reports.report import Report


class ReportScopeSerializer(serializers.Serializer):
    structure = serializers.CharField(default="", allow_blank=True)
    inspection = serializers.DateField(default=None, allow_null=True)
    unreviewed = serializers.BooleanField(
        source="include_unreviewed", default=False, help_text="Also what no engineer has approved, marked so."
    )


def parse_report(project: Project, data: object) -> Report:
    """Return the report that a query string, a request body or a command's options select."""
    return Report(project, **validate_data(ReportScopeSerializer, data))


class QuantitySerializer(serializers.ModelSerializer):
    entered_by = serializers.CharField(read_only=True)

    class Meta:
        model = Quantity
        fields = (
            *("id", "structure", "inspection", "element", "unit", "total", *CONDITION_STATES),
            *("entered_by", "entered_at"),
        )
        extra_kwargs = {name: {"max_value": MAX_QUANTITY} for name in ("total", *CONDITION_STATES)}

    def validate(self, data: dict[str, Any]) -> dict[str, Any]:
        if message := describe_sum_mismatch(data):
            raise serializers.ValidationError({"total": message})
        return data
