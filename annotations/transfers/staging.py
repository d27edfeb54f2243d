"""Holds uploaded files until they are imported. They are in the storage, so that a worker on any host can read them."""

import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage

from annotations.core import storage
from annotations.transfers.models import Upload, UploadChunk

BLOCK_BYTES = 2**20


def _write_at_offset(file: Path, offset: int, blocks: Iterable[bytes]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch()
    with file.open("r+b") as target:
        target.seek(offset)
        target.writelines(blocks)
        target.truncate()


class FileSystemStaging:
    """On a file system, chunks are appended to the files, and the worker reads them where they are."""

    def __init__(self, upload: Upload) -> None:
        self.directory = Path(default_storage.path(upload.stored_name))

    def get_free_bytes(self) -> int:
        return shutil.disk_usage(default_storage.path("")).free

    def get_file_size(self, path: str) -> int:
        return (self.directory / path).stat().st_size if (self.directory / path).is_file() else 0

    def get_file_sizes(self) -> dict[str, int]:
        files = (file for file in self.directory.rglob("*") if file.is_file())
        return {file.relative_to(self.directory).as_posix(): file.stat().st_size for file in files}

    def write(self, path: str, offset: int, blocks: Iterable[bytes]) -> None:
        _write_at_offset(self.directory / path, offset, blocks)

    @contextmanager
    def materialize(self) -> Iterator[Path]:
        yield self.directory

    def discard(self) -> None:
        shutil.rmtree(self.directory, ignore_errors=True)


class ChunkedStaging:
    """On S3 each chunk is an object, and the worker assembles the files in its scratch directory."""

    def __init__(self, upload: Upload) -> None:
        self.upload = upload
        self.chunks = upload.chunks.order_by("id") if upload.pk else UploadChunk.objects.none()

    def get_free_bytes(self) -> int:
        return sys.maxsize

    def get_file_size(self, path: str) -> int:
        last_chunk = self.chunks.filter(path=path).last()
        return last_chunk.offset + last_chunk.size if last_chunk else 0

    def get_file_sizes(self) -> dict[str, int]:
        return {path: offset + size for path, offset, size in self.chunks.values_list("path", "offset", "size")}

    def write(self, path: str, offset: int, blocks: Iterable[bytes]) -> None:
        with tempfile.TemporaryFile(dir=settings.GUSSET_SCRATCH) as file:
            file.writelines(blocks)
            chunk = UploadChunk(upload=self.upload, path=path, offset=offset, size=file.tell())
            default_storage.save(f"{self.upload.stored_name}/{chunk.key}", File(file))
        chunk.save()

    @contextmanager
    def materialize(self) -> Iterator[Path]:
        directory = settings.GUSSET_SCRATCH / f"upload-{self.upload.key}"
        shutil.rmtree(directory, ignore_errors=True)  # Left by a killed attempt.
        try:
            for chunk in self.chunks:
                with default_storage.open(f"{self.upload.stored_name}/{chunk.key}") as file:
                    _write_at_offset(directory / chunk.path, chunk.offset, file.chunks(BLOCK_BYTES))
            yield directory
        finally:
            shutil.rmtree(directory, ignore_errors=True)

    def discard(self) -> None:
        storage.delete_directory(self.upload.stored_name)


def get_staging(upload: Upload) -> FileSystemStaging | ChunkedStaging:
    return FileSystemStaging(upload) if isinstance(default_storage, FileSystemStorage) else ChunkedStaging(upload)
