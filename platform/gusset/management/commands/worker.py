import os
import threading
import warnings
from argparse import SUPPRESS, ArgumentParser
from typing import Any

from celery.exceptions import SecurityWarning
from celery.signals import worker_shutting_down

from annotations.jobs.kinds import QUEUE_NAMES
from annotations.jobs.services import release_worker_jobs
from annotations.jobs.workers import get_worker_name, run_heartbeat_loop
from annotations.parent_watchdog import on_parent_exit
from gusset.celery import app
from gusset.management.base import GussetCommand


class Command(GussetCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--queue", action="append", choices=QUEUE_NAMES, help="repeat for several (default: all)")
        parser.add_argument("--supervised", action="store_true", help=SUPPRESS)

    def run(self, **options: Any) -> None:
        if options["supervised"]:
            on_parent_exit(lambda: os._exit(0))
            warnings.simplefilter("ignore", SecurityWarning)  # As root, it would scroll the setup link out of view.
        queues = options["queue"] or QUEUE_NAMES
        threading.Thread(target=run_heartbeat_loop, args=[queues], daemon=True).start()
        worker_shutting_down.connect(_start_shutdown)
        os.environ["CELERY_SKIP_CHECKS"] = "1"
        # The solo pool doesn't fork, so models stay loaded and CUDA stays usable.
        app.Worker(
            queues=queues,
            pool_cls="solo",
            quiet=True,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()


def _start_shutdown(**kwargs: Any) -> None:
    """Celery would wait for the current job, which may take hours, until a SIGKILL that counts as a crash."""
    # The signal interrupts the main thread, possibly inside a transaction, so the update needs another connection.
    threading.Thread(target=_exit_worker).start()


def _exit_worker() -> None:
    try:
        release_worker_jobs(get_worker_name())
    finally:
        os._exit(0)
