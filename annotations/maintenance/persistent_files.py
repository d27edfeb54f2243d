"""The stored files that can't be regenerated."""

import hashlib

from django.core.files.storage import Storage

from annotations.core.storage import CHUNK_BYTES
from annotations.jobs.models import Job
from annotations.learning.models import ModelVersion
from annotations.learning.weights import get_weights_path
from annotations.photos.files import get_original_path
from annotations.photos.models import Photo


def list_persistent_files() -> dict[str, str | None]:
    """Return each file's SHA-256 by its storage name. Reports have no recorded hash."""
    photo_hashes = Photo.objects.values_list("sha256", flat=True)
    weights_hashes = ModelVersion.objects.filter(pruned=False).values_list("weights_sha256", flat=True)
    report_results = Job.objects.filter(kind="report", result__has_key="file").values_list("result", flat=True)
    return {
        **{get_original_path(sha256): sha256 for sha256 in photo_hashes},
        **{get_weights_path(sha256): sha256 for sha256 in weights_hashes},
        **{result["file"]: None for result in report_results},
    }


def compute_checksum(storage: Storage, name: str) -> str | None:
    """Return the SHA-256 of a stored file, or None if it doesn't exist."""
    if not storage.exists(name):
        return None
    checksum = hashlib.sha256()
    with storage.open(name) as file:
        for chunk in file.chunks(CHUNK_BYTES):
            checksum.update(chunk)
    return checksum.hexdigest()
