"""Keeps a child process from outliving its parent, even after SIGKILL."""

import os
import sys
import threading
from collections.abc import Callable


def on_parent_exit(callback: Callable[[], object]) -> None:
    """Call `callback` in a daemon thread at EOF on stdin. The parent holds that pipe open and never writes to it."""

    def wait_for_eof() -> None:
        os.read(sys.stdin.fileno(), 1)
        callback()

    threading.Thread(target=wait_for_eof, daemon=True).start()
