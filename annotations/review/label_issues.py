"""Approved annotations that are probably wrong. `ml_worker.jobs.audit` finds them."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import F, QuerySet

from annotations.accounts.models import User
from annotations.activity.models import Action
from annotations.activity.services import log_event
from annotations.exceptions import GussetError
from annotations.jobs.models import Job
from annotations.jobs.services import enqueue_job
from annotations.labelling.models import Annotation, State
from annotations.labelling.selectors import count_training_photos
from annotations.projects.models import Project
from annotations.review.models import LabelIssue

MIN_TRAINING_PHOTOS = 20
INSERT_BATCH_SIZE = 200


def get_audit_job_key(project: Project) -> str:
    return f"audit:{project.pk}"


def validate_training_set_size(training_photo_count: int) -> None:
    if training_photo_count < MIN_TRAINING_PHOTOS:
        raise GussetError(f"An audit needs {MIN_TRAINING_PHOTOS} approved training photos to learn from.")


def request_audit(project: Project, user: User) -> Job:
    validate_training_set_size(count_training_photos(project))
    return enqueue_job("audit", project, {}, get_audit_job_key(project), user)


def store_label_issues(label_issues: Sequence[LabelIssue]) -> None:
    """Create or update `label_issues`. Dismissed ones stay dismissed."""
    fields = ["score", "reason", "regions", "tag"]
    LabelIssue.objects.bulk_create(
        label_issues, INSERT_BATCH_SIZE, update_conflicts=True, update_fields=fields, unique_fields=["annotation"]
    )


def get_label_issues(project: Project) -> QuerySet[LabelIssue]:
    """Return the undismissed issues of currently approved annotations, highest score first."""
    open_issues = LabelIssue.objects.filter(
        annotation__photo__project=project,
        annotation__photo__item__state=State.APPROVED,
        annotation__photo__item__approved_annotation=F("annotation"),
        annotation__photo__item__removed_at=None,
        dismissed_by=None,
    )
    return open_issues.select_related("annotation__photo").order_by("-score", "pk")


@transaction.atomic
def dismiss_label_issue(annotation: Annotation, user: User) -> None:
    if LabelIssue.objects.filter(annotation=annotation, dismissed_by=None).update(dismissed_by=user):
        message = f"Dismissed the label audit's finding about {annotation.photo} (annotation {annotation.pk})."
        log_event(annotation.project, user, Action.LABEL_AUDIT, message)
