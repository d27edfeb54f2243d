"""The directory that holds the database and all files of a single-machine installation."""

import os
import secrets
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path


def get_data_directory() -> Path:
    directory = Path(os.environ.get("GUSSET_DATA") or user_data_path("gusset", appauthor=False)).expanduser().resolve()
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    # An existing directory may be world-readable, and these hold sessions and photos.
    for name in ("db", "files", "scratch", "broker"):
        (directory / name).mkdir(mode=0o700, exist_ok=True)
    return directory


def get_secret_key(directory: Path) -> str:
    path = directory / "db" / "secret-key"
    with FileLock(path.with_suffix(".lock")):
        if not (path.exists() and path.stat().st_size):
            path.touch(mode=0o600)
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text()
