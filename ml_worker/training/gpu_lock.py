"""Allows one training run per GPU, however many workers share the machine."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from ml_worker.device import get_gpu_status, select_gpu
from ml_worker.types import ProgressCallback

POLL_INTERVAL_SECONDS = 1


@contextmanager
def acquire_gpu_lock(gpu_ids: Sequence[str], report_progress: ProgressCallback) -> Iterator[int]:
    """Lock the first free GPU, and yield its index in `gpu_ids`. The OS releases the lock if the process dies."""
    paths = [Path(tempfile.gettempdir(), f"gusset-gpu-{gpu_id}.lock") for gpu_id in gpu_ids]
    locks = [FileLock(path, timeout=0, mode=0o666) for path in paths]
    if (index := _acquire_first_free(locks)) is None:
        report_progress(0, "Waiting for a free GPU")
    while index is None:
        time.sleep(POLL_INTERVAL_SECONDS)
        index = _acquire_first_free(locks)
    try:
        yield index
    finally:
        locks[index].release()


def _acquire_first_free(locks: Sequence[FileLock]) -> int | None:
    for index, lock in enumerate(locks):
        with suppress(Timeout):
            lock.acquire()
            return index
    return None


@contextmanager
def acquire_device(report_progress: ProgressCallback) -> Iterator[None]:
    """Select and lock a usable GPU, or else use the CPU. Report which, and why any GPU was skipped."""
    status = get_gpu_status()
    for problem in status.problems:
        report_progress(0, f"A GPU can't be used. {problem}")
    if not status.usable_indices:
        report_progress(0, "Training on CPU")
        yield
        return
    gpus = [torch.cuda.get_device_properties(index) for index in status.usable_indices]
    with acquire_gpu_lock([str(gpu.uuid) for gpu in gpus], report_progress) as position:
        select_gpu(status.usable_indices[position])
        report_progress(0, f"Training on CUDA ({gpus[position].name})")
        yield
