"""Runs training in a child process, which may use another interpreter and whose crash doesn't stop the worker."""

import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO

from annotations.exceptions import GussetError
from ml_worker.training.messages import ProgressEvent

MAX_STARTS = 3
POLL_TIMEOUT_SECONDS = 2
MAX_STDERR_LENGTH = 3000
# The child runs at low priority, so its threads often share one core, where a long OpenMP spin is wasted.
CHILD_SPIN_COUNT = "1000"


def run_training_process(command: Sequence[str], on_progress: Callable[[ProgressEvent], None]) -> None:
    """Run `command`, and restart it if a signal kills it. If `on_progress` raises, the process group is killed."""
    for _ in range(MAX_STARTS):
        if not (signal_number := _run_once(command, on_progress)):
            return
        on_progress(ProgressEvent(0, f"The training process was killed (signal {signal_number})", should_log=True))
    raise GussetError(
        f"The training process was killed {MAX_STARTS} times, possibly for lack of memory. Set a smaller batch."
    )


def _run_once(command: Sequence[str], on_progress: Callable[[ProgressEvent], None]) -> int:
    """Return the number of the signal that killed the child, or 0 if it succeeded."""
    last_event = ProgressEvent(0, "Starting")
    with (
        tempfile.TemporaryFile("w+", errors="replace") as stderr_file,
        subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr_file,
            text=True,
            env=os.environ | {"GOMP_SPINCOUNT": CHILD_SPIN_COUNT},
            process_group=0,  # Includes its data loader workers, which inherit the stdout pipe.
        ) as child,
    ):
        try:
            for line in _iterate_lines(child):
                if line is None:
                    # Lets the caller notice a cancellation during a long step.
                    on_progress(ProgressEvent(last_event.fraction, last_event.message))
                elif event := ProgressEvent.from_line(line):
                    if event.is_error:
                        raise GussetError(event.message)
                    on_progress(last_event := event)
            return_code = child.wait()
        finally:
            _kill_process_group(child)
        if return_code > 0:
            stderr_file.seek(0)
            raise RuntimeError(f"The training process failed:\n{stderr_file.read()[-MAX_STDERR_LENGTH:]}")
        return -return_code


def _kill_process_group(child: subprocess.Popen[str]) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS raises the latter for a group of zombies.
        os.killpg(child.pid, signal.SIGKILL)


def _iterate_lines(child: subprocess.Popen[str]) -> Iterator[str | None]:
    """Yield each line of the child's stdout, and None after each POLL_TIMEOUT_SECONDS without one."""
    lines: SimpleQueue[str] = SimpleQueue()

    def read_lines(pipe: IO[str]) -> None:
        for line in pipe:
            lines.put(line)
        lines.put("")

    threading.Thread(target=read_lines, args=[child.stdout], daemon=True).start()
    while True:
        try:
            if not (line := lines.get(timeout=POLL_TIMEOUT_SECONDS)):
                return
            yield line
        except Empty:
            if child.poll() is not None:
                _kill_process_group(child)  # Orphaned loader workers would keep the pipe from reaching EOF.
            yield None
