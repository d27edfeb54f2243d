"""Worker liveness. Heartbeats are stored in the database, so they work with any broker."""

import logging
import os
import socket
import time
from collections.abc import Sequence
from datetime import timedelta

import psutil
from django.db import DatabaseError, connection
from django.utils import timezone

from annotations.jobs.models import Worker

HEARTBEAT_INTERVAL_SECONDS = 10
HEARTBEAT_TIMEOUT = timedelta(seconds=45)
SCHEDULER = "scheduler"
logger = logging.getLogger(__name__)


def get_worker_name(pid: int | None = None) -> str:
    """Return the name of this process, or of another one on this host."""
    return f"{socket.gethostname()} {pid or os.getpid()}"


def send_heartbeat(queues: Sequence[str]) -> None:
    Worker.objects.update_or_create(
        name=get_worker_name(), defaults={"queues": list(queues), "last_heartbeat_at": timezone.now()}
    )


def run_heartbeat_loop(queues: Sequence[str]) -> None:
    while True:
        try:
            send_heartbeat(queues)
        except DatabaseError as error:
            logger.warning("Failed to store the heartbeat: %s", error)
        connection.close()
        time.sleep(HEARTBEAT_INTERVAL_SECONDS)


def is_local_process_dead(name: str) -> bool:
    """Detect the exit of a process on this host without waiting for its heartbeat timeout."""
    host, pid = name.split(" ")[:2]
    return host == socket.gethostname() and not psutil.pid_exists(int(pid))


def get_active_workers() -> list[Worker]:
    workers = Worker.objects.filter(last_heartbeat_at__gt=timezone.now() - HEARTBEAT_TIMEOUT).order_by("name")
    return [worker for worker in workers if not is_local_process_dead(worker.name)]


def count_workers(queue: str) -> int:
    return sum(queue in worker.queues for worker in get_active_workers())
