"""Receives files in chunks, which a client can send again after a dropped connection."""

import errno
import hashlib
import posixpath
from collections.abc import Iterable
from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from annotations.accounts.models import User
from annotations.exceptions import ConflictError, GussetError, ServiceUnavailableError
from annotations.formats.file_index import is_path_traversal
from annotations.formats.limits import MAX_UPLOAD_BYTES
from annotations.jobs.models import Job
from annotations.jobs.services import enqueue_job
from annotations.transfers.models import Upload
from annotations.transfers.payloads import ImportOptions, ImportPayload
from annotations.transfers.staging import get_staging

RETENTION_PERIOD = timedelta(days=1)
OPTIONS_DIGEST_LENGTH = 16
GIGABYTE = 2**30
# The errors that a client's path causes. Any other is the server's.
PATH_ERROR_CODES = {errno.ENAMETOOLONG, errno.ENOTDIR, errno.EISDIR, errno.EEXIST, errno.EINVAL, errno.EILSEQ}


def check_free_space(upload: Upload, byte_count: int) -> None:
    """Raise if `byte_count` more bytes would exceed the upload limit or the free disk space."""
    if upload.size + byte_count > MAX_UPLOAD_BYTES:
        raise GussetError(f"An upload can hold {MAX_UPLOAD_BYTES // GIGABYTE} GB at most. Import these in parts.")
    if byte_count > (free_bytes := get_staging(upload).get_free_bytes()):
        raise ServiceUnavailableError(
            f"The server's disk is full: it has {free_bytes / 2**20:,.0f} MB free, "
            f"and the upload needs {byte_count / 2**20:,.1f} MB."
        )


def receive_chunk(upload: Upload, path: str, offset: int, blocks: Iterable[bytes], byte_count: int) -> None:
    """Write `byte_count` bytes at `offset` in the file at `path`, and drop whatever followed."""
    check_free_space(upload, byte_count)
    staging = get_staging(upload)
    normalized_path = posixpath.normpath(path.replace("\\", "/"))
    if is_path_traversal(normalized_path) or normalized_path == "." or "\0" in normalized_path:
        raise GussetError(f'"{path}" is not a path inside the upload.')
    try:
        if offset > (previous_size := staging.get_file_size(normalized_path)):
            raise ConflictError(f'"{path}" has {previous_size} bytes so far. Send from there.')
        staging.write(normalized_path, offset, blocks)
    except OSError as error:
        error_class = GussetError if error.errno in PATH_ERROR_CODES else ServiceUnavailableError
        reason = "the server's disk is full" if error.errno in (errno.ENOSPC, errno.EDQUOT) else error.strerror
        raise error_class(f'"{path}" could not be stored: {reason}.') from None
    added_bytes = offset + byte_count - previous_size
    Upload.objects.filter(pk=upload.pk).update(size=F("size") + added_bytes, updated_at=timezone.now())


def start_import(upload: Upload, options: ImportOptions, user: User, is_preview: bool = False) -> Job:
    if not get_staging(upload).get_file_sizes():
        raise GussetError("Nothing has been uploaded yet.")
    payload = ImportPayload(upload=upload.pk, options=options, preview=is_preview)
    # Only a request with the same options may share a queued job.
    options_digest = hashlib.sha256(payload.model_dump_json().encode()).hexdigest()[:OPTIONS_DIGEST_LENGTH]
    key = f"import:{upload.key}:{options_digest}"
    return enqueue_job("import", upload.project, payload.to_json(), key, user)


def discard_old_uploads() -> None:
    for upload in Upload.objects.filter(updated_at__lt=timezone.now() - RETENTION_PERIOD):
        if not Job.objects.filter(deduplication_key__startswith=f"import:{upload.key}", state__in=Job.ACTIVE).exists():
            get_staging(upload).discard()
            upload.delete()
