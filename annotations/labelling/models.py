import random

from django.conf import settings
from django.db import models

from annotations.learning.models import ModelVersion
from annotations.photos.models import Photo
from annotations.projects.models import Project

IMPORTED = "imported"


class Proposal(models.Model):
    """One model version's prediction for a photo, or an imported suggestion. Immutable."""

    photo = models.ForeignKey(Photo, models.CASCADE, related_name="proposals")
    version = models.ForeignKey(ModelVersion, models.RESTRICT, null=True, related_name="proposals")
    regions = models.JSONField(default=list)
    tags = models.JSONField(null=True, help_text="A probability per label.")
    uncertainty = models.FloatField(null=True)
    heat_map = models.BinaryField(null=True, help_text="A grayscale PNG that covers the photo.")
    uncertainty_map = models.BinaryField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    @property
    def family(self) -> str:
        return self.version.family if self.version else IMPORTED

    @property
    def name(self) -> str:
        return self.version.name if self.version else "Imported suggestion"

    @property
    def tag(self) -> int | None:
        return self.tags.index(max(self.tags)) + 1 if self.tags else None


class Origin(models.TextChoices):
    EDITOR = "editor"
    IMPORT = "import"
    BULK = "bulk", "Approved in bulk"  # A proposal approved unopened. Excluded from evaluation.


class Annotation(models.Model):
    """One submitted revision of a photo's labels. Immutable: an edit creates a new annotation."""

    photo = models.ForeignKey(Photo, models.CASCADE, related_name="annotations")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    origin = models.CharField(max_length=10, choices=Origin, default=Origin.EDITOR)
    regions = models.JSONField(default=list)
    tag = models.PositiveSmallIntegerField(null=True)
    max_severity = models.PositiveSmallIntegerField(default=0, help_text="Its highest label, or its tag.")
    manual_area = models.JSONField(
        default=list, help_text="The manually edited area, which smart correction does not modify."
    )
    area_fractions = models.JSONField(default=dict, help_text="The fraction of the photo that each label covers.")
    proposal = models.ForeignKey(Proposal, models.RESTRICT, null=True, related_name="+")
    previous = models.ForeignKey("self", models.RESTRICT, null=True, related_name="+")
    unchanged = models.BooleanField(default=False, help_text="Whether it equals its proposal.")
    corrected_fraction = models.FloatField(
        null=True, help_text="The fraction of the photo that differs from its proposal."
    )
    duration_seconds = models.FloatField(null=True)
    action_count = models.PositiveIntegerField(null=True)
    idempotency_key = models.CharField(max_length=80, help_text="A repeated submission with this key is stored once.")
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["photo", "idempotency_key"], name="unique_annotation_photo_idempotency_key")
        ]

    @property
    def project(self) -> Project:
        return self.photo.project

    @property
    def author_name(self) -> str:
        if self.origin == Origin.IMPORT:
            return f"Imported by {self.author}" if self.author else "Imported"
        return f"{self.author}, accepting a model's in bulk" if self.origin == Origin.BULK else str(self.author)


class PhotoResult(models.Model):
    """A version's prediction for a held-out photo, and its agreement with the approved annotation."""

    version = models.ForeignKey(ModelVersion, models.CASCADE, related_name="results")
    annotation = models.ForeignKey(Annotation, models.CASCADE, related_name="+")
    regions = models.JSONField(default=list)
    tag = models.PositiveSmallIntegerField(null=True)
    quality = models.FloatField(help_text="Graded IoU, or the probability that it gave the true tag.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["version", "annotation"], name="unique_photoresult_version_annotation")
        ]


class Draft(models.Model):
    """One user's unsubmitted edits of a photo. `document` is a `drafts.DraftDocument`."""

    photo = models.ForeignKey(Photo, models.CASCADE, related_name="drafts")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="drafts")
    document = models.JSONField()
    revision = models.PositiveIntegerField(default=0)
    client_id = models.CharField(max_length=40, help_text="The browser tab that saved last.")
    sequence = models.PositiveIntegerField(default=0, help_text="Increases with each save of that tab.")
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["photo", "author"], name="unique_draft_photo_author")]


class Skip(models.Model):
    """Excludes a photo from one user's queue."""

    photo = models.ForeignKey(Photo, models.CASCADE, related_name="skips")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["photo", "user"], name="unique_skip_photo_user")]


class State(models.TextChoices):
    UNLABELLED = "unlabelled", "To label"
    SUBMITTED = "submitted", "To review"
    RETURNED = "returned"
    APPROVED = "approved"


def generate_random_key() -> float:
    return random.random()


class WorkItem(models.Model):
    """A photo's workflow state, denormalized so that the queue and the photo browser query one indexed table."""

    photo = models.OneToOneField(Photo, models.CASCADE, primary_key=True, related_name="item")
    project = models.ForeignKey(Project, models.CASCADE, related_name="items")
    state = models.CharField(max_length=10, choices=State, default=State.UNLABELLED)
    latest_annotation = models.ForeignKey(Annotation, models.RESTRICT, null=True, related_name="+")
    approved_annotation = models.ForeignKey(Annotation, models.RESTRICT, null=True, related_name="+")
    proposal = models.ForeignKey(Proposal, models.SET_NULL, null=True, related_name="+")
    prefill_signature = models.CharField(max_length=200, blank=True, help_text="The versions that last pre-filled it.")
    uncertainty = models.FloatField(null=True)
    critical_probability = models.FloatField(
        default=0, help_text="The predicted probability that the critical label is present."
    )
    quality_issue = models.CharField(max_length=10, blank=True, choices=[("blurred", "Blurred"), ("dark", "Dark")])
    scored_version_id = models.BigIntegerField(default=0, help_text="The version that computed the scores.")
    reason = models.TextField(blank=True, help_text="Explains its rank in the queue.")
    embedding = models.BinaryField(null=True, help_text="A float16 unit vector, for cosine similarity.")
    random_key = models.FloatField(default=generate_random_key)
    priority = models.FloatField(
        default=-1, help_text="Orders the labeling queue or, once submitted, the review queue."
    )
    max_severity = models.PositiveSmallIntegerField(
        null=True, help_text="Of the latest annotation, or else the proposal."
    )
    max_severity_fraction = models.FloatField(null=True, help_text="The fraction of the photo with that label.")
    area_fraction = models.FloatField(null=True, help_text="The fraction of the photo with any label.")
    assignee = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    lease_owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    lease_expires_at = models.DateTimeField(null=True)
    removed_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["project", "removed_at", "state", "-priority", "photo"], name="queue_order"),
            models.Index(fields=["project", "removed_at", "state", "random_key"], name="random_order"),
            models.Index(fields=["project", "removed_at", "state", "photo"], name="file_order"),
        ]
        constraints = [
            models.CheckConstraint(
                condition=~models.Q(state="approved")
                | models.Q(approved_annotation=models.F("latest_annotation"), approved_annotation__isnull=False),
                name="workitem_approved_annotation_is_latest",
            )
        ]


class CachedStatistic(models.Model):
    """A cached statistic of a large project."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="cached_statistics")
    name = models.CharField(max_length=20)
    value = models.JSONField()
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="unique_cachedstatistic_project_name")]
