from django.conf import settings
from django.db import models

from annotations.jobs.kinds import JOB_KINDS
from annotations.projects.models import Project

RATE_WINDOW_POINTS = 10


class JobState(models.TextChoices):
    QUEUED = "queued", "Waiting"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled", "Canceled"


class Job(models.Model):
    """The authoritative record of a background task. The Celery message carries only its id."""

    ACTIVE = (JobState.QUEUED, JobState.RUNNING)

    project = models.ForeignKey(Project, models.CASCADE, related_name="jobs")
    kind = models.CharField(max_length=20)
    deduplication_key = models.CharField(
        max_length=100, help_text="At most one job per key is queued, and one running."
    )
    payload = models.JSONField(default=dict)
    state = models.CharField(max_length=10, choices=JobState, default=JobState.QUEUED, db_index=True)
    inline = models.BooleanField(default=False, help_text="Run by a command in its own process.")
    claim_token = models.CharField(max_length=300, blank=True, help_text="Host, process id and a random token.")
    attempts = models.PositiveIntegerField(default=0)
    heartbeat = models.DateTimeField(null=True)
    sent_at = models.DateTimeField(null=True)
    progress = models.FloatField(default=0)
    message = models.TextField(blank=True)
    log = models.TextField(blank=True)
    curve = models.JSONField(default=list)
    result = models.JSONField(default=dict)
    error = models.TextField(blank=True)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["deduplication_key", "-id"], name="job_deduplication_key_index")]
        constraints = [
            models.UniqueConstraint(
                fields=["deduplication_key", "state"],
                condition=models.Q(state__in=["queued", "running"]),
                name="unique_job_active_deduplication_key",
            )
        ]

    @property
    def title(self) -> str:
        detail = "preview" if self.payload.get("preview") else self.payload.get("family") or self.payload.get("format")
        return f"{JOB_KINDS[self.kind].title} ({detail})" if detail else JOB_KINDS[self.kind].title

    @property
    def is_active(self) -> bool:
        return self.state in self.ACTIVE

    @property
    def can_retry(self) -> bool:
        return self.state in (JobState.FAILED, JobState.CANCELLED) and not self.inline

    @property
    def seconds_left(self) -> float | None:
        """The estimated remaining time of a training run, from its recent progress rate."""
        points = [point for point in self.curve[-RATE_WINDOW_POINTS:] if "at" in point]
        if self.state != JobState.RUNNING or len(points) < 2 or points[-1]["done"] <= points[0]["done"]:
            return None
        return (1 - self.progress) * (points[-1]["at"] - points[0]["at"]) / (points[-1]["done"] - points[0]["done"])

    @property
    def duration_seconds(self) -> float | None:
        return (self.finished_at - self.started_at).total_seconds() if self.finished_at and self.started_at else None


class Worker(models.Model):
    """The last heartbeat of a worker or a scheduler."""

    name = models.CharField(max_length=300, unique=True, help_text="Host and process.")
    queues = models.JSONField()
    last_heartbeat_at = models.DateTimeField()
