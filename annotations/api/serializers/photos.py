from typing import Any

from rest_framework import serializers

from annotations.formats.registry import WRITERS
from annotations.photos.asset_metadata import MAX_ASSET_NAME_LENGTH
from annotations.photos.files import TILE_SIZE, count_tile_levels
from annotations.photos.models import Photo
from annotations.workflows.bulk_operations import ACTION_NAMES
from annotations.workflows.photo_filter import MAX_ID

MAX_SELECTION_SIZE = 1_000_000


class BulkRequestSerializer(serializers.Serializer):
    action = serializers.ChoiceField(ACTION_NAMES)
    photos = serializers.ListField(
        child=serializers.IntegerField(min_value=0, max_value=MAX_ID), required=False, max_length=MAX_SELECTION_SIZE
    )
    filter = serializers.DictField(child=serializers.CharField(), required=False, help_text="Instead of photos.")
    structure = serializers.CharField(max_length=MAX_ASSET_NAME_LENGTH, required=False, allow_blank=True)
    inspection = serializers.DateField(required=False, allow_null=True)
    element = serializers.CharField(max_length=MAX_ASSET_NAME_LENGTH, required=False, allow_blank=True)
    assignee = serializers.CharField(default="", allow_blank=True, help_text="A username, or empty for anyone.")
    format = serializers.ChoiceField(list(WRITERS), default="coco")
    seen_at = serializers.DateTimeField(
        source="displayed_at", default=None, help_text="Work that is newer than this is not approved."
    )


class BulkOutcomeSerializer(serializers.Serializer):
    changed = serializers.IntegerField(source="changed_count", help_text="0 if a job has yet to make the changes.")
    summary = serializers.CharField()
    operation = serializers.IntegerField(source="operation_id", required=False, help_text="The id to undo it by.")
    job = serializers.IntegerField(source="job_id", required=False)

    def to_representation(self, instance: Any) -> dict[str, Any]:
        return {name: value for name, value in super().to_representation(instance).items() if value is not None}


class MetadataCsvSerializer(serializers.Serializer):
    sheet = serializers.FileField()


class PhotoSerializer(serializers.ModelSerializer):
    state = serializers.CharField(source="item.state", read_only=True)
    uncertainty = serializers.FloatField(source="item.uncertainty", read_only=True, allow_null=True)
    latest_annotation = serializers.IntegerField(source="item.latest_annotation_id", read_only=True, allow_null=True)
    approved_annotation = serializers.IntegerField(
        source="item.approved_annotation_id", read_only=True, allow_null=True
    )
    taken_at = serializers.SerializerMethodField()
    tiles = serializers.SerializerMethodField()

    class Meta:
        model = Photo
        read_only_fields = (
            *("project", "name", "folder", "digest", "width", "height", "split", "latitude", "longitude"),
            *("source_file", "video_time_seconds", "page_number", "caption"),
        )
        fields = (
            *("id", *read_only_fields, "taken_at", "structure", "inspection", "element"),
            *("state", "uncertainty", "latest_annotation", "approved_annotation", "tiles"),
        )
        extra_kwargs = {
            "folder": {"source": "source_directory"},
            "digest": {"source": "sha256"},
        }

    def get_taken_at(self, photo: Photo) -> str | None:
        return photo.taken_at.replace(tzinfo=None).isoformat() if photo.taken_at else None

    def get_tiles(self, photo: Photo) -> dict[str, int]:
        return {"side": TILE_SIZE, "levels": count_tile_levels(photo)}
