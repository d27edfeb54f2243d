"""Restarts the workers of `gusset serve` when they exit, and stops them with the server."""

import logging
import subprocess
import sys
import threading
from contextlib import suppress

import psutil

from annotations.jobs.services import release_worker_jobs
from annotations.jobs.workers import get_worker_name

POLL_INTERVAL_SECONDS = 2
KILL_TIMEOUT_SECONDS = 3

logger = logging.getLogger(__name__)


class Supervisor:
    def __init__(self, commands: list[list[str]]) -> None:
        self.commands = commands
        self.children: list[subprocess.Popen[bytes]] = []
        self.stop_event = threading.Event()
        self.monitor_thread = threading.Thread(target=self._restart_exited_children, daemon=True)

    def __enter__(self) -> None:
        self.children = [self._start_child(command) for command in self.commands]
        self.monitor_thread.start()

    def __exit__(self, *exception_info: object) -> None:
        self.stop_event.set()
        self.monitor_thread.join()
        processes = []
        for child in self.children:
            with suppress(psutil.NoSuchProcess):
                worker = psutil.Process(child.pid)
                processes += [worker, *worker.children(recursive=True)]
        # Jobs are idempotent, so they can be killed at any point.
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(processes, timeout=KILL_TIMEOUT_SECONDS)
        for child in self.children:
            release_worker_jobs(get_worker_name(child.pid))

    def _restart_exited_children(self) -> None:
        while not self.stop_event.wait(POLL_INTERVAL_SECONDS):
            for index, (child, command) in enumerate(zip(self.children, self.commands, strict=True)):
                if child.poll() is not None:
                    logger.warning("`%s` exited with code %s; restarting it", " ".join(command), child.returncode)
                    self.children[index] = self._start_child(command)

    def _start_child(self, command: list[str]) -> subprocess.Popen[bytes]:
        # A new process group keeps Ctrl+C from reaching the child. A new session would too, but Linux's autogroup
        # scheduling would then ignore the training process's niceness. The stdin pipe is for `on_parent_exit`.
        arguments = [sys.executable, "-P", "-m", "gusset", *command]
        return subprocess.Popen(arguments, stdin=subprocess.PIPE, process_group=0)
