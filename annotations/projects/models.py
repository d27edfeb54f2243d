from functools import cached_property

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from annotations.schemes import Scheme

MAX_PROJECT_NAME_LENGTH = 120
MAX_RETRAIN_APPROVAL_COUNT = 1_000_000


class Role(models.IntegerChoices):
    """Each role includes the permissions of the lower ones."""

    VIEWER = 1
    ANNOTATOR = 2
    ENGINEER = 3
    OWNER = 4


class QueueOrder(models.TextChoices):
    TEACHING = "teaching", "What teaches the model most"
    UNCERTAINTY = "uncertainty", "What the model is least sure of"
    RANDOM = "random", "At random"
    FILES = "files", "As the files were imported"


class Project(models.Model):
    name = models.CharField(
        max_length=MAX_PROJECT_NAME_LENGTH, unique=True, error_messages={"unique": "A project already has this name."}
    )
    scheme_data = models.JSONField()
    prefill_family = models.CharField(max_length=40)
    queue_order = models.CharField(max_length=12, choices=QueueOrder, default=QueueOrder.TEACHING)
    allow_self_approval = models.BooleanField(default=False)
    archived = models.BooleanField(
        default=False, help_text="Off the list of projects, and never retrained by schedule. Nothing is deleted."
    )
    retrain_after = models.PositiveIntegerField(
        null=True, blank=True, validators=[MinValueValidator(1), MaxValueValidator(MAX_RETRAIN_APPROVAL_COUNT)]
    )
    retrain_at = models.TimeField(null=True, blank=True)
    retrain_days = models.JSONField(default=list, blank=True, help_text="Monday is 0. Empty is every day.")
    retrain_families = models.JSONField(default=list)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @cached_property
    def scheme(self) -> Scheme:
        return Scheme.from_json(self.scheme_data)


class Membership(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.PositiveSmallIntegerField(choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="unique_membership_project_user")]


class Invitation(models.Model):
    """A single-use link that grants `role`. It is valid only while its creator is an owner."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="invitations")
    role = models.PositiveSmallIntegerField(choices=Role)
    token_digest = models.CharField(max_length=64, unique=True)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")
    expires_at = models.DateTimeField()

    @property
    def creator_name(self) -> str:
        return self.created_by.username if self.created_by else ""
