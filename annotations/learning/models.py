from pathlib import Path
from typing import Any

from django.conf import settings as django_settings
from django.db import models

from annotations.jobs.models import Job
from annotations.learning.registry import get_model_specs
from annotations.model_specs import METRIC_TITLES, ModelCapabilities, ModelSpec
from annotations.projects.models import Project


class Snapshot(models.Model):
    """An immutable list of the approved annotations, by split, that a training run or an export used."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="snapshots")
    sha256 = models.CharField(max_length=64)
    splits = models.JSONField(help_text="For each split, the ids of its annotations.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "sha256"], name="unique_snapshot_project_sha256")]

    @property
    def counts(self) -> dict[str, int]:
        return {split: len(ids) for split, ids in self.splits.items()}


class Stage(models.TextChoices):
    CANDIDATE = "candidate"
    PUBLISHED = "published"
    RETIRED = "retired"


class ModelVersion(models.Model):
    """A trained model. Only `stage`, `pinned` and `pruned` change. The row is inserted after its weights are stored."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="versions")
    family = models.CharField(max_length=40)
    number = models.PositiveIntegerField(help_text="Sequential within a family. The pretrained model is 0.")
    stage = models.CharField(max_length=10, choices=Stage, default=Stage.CANDIDATE)
    settings = models.JSONField()
    code_version = models.CharField(max_length=40)
    snapshot = models.ForeignKey(Snapshot, models.RESTRICT, null=True, related_name="+")
    training_photo_count = models.PositiveIntegerField(default=0, help_text="The snapshot's training photos.")
    parent = models.ForeignKey("self", models.RESTRICT, null=True, related_name="+", help_text="Its starting weights.")
    initial_weights_name = models.TextField(blank=True, help_text="A description of the initial weights.")
    pinned = models.BooleanField(default=False, help_text="Published, and no retraining replaces it.")
    pruned = models.BooleanField(default=False, help_text="Its weights are deleted. Its record stays.")
    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="version")
    weights_sha256 = models.CharField(max_length=64, help_text="The SHA-256 of its weights archive.")
    metrics = models.JSONField(default=dict, help_text="On val.")
    test_metrics = models.JSONField(default=dict, help_text="On test. Never used for a decision.")
    reason = models.TextField(blank=True, help_text="Why it was or wasn't published when it was trained.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(fields=["project", "family", "number"], name="unique_modelversion_family_number"),
            models.UniqueConstraint(
                fields=["project", "family"],
                condition=models.Q(stage="published"),
                name="unique_modelversion_published_family",
            ),
        ]

    @property
    def model_spec(self) -> ModelSpec:
        return get_model_specs()[self.family]

    @property
    def public_settings(self) -> dict[str, Any]:
        """The settings, without the directory of a weights file on the server."""
        weights_path = Path(self.settings.get("weights", ""))
        return self.settings | ({"weights": weights_path.name} if weights_path.is_absolute() else {})

    @property
    def is_pretrained(self) -> bool:
        return self.number == 0

    @property
    def name(self) -> str:
        return f"{self.model_spec.title} {'starter' if self.is_pretrained else f'v{self.number}'}"

    @property
    def capabilities(self) -> ModelCapabilities:
        return self.model_spec.get_capabilities(self.settings)

    @property
    def primary_metric(self) -> dict[str, Any]:
        metric = self.model_spec.get_primary_metric(self.settings, self.project.scheme)
        interval = self.metrics.get("intervals", {}).get(metric)
        return {"key": metric, "title": METRIC_TITLES[metric], "value": self.metrics.get(metric), "interval": interval}


class Publication(models.Model):
    """A log entry for publishing or pinning. `published_by` is null for a training job or a command."""

    version = models.ForeignKey(ModelVersion, models.CASCADE, related_name="publications")
    published_by = models.ForeignKey(django_settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    reason = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)
