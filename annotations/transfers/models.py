import uuid

from django.conf import settings
from django.db import models

from annotations.jobs.models import Job
from annotations.photos.models import Photo
from annotations.projects.models import Project


class Upload(models.Model):
    """Files awaiting import. They are kept for a day, so that an upload can resume and an import can be retried."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="uploads")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    key = models.UUIDField(default=uuid.uuid4, unique=True)
    size = models.BigIntegerField(default=0)
    updated_at = models.DateTimeField(auto_now=True)

    @property
    def stored_name(self) -> str:
        return f"uploads/{self.key}"


class UploadChunk(models.Model):
    """Part of an uploaded file, in a storage that cannot append. A later chunk overwrites an earlier one."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="chunks")
    key = models.UUIDField(default=uuid.uuid4)
    path = models.TextField()
    offset = models.BigIntegerField()
    size = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["upload", "path"], name="uploadchunk_path_index")]


class ImportedPhoto(models.Model):
    """What an import derived from a photo's directories, so that a wrong choice of levels can be corrected."""

    photo = models.OneToOneField(Photo, models.CASCADE, primary_key=True, related_name="+")
    job = models.ForeignKey(Job, models.CASCADE, related_name="imported_photos")
    directory = models.TextField(blank=True, help_text="Including the name of the imported directory itself.")
    asset_metadata = models.JSONField(help_text="The derived values. A photo's field that differs was set by a person.")
