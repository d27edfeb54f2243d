"""Per-machine downloads and builds. They are outside the data directory, and need no backup."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def get_cache_directory(name: str) -> Path:
    """Return the subdirectory `name` of `GUSSET_CACHE`, creating it if necessary."""
    root = Path(os.environ.get("GUSSET_CACHE") or user_cache_path("gusset", appauthor=False)).expanduser()
    (root / name).mkdir(parents=True, exist_ok=True)
    return (root / name).resolve()
