"""The embedded broker: kombu's filesystem transport, with atomic writes."""

import time
import uuid
from pathlib import Path
from typing import Any

from kombu.transport import filesystem, virtual
from kombu.utils.json import dumps

from annotations.atomic import create_atomically


class Channel(filesystem.Channel):
    # Only fanout needs kombu's routing table files, which a crash can leave empty.
    supports_fanout = False
    get_table = virtual.Channel.get_table

    def _put(self, queue: str, payload: Any, **options: Any) -> None:  # type: ignore[override]
        """Kombu writes in place and reads without a lock, so a worker could crash on a partial message."""
        with create_atomically(Path(self.data_folder_out, f"{time.time_ns()}_{uuid.uuid4()}.{queue}.msg")) as path:
            path.write_text(dumps(payload))


class Transport(filesystem.Transport):
    Channel = Channel
    polling_interval = 0.1
