from django.conf import settings
from django.db import models

from annotations.formats.records import SPLITS
from annotations.geometry.regions import Size
from annotations.jobs.models import Job
from annotations.projects.models import Project


class Photo(models.Model):
    """An imported image. Its file is stored under `sha256`, and never changes."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="photos")
    sha256 = models.CharField(max_length=64)
    perceptual_hash = models.BigIntegerField()
    name = models.TextField()
    source_directory = models.TextField(blank=True)
    source_file = models.TextField(
        blank=True, default="", help_text="The video or PDF that the photo was extracted from."
    )
    video_time_seconds = models.FloatField(null=True)
    page_number = models.PositiveIntegerField(null=True)
    caption = models.TextField(blank=True, default="")
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    split = models.CharField(max_length=5, choices=[(split, split) for split in SPLITS])
    taken_at = models.DateTimeField(null=True, help_text="The camera's clock, stored as if it were UTC.")
    latitude = models.FloatField(null=True)
    longitude = models.FloatField(null=True)
    structure = models.CharField(max_length=200, blank=True)
    inspection = models.DateField(null=True, blank=True)
    element = models.CharField(max_length=200, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "sha256"], name="unique_photo_project_sha256")]
        indexes = [models.Index(fields=["project", "structure", "inspection"])]

    def __str__(self) -> str:
        return self.name

    @property
    def size(self) -> Size:
        return self.width, self.height


class BulkOperation(models.Model):
    """One bulk action on a fixed list of photos, or the undo of one."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="bulk_operations")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    action = models.CharField(max_length=20)
    options = models.JSONField(default=dict)
    photo_ids = models.JSONField()
    undo_of = models.OneToOneField("self", models.CASCADE, null=True, related_name="undo")
    quantity_moves = models.JSONField(default=list, help_text="The quantities that followed the tagged photos.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    summary = models.TextField(blank=True, help_text="Empty until every photo has a result.")
    created_at = models.DateTimeField(auto_now_add=True)

    @property
    def changed_results(self) -> models.QuerySet[BulkResult]:
        return self.results.filter(skip_reason="")

    @property
    def is_running(self) -> bool:
        return self.job is not None and self.job.is_active

    @property
    def can_undo(self) -> bool:
        return not (self.undo_of_id or self.is_running or hasattr(self, "undo")) and self.changed_results.exists()


class BulkResult(models.Model):
    """The outcome for one photo. It is committed with the change, so an interrupted operation can resume."""

    operation = models.ForeignKey(BulkOperation, models.CASCADE, related_name="results")
    photo = models.ForeignKey(Photo, models.CASCADE, related_name="+")
    skip_reason = models.TextField(blank=True, help_text="Empty if the photo was changed.")
    undo_data = models.JSONField(null=True)
