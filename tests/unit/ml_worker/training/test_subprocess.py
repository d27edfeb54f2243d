"""A training process whose workers hold its stdout open, as data loader workers do."""

import sys

import psutil
import pytest

from annotations.exceptions import GussetError
from ml_worker.training import subprocess
from tests.support.server import wait_until

pytestmark = pytest.mark.timeout(60)
SCRIPT = """
import json, os, time
if not (worker_pid := os.fork()):
    time.sleep(600)
print("@gusset", json.dumps({"fraction": 0.5, "message": str(worker_pid)}), flush=True)
"""


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_cancellation_kills_workers():
    def cancel_run(event):
        if event.fraction:
            raise InterruptedError(event.message)

    with pytest.raises(InterruptedError) as raised:
        subprocess.run_training_process([sys.executable, "-c", SCRIPT + "time.sleep(600)"], cancel_run)
    wait_until(lambda: not is_running(int(str(raised.value))), 10)


def test_killed_process_is_restarted(monkeypatch):
    monkeypatch.setattr(subprocess, "POLL_TIMEOUT_SECONDS", 0.1)
    events = []
    with pytest.raises(GussetError, match="killed 3 times"):
        subprocess.run_training_process([sys.executable, "-c", SCRIPT + "os.kill(os.getpid(), 9)"], events.append)
    assert len({event.message for event in events if event.fraction}) == 3
