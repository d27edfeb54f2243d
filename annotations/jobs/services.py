"""Enqueues, cancels and recovers jobs. A broker may lose or repeat messages, so the row is authoritative."""

import logging
import uuid
from datetime import timedelta
from typing import Any

from celery import current_app
from django.db import IntegrityError, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from annotations.accounts.models import User
from annotations.exceptions import ConflictError
from annotations.jobs.kinds import JOB_KINDS
from annotations.jobs.models import Job, JobState
from annotations.jobs.workers import is_local_process_dead
from annotations.projects.models import Project

TASK_NAME = "gusset.run_job"
HEARTBEAT_TIMEOUT = timedelta(seconds=90)
RESEND_INTERVAL = timedelta(seconds=30)
RESEND_BACKOFF = 0.1  # The resend interval grows to this fraction of the time spent in the queue.
MAX_ATTEMPTS = 3

logger = logging.getLogger(__name__)


def enqueue_job(
    kind: str, project: Project, payload: dict[str, Any], key: str | None = None, user: User | None = None
) -> Job:
    """Create a job, and send it on commit. If a job with the deduplication `key` is queued, return that one."""
    job, created = Job.objects.get_or_create(
        deduplication_key=key or uuid.uuid4().hex,
        state=JobState.QUEUED,
        defaults={"kind": kind, "project": project, "payload": payload, "created_by": user},
    )
    if created:
        transaction.on_commit(lambda: send_job(job))
    return job


def send_job(job: Job) -> None:
    Job.objects.filter(pk=job.pk).update(sent_at=timezone.now())
    try:
        current_app.send_task(TASK_NAME, [job.pk], queue=JOB_KINDS[job.kind].queue)
    except Exception as error:  # After any broker failure, `recover_jobs` resends the job.
        logger.warning("Failed to send job %s to the broker: %s", job.pk, error)


def cancel_job(job: Job) -> None:
    """A running job stops at its next progress report."""
    active = Job.objects.filter(pk=job.pk, state__in=Job.ACTIVE)
    if not active.update(state=JobState.CANCELLED, finished_at=timezone.now()):
        raise ConflictError("This job has already ended.")


def retry_job(job: Job, user: User) -> Job:
    if not job.can_retry:
        raise ConflictError("Only a worker's failed or canceled job can be tried again.")
    return enqueue_job(job.kind, job.project, job.payload, job.deduplication_key, user)


def filter_claimed(job: Job) -> QuerySet[Job]:
    """Return the job's row, provided that it is still running under the same claim."""
    return Job.objects.filter(pk=job.pk, state=JobState.RUNNING, claim_token=job.claim_token)


def requeue_job(job: Job, fallback_state: JobState, send: bool = True, **changes: Any) -> None:
    """Return a running job to the queue. If a duplicate is already queued, end it in `fallback_state` instead."""
    try:
        with transaction.atomic():
            if filter_claimed(job).update(state=JobState.QUEUED, sent_at=timezone.now(), **changes) and send:
                transaction.on_commit(lambda: send_job(job))
    except IntegrityError:
        filter_claimed(job).update(state=fallback_state, finished_at=timezone.now(), message="A later job took over.")


def release_worker_jobs(worker_name: str) -> None:
    """Requeue the jobs of a worker that was stopped on purpose, without counting the interrupted attempt."""
    for job in Job.objects.filter(state=JobState.RUNNING, inline=False, claim_token__startswith=f"{worker_name} "):
        requeue_job(job, JobState.CANCELLED, attempts=job.attempts - 1, message="Its worker was stopped.")


def requeue_stale_jobs() -> None:
    """Requeue or fail each running job whose process has died."""
    for job in filter(_is_runner_dead, Job.objects.filter(state=JobState.RUNNING)):
        if job.inline:
            error = "The command was stopped."
        elif job.attempts >= MAX_ATTEMPTS:
            error = f"Its worker died {job.attempts} times, possibly for lack of memory."
        else:
            requeue_job(job, JobState.CANCELLED, message="Its worker stopped. Starting again.")
            continue
        filter_claimed(job).update(state=JobState.FAILED, error=error, finished_at=timezone.now())


def _is_runner_dead(job: Job) -> bool:
    if is_local_process_dead(job.claim_token):
        return True
    return job.heartbeat is None or job.heartbeat < timezone.now() - HEARTBEAT_TIMEOUT


def recover_jobs() -> None:
    """Requeue stale jobs, and resend queued ones in case the broker lost their messages."""
    requeue_stale_jobs()
    now = timezone.now()
    overdue_jobs = Job.objects.filter(Q(sent_at=None) | Q(sent_at__lt=now - RESEND_INTERVAL), state=JobState.QUEUED)
    for job in overdue_jobs.order_by("id"):
        if job.sent_at is None or now - job.sent_at > RESEND_BACKOFF * (now - (job.heartbeat or job.created_at)):
            send_job(job)
