from typing import Any

from rest_framework import serializers

from annotations.formats.limits import MAX_VIDEO_SECONDS
from annotations.formats.records import SPLITS
from annotations.formats.registry import WRITERS
from annotations.photos.asset_metadata import parse_path_pattern
from annotations.transfers.payloads import LABEL_MODES, MIN_FRAME_INTERVAL_SECONDS

MAX_PATH_LENGTH = 2000
MAX_OFFSET = 2**53


class PathPatternSerializer(serializers.Serializer):
    folders = serializers.CharField(
        source="path_pattern",
        default="",
        allow_blank=True,
        help_text='The innermost folder levels, such as "structure/inspection/element". End in "/*" for the outermost.',
    )
    preview = serializers.BooleanField(
        source="is_preview", default=False, help_text="Report what would happen, and store nothing."
    )

    def validate_folders(self, text: str) -> str:
        parse_path_pattern(text)
        return text


class ImportOptionsSerializer(PathPatternSerializer):
    labels = serializers.ChoiceField(LABEL_MODES, source="label_mode", default="review")
    split = serializers.ChoiceField(SPLITS, default=None, allow_null=True)
    mapping = serializers.DictField(child=serializers.CharField(), default=dict, help_text="Class name to label name.")
    frame_interval = serializers.FloatField(
        default=None,
        allow_null=True,
        min_value=MIN_FRAME_INTERVAL_SECONDS,
        max_value=MAX_VIDEO_SECONDS,
        help_text="Seconds between video frames. By default, the sharpest frame of each distinct view.",
    )


class ImportFilesSerializer(ImportOptionsSerializer):
    files = serializers.ListField(child=serializers.FileField(allow_empty_file=True), min_length=1)


class UploadSerializer(serializers.Serializer):
    id = serializers.IntegerField(read_only=True)
    size = serializers.IntegerField(
        min_value=0, default=0, help_text="The expected bytes, so that an upload that is too large is refused at once."
    )
    files = serializers.DictField(
        child=serializers.IntegerField(), read_only=True, help_text="Bytes received, by path."
    )


def _create_path_field() -> serializers.CharField:
    return serializers.CharField(max_length=MAX_PATH_LENGTH, trim_whitespace=False)


class ChunkSerializer(serializers.Serializer):
    path = _create_path_field()
    offset = serializers.IntegerField(min_value=0, max_value=MAX_OFFSET, default=0)


class FileBatchSerializer(serializers.Serializer):
    files = serializers.ListField(child=serializers.FileField(allow_empty_file=True), min_length=1)
    paths = serializers.ListField(child=_create_path_field())

    def validate(self, data: dict[str, Any]) -> dict[str, Any]:
        if len(data["paths"]) != len(data["files"]):
            raise serializers.ValidationError({"paths": "Give one for each file, in the same order."})
        return data


class AssetFieldSummarySerializer(serializers.Serializer):
    name_count = serializers.IntegerField()
    names = serializers.DictField(child=serializers.IntegerField(), help_text="Photo counts of the first names.")
    missing_count = serializers.IntegerField()
    missing_photos = serializers.ListField(child=serializers.CharField(), help_text="The first photos with no value.")


class AssetSummarySerializer(serializers.Serializer):
    levels = serializers.ListField(
        child=serializers.ListField(child=serializers.CharField()), help_text="Example names, outermost level first."
    )
    structure = AssetFieldSummarySerializer()
    inspection = AssetFieldSummarySerializer()
    element = AssetFieldSummarySerializer()
    unparsed_dates = serializers.ListField(child=serializers.CharField())


class AssetCorrectionSerializer(serializers.Serializer):
    changed = serializers.IntegerField(help_text="The number of photos that change.")
    assets = AssetSummarySerializer()


class SplitReassignmentSerializer(serializers.Serializer):
    changed = serializers.IntegerField(help_text="The number of photos that moved.")
    splits = serializers.DictField(child=serializers.IntegerField(), help_text="Photo counts by split.")
    caveat = serializers.CharField(help_text="Empty unless train and val share a structure.")


class ExportSerializer(serializers.Serializer):
    format = serializers.ChoiceField(list(WRITERS))
    snapshot = serializers.IntegerField(
        default=None, allow_null=True, help_text="Such as the one a version trained on."
    )
    filter = serializers.DictField(child=serializers.CharField(), default=dict, help_text="As in the list of photos.")
    positions = serializers.BooleanField(default=False, help_text="Put each photo's GPS position in the manifest.")
