from django.conf import settings
from django.db import models

from annotations.projects.models import Project


class Action(models.TextChoices):
    REVIEW = "review", "Approvals and returns"
    LABEL_AUDIT = "label-audit", "Label audit"
    PUBLISHING = "publishing"
    EXPORT = "export", "Exports"
    BULK_EDIT = "bulk-edit", "Tags and assignments"
    DELETION = "deletion", "Deletions"
    MEMBERSHIP = "membership"
    SETTINGS = "settings", "Settings and schedule"
    ARCHIVING = "archiving"


class Event(models.Model):
    """An entry of the activity log, which is append-only."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="events")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    action = models.CharField(max_length=12, choices=Action)
    text = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    @property
    def actor_name(self) -> str:
        return self.user.username if self.user else "Gusset, or a command"
