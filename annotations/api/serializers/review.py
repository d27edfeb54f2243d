from rest_framework import serializers

from annotations.review.models import LabelIssue, Review

MAX_COORDINATE = 1e7
MAX_COMMENT_COUNT = 100
MAX_COMMENT_LENGTH = 1000
MAX_NOTE_LENGTH = 10_000


class PinnedCommentSerializer(serializers.Serializer):
    x = serializers.FloatField(min_value=0, max_value=MAX_COORDINATE)
    y = serializers.FloatField(min_value=0, max_value=MAX_COORDINATE)
    text = serializers.CharField(max_length=MAX_COMMENT_LENGTH)


class ReviewSerializer(serializers.ModelSerializer):
    reviewer = serializers.CharField(source="reviewer_name", read_only=True)
    pins = serializers.ListField(
        source="comments", child=PinnedCommentSerializer(), default=list, max_length=MAX_COMMENT_COUNT
    )

    class Meta:
        model = Review
        fields = ("verdict", "note", "pins", "reviewer", "created_at")
        extra_kwargs = {"verdict": {"source": "decision"}, "note": {"max_length": MAX_NOTE_LENGTH}}


class LabelIssueSerializer(serializers.ModelSerializer):
    photo = serializers.IntegerField(source="annotation.photo_id")
    name = serializers.CharField(source="annotation.photo.name")

    class Meta:
        model = LabelIssue
        fields = ("annotation", "photo", "name", "score", "reason")
