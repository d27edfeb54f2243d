import base64
import uuid
from functools import partial

from rest_framework import serializers

from annotations.api.serializers.geometry import PolygonsField, RegionsField
from annotations.api.serializers.review import ReviewSerializer
from annotations.labelling.models import Annotation, Draft, Proposal

MAX_ID = 2**31 - 1
MAX_DURATION_SECONDS = 1e7
MAX_QUEUE_LIMIT = 10_000
DEFAULT_QUEUE_LIMIT = 100

# Drafts store these under their public names, while submissions map them to identifiers with `source`.
UnsignedField = partial(serializers.IntegerField, min_value=0, max_value=MAX_ID)
OptionalUnsignedField = partial(UnsignedField, default=None, allow_null=True)
BaseAnnotationField = partial(OptionalUnsignedField, help_text="The latest annotation when editing began, if any.")
ProposalField = partial(OptionalUnsignedField, help_text="The proposal that editing began from, if any.")
DurationField = partial(
    serializers.FloatField, min_value=0, max_value=MAX_DURATION_SECONDS, default=None, allow_null=True
)
ManualAreaField = partial(PolygonsField, default=list, help_text="The area that smart correction does not modify.")
DraftRevisionField = partial(UnsignedField, default=0, help_text="The draft's revision when last read, or 0 for none.")


class QueueQuerySerializer(serializers.Serializer):
    limit = serializers.IntegerField(min_value=0, max_value=MAX_QUEUE_LIMIT, default=DEFAULT_QUEUE_LIMIT)


class QueueEntrySerializer(serializers.Serializer):
    id = serializers.IntegerField()
    name = serializers.CharField()
    score = serializers.FloatField()
    reason = serializers.CharField()


class DraftDocumentSerializer(serializers.Serializer):
    regions = RegionsField()
    handmade = ManualAreaField()
    base = BaseAnnotationField()
    proposal = ProposalField()
    seconds = DurationField()
    actions = OptionalUnsignedField()


class ClientSerializer(serializers.Serializer):
    writer = serializers.CharField(
        source="client_id", max_length=40, default="", allow_blank=True, help_text="Identifies the browser tab."
    )


class SaveDraftSerializer(ClientSerializer):
    work = DraftDocumentSerializer(source="document")
    revision = DraftRevisionField()
    sequence = UnsignedField(default=0, help_text="Increases with each save of this `writer`.")


class DraftRevisionSerializer(serializers.Serializer):
    revision = serializers.IntegerField()


class SubmissionSerializer(ClientSerializer):
    key = serializers.CharField(
        source="idempotency_key",
        max_length=64,
        default=lambda: uuid.uuid4().hex,
        help_text="An idempotency key. Reusing it for a different submission of the photo gives 409.",
    )
    regions = RegionsField(default=None)
    tag = OptionalUnsignedField()
    handmade = ManualAreaField(source="manual_area")
    base = BaseAnnotationField(source="base_annotation_id")
    proposal = ProposalField(source="proposal_id")
    seconds = DurationField(source="duration_seconds")
    actions = OptionalUnsignedField(source="action_count")
    revision = DraftRevisionField(source="draft_revision")
    approve = serializers.BooleanField(default=False)
    review = ReviewSerializer(
        required=False,
        help_text="An engineer's review of the new revision. Returning an approved photo withdraws its approval.",
    )


class DraftSerializer(serializers.ModelSerializer):
    work = DraftDocumentSerializer(source="document")

    class Meta:
        model = Draft
        fields = ("work", "revision", "writer", "sequence", "updated_at")
        extra_kwargs = {"writer": {"source": "client_id"}}


class AnnotationSerializer(serializers.ModelSerializer):
    author = serializers.CharField(source="author_name")
    regions = RegionsField()
    handmade = ManualAreaField(source="manual_area")
    review = ReviewSerializer(allow_null=True)

    class Meta:
        model = Annotation
        fields = (
            *("id", "photo", "author", "origin", "regions", "tag", "shares", "proposal", "previous", "unchanged"),
            *("handmade", "seconds", "actions", "created_at", "review"),
        )
        extra_kwargs = {
            "shares": {"source": "area_fractions"},
            "seconds": {"source": "duration_seconds"},
            "actions": {"source": "action_count"},
        }


class ProposalSerializer(serializers.ModelSerializer):
    family = serializers.CharField()
    name = serializers.CharField()
    regions = RegionsField()
    tag = serializers.IntegerField(allow_null=True)
    tags = serializers.ListField(child=serializers.FloatField(), allow_null=True, help_text="A probability per label.")
    heat_map = serializers.SerializerMethodField()
    uncertainty_map = serializers.SerializerMethodField()

    class Meta:
        model = Proposal
        fields = (
            *("id", "version", "family", "name", "regions", "tag", "tags"),
            *("uncertainty", "heat_map", "uncertainty_map"),
        )

    def get_heat_map(self, proposal: Proposal) -> str | None:
        return _encode_data_url(proposal.heat_map)

    def get_uncertainty_map(self, proposal: Proposal) -> str | None:
        return _encode_data_url(proposal.uncertainty_map)


def _encode_data_url(png: bytes | memoryview | None) -> str | None:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}" if png else None
