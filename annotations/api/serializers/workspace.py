from rest_framework import serializers

from annotations.api.serializers.labelling import MAX_ID, AnnotationSerializer, DraftSerializer, ProposalSerializer
from annotations.api.serializers.photos import PhotoSerializer
from annotations.api.serializers.review import ReviewSerializer

MAX_EXCLUDED_COUNT = 5000
MAX_LEASE_COUNT = 100


class WorkspaceSerializer(serializers.Serializer):
    photo = PhotoSerializer()
    proposals = ProposalSerializer(many=True, help_text="The newest of each model family, the pre-fill first.")
    began_from = ProposalSerializer(
        source="base_proposal", allow_null=True, help_text="The proposal that the latest annotation is based on."
    )
    annotation = AnnotationSerializer(allow_null=True)
    previous_review = ReviewSerializer(
        allow_null=True, help_text="The review that returned the photo, while its repair awaits review."
    )
    draft = DraftSerializer(allow_null=True)
    reason = serializers.CharField(source="queue_reason", help_text="Explains the photo's position in the queue.")
    look_for = serializers.CharField(
        source="critical_hint", help_text="The critical label's name, if it may be present and is not marked."
    )
    no_prefill = serializers.CharField(source="prefill_message", help_text="Why there is no proposal, or empty.")
    prefilled = serializers.BooleanField(source="is_prefilled")
    held_by = serializers.CharField(
        source="lease_owner_name", allow_null=True, help_text="Another user who has leased the photo."
    )


class LeaseRequestSerializer(serializers.Serializer):
    exclude = serializers.ListField(
        source="excluded_ids",
        child=serializers.IntegerField(min_value=0, max_value=MAX_ID + 1),
        default=list,
        max_length=MAX_EXCLUDED_COUNT,
    )
    count = serializers.IntegerField(min_value=1, max_value=MAX_LEASE_COUNT, default=1)


class QueuePageSerializer(serializers.Serializer):
    """`skipped`, `reserved` and `leased` are counted only if `workspaces` is empty."""

    workspaces = WorkspaceSerializer(many=True)
    left = serializers.IntegerField(source="queue_size", help_text="Photos in this queue, for all users.")
    skipped = serializers.IntegerField(source="unavailable.skipped", help_text="Photos that you skipped.")
    reserved = serializers.IntegerField(
        source="unavailable.reserved", help_text="Photos assigned to another user, or that need another reviewer."
    )
    leased = serializers.IntegerField(source="unavailable.leased", help_text="Photos leased to another user.")
