"""Runs one job: claims its row, sends heartbeats, and records the outcome."""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.db import IntegrityError, connection, transaction
from django.db.models import F, QuerySet, Value
from django.db.models.functions import Coalesce, Concat
from django.utils import timezone
from django.utils.module_loading import import_string

from annotations.core.logging import log_context
from annotations.core.outages import DATABASE_ERRORS, is_storage_outage
from annotations.exceptions import ConflictError, GussetError
from annotations.jobs import services
from annotations.jobs.kinds import JOB_KINDS
from annotations.jobs.models import Job, JobState
from annotations.jobs.workers import get_worker_name
from annotations.projects.models import Project

HEARTBEAT_INTERVAL_SECONDS = 5
MIN_REPORT_INTERVAL_SECONDS = 0.4
DATABASE_RETRY_SECONDS = 60

logger = logging.getLogger(__name__)

ProgressListener = Callable[[float, str], None]


class JobCancelledError(GussetError):
    """The job was cancelled, or another worker has claimed it."""


class RequeueJob(Exception):
    """Raised by a long job to yield its worker to the other jobs in its queue."""


class JobContext:
    """A running job's access to its own row."""

    def __init__(self, job: Job, listener: ProgressListener | None = None) -> None:
        self.job = job
        self.listener = listener
        self._reported_at = 0.0
        self._curve: list[dict[str, float]] = job.curve

    @property
    def claimed_queryset(self) -> QuerySet[Job]:
        return services.filter_claimed(self.job)

    def report_progress(self, fraction: float, message: str, **metrics: float) -> None:
        """Record progress from 0 to 1. `metrics` add a point to `Job.curve`. Raises JobCancelledError."""
        if self.listener:
            self.listener(fraction, message)
        if metrics:
            earlier_points = [point for point in self._curve if point["done"] < fraction]  # A resumed run repeats some.
            self._curve = [*earlier_points, {"done": fraction, "at": round(time.time(), 1), **metrics}]
        if metrics or time.monotonic() - self._reported_at > MIN_REPORT_INTERVAL_SECONDS:
            self._reported_at = time.monotonic()
            with _suppress_database_errors():
                self.update(progress=fraction, message=message, curve=self._curve)

    def create_stage_reporter(self, start: float, end: float) -> Callable[..., None]:
        """Return a `report_progress` that maps 0 to `start` and 1 to `end`."""

        def report_stage_progress(fraction: float, message: str, **metrics: float) -> None:
            self.report_progress(start + fraction * (end - start), message, **metrics)

        return report_stage_progress

    def log(self, line: str) -> None:
        logger.info("%s", line)
        with _suppress_database_errors():
            self.update(log=Concat(F("log"), Value(f"{timezone.localtime():%H:%M:%S} {line}\n")))

    def update(self, **changes: Any) -> None:
        """Update the row, or raise JobCancelledError. Inside a transaction, the claim then holds until the commit."""
        if not self.claimed_queryset.update(heartbeat=timezone.now(), **changes):
            raise JobCancelledError("The job was canceled.")

    def finish_job(self, state: JobState, **changes: Any) -> None:
        _retry_on_database_error(
            lambda: self.claimed_queryset.update(state=state, finished_at=timezone.now(), **changes)
        )


@contextmanager
def _suppress_database_errors() -> Iterator[None]:
    """A failed progress report must not abort hours of training."""
    try:
        yield
    except DATABASE_ERRORS:
        if connection.in_atomic_block:
            raise
        connection.close()


def _retry_on_database_error(write: Callable[[], object]) -> None:
    """If every attempt fails, `requeue_stale_jobs` later finds the job by its missing heartbeat."""
    for _ in range(DATABASE_RETRY_SECONDS):
        with _suppress_database_errors():
            write()
            return
        time.sleep(1)


def run_queued_job(job_id: int) -> None:
    """Run a job in a worker. It does nothing if the job is not queued."""
    claim = _create_claim()
    # IntegrityError: a job with the same deduplication key is running. Its worker resends this job when it finishes.
    with suppress(IntegrityError), transaction.atomic():
        Job.objects.filter(pk=job_id, state=JobState.QUEUED).update(
            attempts=F("attempts") + 1, started_at=Coalesce("started_at", timezone.now()), **claim
        )
    if job := Job.objects.filter(pk=job_id, claim_token=claim["claim_token"]).first():
        with suppress(GussetError):
            _run_claimed_job(JobContext(job))
        duplicates = Job.objects.filter(deduplication_key=job.deduplication_key, state=JobState.QUEUED)
        for duplicate_job in duplicates.exclude(pk=job.pk):
            services.send_job(duplicate_job)


def run_job_inline(
    kind: str, project: Project, payload: dict[str, Any], key: str | None, listener: ProgressListener
) -> Job:
    """Create and run a job in this process, for a command. A failure raises GussetError."""
    services.requeue_stale_jobs()
    job = Job(
        kind=kind,
        project=project,
        payload=payload,
        deduplication_key=key or uuid.uuid4().hex,
        inline=True,
        attempts=1,
        **_create_claim(),
    )
    job.started_at = job.heartbeat
    try:
        with transaction.atomic():
            job.save()
    except IntegrityError:
        title = JOB_KINDS[kind].title
        raise ConflictError(f"{title} is already running for this project. Wait for it, or cancel it.") from None
    _run_claimed_job(JobContext(job, listener))
    job.refresh_from_db()
    return job


def _create_claim() -> dict[str, Any]:
    claim_token = f"{get_worker_name()} {uuid.uuid4().hex[:8]}"
    return {"state": JobState.RUNNING, "claim_token": claim_token, "heartbeat": timezone.now()}


def _run_claimed_job(context: JobContext) -> None:
    job = context.job
    finished = threading.Event()
    threading.Thread(target=_send_heartbeats, args=[context, finished], daemon=True).start()
    with log_context(f"job {job.pk}"):
        try:
            result = import_string(JOB_KINDS[job.kind].runner_path)(context).run()
            context.finish_job(JobState.DONE, progress=1, result=result, message=result.get("summary", ""))
        except RequeueJob:
            services.requeue_job(job, JobState.DONE, attempts=0)
        except KeyboardInterrupt:
            context.finish_job(JobState.CANCELLED)
            raise
        except GussetError as error:
            context.finish_job(JobState.FAILED, error=str(error), result=error.get_details())
            raise
        except Exception as error:
            logger.exception("%s failed", job.title)
            if job.inline or not _requeue_after_outage(job, error):
                cause = error.strerror if isinstance(error, OSError) and error.strerror else error
                message = f"{job.title} failed: {cause}"
                context.finish_job(JobState.FAILED, error=message)
                raise GussetError(message) from error
        finally:
            finished.set()


def _requeue_after_outage(job: Job, error: Exception) -> bool:
    """Return whether `error` is transient, and the job has been requeued."""
    if is_storage_outage(error):
        # An outage may be long, so it uses no attempt, and the scheduler resends the job after a delay.
        message = "The file storage is not answering. Waiting to try again."
        services.requeue_job(job, JobState.CANCELLED, send=False, attempts=job.attempts - 1, message=message)
        return True
    if isinstance(error, DATABASE_ERRORS) and job.attempts < services.MAX_ATTEMPTS:
        connection.close()
        message = "The database failed. Starting again."
        _retry_on_database_error(lambda: services.requeue_job(job, JobState.CANCELLED, message=message))
        return True
    return False


def _send_heartbeats(context: JobContext, finished: threading.Event) -> None:
    while not finished.wait(HEARTBEAT_INTERVAL_SECONDS):
        with suppress(*DATABASE_ERRORS):
            context.claimed_queryset.update(heartbeat=timezone.now())
        connection.close()
