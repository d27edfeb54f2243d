"""Processes several photos concurrently, because decoding and polygonization are single-threaded."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import TypeVar

import torch

from ml_worker.device import get_device

CORE_COUNT = torch.get_num_threads()
MAX_CPU_WORKERS = 4
MAX_PENDING_RESULTS = 12
Item = TypeVar("Item")
Result = TypeVar("Result")


def get_worker_count() -> int:
    return 2 * CORE_COUNT if get_device().type == "cuda" else min(CORE_COUNT, MAX_CPU_WORKERS)


def get_threads_per_worker() -> int:
    return max(1, CORE_COUNT // get_worker_count())


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[tuple[Item, Result]]:
    """Yield each item with `function(item)`, in order and in bounded memory. `function` must not use the database."""
    pending: deque[tuple[Item, Future[Result]]] = deque()
    pool = ThreadPoolExecutor(get_worker_count())
    torch.set_num_threads(get_threads_per_worker())
    try:
        for item in items:
            pending.append((item, pool.submit(function, item)))
            # The other threads continue past a slow item, such as a photo that needs tiled inference.
            if len(unfinished := [future for _, future in pending if not future.done()]) > get_worker_count():
                wait(unfinished, return_when=FIRST_COMPLETED)
            while pending and (pending[0][1].done() or len(pending) > get_worker_count() + MAX_PENDING_RESULTS):
                yield pending[0][0], pending.popleft()[1].result()
        for item, future in pending:
            yield item, future.result()
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(CORE_COUNT)
