"""Runs periodic tasks. It needs only the database, so it recovers jobs while the broker or the workers are down."""

import logging
import time
from collections.abc import Callable

from django.db import close_old_connections

from annotations.core.logging import log_context
from annotations.jobs.services import recover_jobs
from annotations.jobs.workers import HEARTBEAT_INTERVAL_SECONDS, SCHEDULER, send_heartbeat
from annotations.labelling.selectors import get_items_to_prefill, get_items_to_score
from annotations.learning.versions import request_prefill
from annotations.maintenance.retention import prune_expired_data
from annotations.projects.models import Project
from annotations.transfers.uploads import discard_old_uploads
from annotations.workflows.retraining import start_due_rankings, start_due_trainings
from annotations.workflows.statistics_cache import refresh_statistics_cache

TICK_SECONDS = 3
MAX_RETRY_DELAY_SECONDS = 60
DAY_SECONDS = 24 * 3600
logger = logging.getLogger(__name__)


def send_scheduler_heartbeat() -> None:
    send_heartbeat([SCHEDULER])


def resume_prefills() -> None:
    """This also runs at each start, which is when a missing backbone has usually been supplied."""
    for project in Project.objects.all():
        if get_items_to_prefill(project).exists() or get_items_to_score(project).exists():
            request_prefill(project)


TASK_INTERVALS: dict[Callable[[], object], float] = {
    send_scheduler_heartbeat: HEARTBEAT_INTERVAL_SECONDS,
    resume_prefills: DAY_SECONDS,
    recover_jobs: 0,
    start_due_trainings: 0,
    refresh_statistics_cache: 0,
    start_due_rankings: 60,
    discard_old_uploads: 60,
    prune_expired_data: DAY_SECONDS,
}


def run_scheduler() -> None:
    due_times = dict.fromkeys(TASK_INTERVALS, 0.0)
    while True:
        for task, interval_seconds in TASK_INTERVALS.items():
            if time.monotonic() >= due_times[task]:
                with log_context(f"scheduler {task.__name__}"):
                    try:
                        close_old_connections()
                        task()
                        due_times[task] = time.monotonic() + interval_seconds
                    except Exception:  # The database may be back by the next tick.
                        logger.exception("The scheduled task failed")
                        due_times[task] = time.monotonic() + min(interval_seconds, MAX_RETRY_DELAY_SECONDS)
        time.sleep(TICK_SECONDS)
