"""Atomic creation of files and directories: a reader, or a restart after a crash, never sees partial content."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL_SUFFIX = ".partial"


@contextmanager
def create_atomically(target_path: Path, sync: bool = False) -> Iterator[Path]:
    """Yield an unused hidden path beside `target_path`, and rename it to `target_path` if the block succeeds.

    Args:
        target_path: A file is replaced. A directory must be absent or empty.
        sync: Flush a file to the disk before the rename, so that it also survives a power failure.
    """
    partial_path = target_path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        yield partial_path
        if sync:
            with partial_path.open("r+b") as file:
                os.fsync(file.fileno())
        partial_path.replace(target_path)
    finally:
        if partial_path.is_dir():
            shutil.rmtree(partial_path)
        else:
            partial_path.unlink(missing_ok=True)
