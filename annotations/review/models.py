from typing import TypedDict

from django.conf import settings
from django.db import models

from annotations.labelling.models import Annotation


class PinnedComment(TypedDict):
    """An element of `Review.comments`. The position is in photo pixels."""

    x: float
    y: float
    text: str


class ReviewDecision(models.TextChoices):
    APPROVED = "approved"
    RETURNED = "returned"


class Review(models.Model):
    """An engineer's decision about one annotation. Immutable."""

    annotation = models.OneToOneField(Annotation, models.CASCADE, related_name="review")
    reviewer = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    decision = models.CharField(max_length=10, choices=ReviewDecision)
    note = models.TextField(blank=True)
    comments = models.JSONField(default=list, help_text="Pinned comments: x, y and text.")
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    @property
    def reviewer_name(self) -> str:
        return str(self.reviewer) if self.reviewer else "Command line"


class LabelIssue(models.Model):
    """The last label audit's score and out-of-fold prediction for an approved annotation."""

    annotation = models.OneToOneField(Annotation, models.CASCADE, primary_key=True, related_name="label_issue")
    score = models.FloatField(
        db_index=True, help_text="From 0 to 1: how confidently the out-of-fold prediction disagrees."
    )
    reason = models.TextField()
    regions = models.JSONField(default=list)
    tag = models.PositiveSmallIntegerField(null=True)
    dismissed_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
