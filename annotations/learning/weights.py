"""Stores a version's weights directory as one content-addressed zip."""

import hashlib
import io
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path

from django.conf import settings
from filelock import FileLock

from annotations.atomic import create_atomically
from annotations.core import storage
from annotations.learning.models import ModelVersion
from annotations.learning.versions import require_weights

TRAINING_HASHES_FILE = "trained-on.json"


def get_weights_path(sha256: str) -> str:
    return f"weights/{sha256}.zip"


def store_weights(directory: Path, training_hashes: Mapping[str, int]) -> str:
    """Store the files in `directory`, and return the archive's SHA-256.

    `training_hashes` has the perceptual hash, by SHA-256, of each photo that these weights or their ancestors
    trained on.
    """
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path in sorted(directory.glob("[!.]*")):
            archive.writestr(zipfile.ZipInfo(path.name), path.read_bytes())
        archive.writestr(zipfile.ZipInfo(TRAINING_HASHES_FILE), json.dumps(training_hashes, sort_keys=True))
    sha256 = hashlib.sha256(buffer.getvalue()).hexdigest()
    storage.create_file_if_missing(get_weights_path(sha256), buffer.getvalue)
    return sha256


def extract_weights(version: ModelVersion) -> Path:
    """Return a local directory with the version's weights, extracting them on first use."""
    sha256 = require_weights(version).weights_sha256
    directory = settings.GUSSET_SCRATCH / f"weights-{sha256}"
    if directory.exists():
        return directory
    with FileLock(settings.GUSSET_SCRATCH / "weights.lock"):
        if not directory.exists():
            with (
                storage.open_file(get_weights_path(sha256)) as file,
                zipfile.ZipFile(file) as archive,
                create_atomically(directory) as partial_directory,
            ):
                archive.extractall(partial_directory)
    return directory


def read_training_hashes(directory: Path) -> dict[str, int]:
    path = directory / TRAINING_HASHES_FILE
    return json.loads(path.read_text()) if path.exists() else {}
