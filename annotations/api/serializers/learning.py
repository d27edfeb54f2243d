from rest_framework import serializers

from annotations.labelling.models import PhotoResult
from annotations.learning.models import ModelVersion
from annotations.workflows.comparisons import MAX_COMPARED_VERSIONS


class VersionSerializer(serializers.ModelSerializer):
    settings = serializers.JSONField(source="public_settings")
    starter = serializers.BooleanField(source="is_pretrained", read_only=True)
    started_from = serializers.CharField(source="initial_weights_name")

    class Meta:
        model = ModelVersion
        fields = (
            *("id", "name", "family", "stage", "starter", "metrics", "test_metrics", "reason", "settings"),
            *("snapshot", "parent", "started_from", "code_version", "pinned", "pruned", "created_at"),
        )


class TrainingSerializer(serializers.Serializer):
    family = serializers.CharField(default=None)
    settings = serializers.DictField(default=dict)


class FamilySerializer(serializers.Serializer):
    key = serializers.CharField()
    title = serializers.CharField()
    summary = serializers.CharField()
    defaults = serializers.JSONField(help_text="The preset for a CPU.")
    presets = serializers.JSONField(help_text="What each other preset changes.")
    choices = serializers.JSONField()


class ComparisonSerializer(serializers.Serializer):
    versions = serializers.ListField(
        child=serializers.IntegerField(min_value=0, max_value=2**31), min_length=1, max_length=MAX_COMPARED_VERSIONS
    )


class ResultSerializer(serializers.ModelSerializer):
    photo = serializers.IntegerField(source="annotation.photo_id")

    class Meta:
        model = PhotoResult
        fields = ("photo", "annotation", "quality", "regions", "tag")
