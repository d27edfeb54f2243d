"""Schedules retraining: after a number of new approvals, or at a time of day if anything was approved."""

import calendar
from datetime import date, datetime, timedelta

from django.db import transaction
from django.db.models import Q
from django.template.defaultfilters import pluralize
from django.utils import timezone

from annotations.jobs.models import Job
from annotations.labelling.models import Annotation, Origin, State
from annotations.labelling.selectors import get_work_items
from annotations.learning.versions import request_prefill
from annotations.projects.models import Project
from annotations.projects.services import lock_project
from annotations.review.models import Review, ReviewDecision
from annotations.workflows.training import get_training_job_key, request_training

RERANK_ANNOTATION_COUNT = 100
DAYS_PER_WEEK = 7


def _get_last_request_time(project: Project, job_key: str) -> datetime:
    """Failed and canceled jobs count too, so that they aren't restarted in a loop."""
    last_times = project.jobs.filter(deduplication_key=job_key).values_list("started_at", "created_at").first()
    return (last_times[0] or last_times[1]) if last_times else project.created_at


def _count_approvals_since_training(project: Project, family: str, until: datetime) -> int:
    since = _get_last_request_time(project, get_training_job_key(project, family))
    approvals = Review.objects.filter(created_at__range=(since, until), decision=ReviewDecision.APPROVED)
    items = get_work_items(project).filter(photo__split="train")
    return items.filter(approved_annotation__in=approvals.values("annotation")).count()


def count_new_approvals(project: Project) -> int:
    """Return the approved training photos that count toward `Project.retrain_after`."""
    families = project.retrain_families if project.retrain_after else ()
    return max((_count_approvals_since_training(project, family, timezone.now()) for family in families), default=0)


def _is_retraining_day(project: Project, day: date) -> bool:
    return not project.retrain_days or day.weekday() in project.retrain_days


def _get_last_scheduled_time(project: Project, now: datetime) -> datetime | None:
    if project.retrain_at is None:
        return None
    days = (timezone.localdate(now) - timedelta(days=offset) for offset in range(DAYS_PER_WEEK + 1))
    times = (datetime.combine(day, project.retrain_at, timezone.get_current_timezone()) for day in days)
    return next(time for time in times if time <= now and _is_retraining_day(project, time.date()))


def is_training_due(project: Project, family: str, now: datetime) -> bool:
    if not _is_retraining_day(project, timezone.localdate(now)):
        return False
    blocking_jobs = Q(deduplication_key=get_training_job_key(project, family)) | Q(kind="import")
    if project.jobs.filter(blocking_jobs, state__in=Job.ACTIVE).exists():
        return False
    if project.retrain_after and _count_approvals_since_training(project, family, now) >= project.retrain_after:
        return True
    scheduled_time = _get_last_scheduled_time(project, now)
    return scheduled_time is not None and _count_approvals_since_training(project, family, scheduled_time) > 0


def start_due_trainings() -> None:
    has_schedule = Q(retrain_after__isnull=False) | Q(retrain_at__isnull=False)
    for project in Project.objects.filter(has_schedule, archived=False):
        for family in project.retrain_families:
            if is_training_due(project, family, timezone.now()):
                with transaction.atomic():  # Checked again under the lock, in case a second scheduler is running.
                    if is_training_due(lock_project(project.pk), family, timezone.now()):
                        request_training(project, family, {}, None)


def start_due_rankings() -> None:
    """Rank the queue again where enough new annotations have changed what the labeled photos cover."""
    for project in Project.objects.all():
        since = _get_last_request_time(project, f"prefill:{project.pk}")
        annotations = Annotation.objects.filter(created_at__gt=since, origin=Origin.EDITOR, photo__project=project)
        unlabeled_items = get_work_items(project).filter(state=State.UNLABELLED)
        if annotations[RERANK_ANNOTATION_COUNT - 1 :].exists() and unlabeled_items.exists():
            request_prefill(project)


def describe_next_training(project: Project, new_approval_count: int) -> str:
    """Return the schedule as a sentence, given the result of `count_new_approvals`."""
    if project.archived:
        return "Archived, so it retrains only when an engineer asks."
    triggers = []
    if project.retrain_after:
        remaining = project.retrain_after - new_approval_count
        if remaining > 0:
            triggers.append(f"after {remaining:,} more approved training photo{pluralize(remaining)}")
        else:
            triggers.append("next, since enough photos are newly approved")
    if project.retrain_at is not None:
        triggers.append(f"at {project.retrain_at:%H:%M} ({timezone.get_current_timezone_name()}) if there is new work")
    if not (triggers and project.retrain_families):
        return "Retrains only when an engineer asks."
    days = ", ".join(calendar.day_abbr[day] for day in sorted(project.retrain_days))
    return f"Retrains {', or '.join(triggers)}{days and f', only on {days}'}."
