"""Stored files. Their names are content-addressed, so a file that exists must be complete."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, default_storage
from django.http import FileResponse

from annotations.atomic import create_atomically

DERIVED_DIRECTORY = "derived"  # Its files can be regenerated, so they are neither synced nor backed up.
CHUNK_BYTES = 2**20
FILE_MODE = 0o600


class AtomicStorage(FileSystemStorage):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_overwrite=True, **options)

    def _save(self, name: str, content: File) -> str:
        path = Path(self.path(name))
        path.parent.mkdir(parents=True, exist_ok=True)
        with create_atomically(path, sync=not name.startswith(DERIVED_DIRECTORY)) as partial_path:
            partial_path.touch(FILE_MODE)
            with partial_path.open("wb") as file:
                file.writelines(content.chunks(CHUNK_BYTES))
        return name


def read_file(name: str) -> bytes:
    with default_storage.open(name) as file:
        return file.read()


def write_file(name: str, data: bytes) -> None:
    default_storage.save(name, ContentFile(data))


def create_file_if_missing(name: str, get_content: Callable[[], bytes]) -> str:
    if not default_storage.exists(name):
        write_file(name, get_content())
    return name


def delete_directory(name: str) -> None:
    """Delete the files directly in the directory, if it exists."""
    with suppress(FileNotFoundError):
        for filename in default_storage.listdir(name)[1]:
            default_storage.delete(f"{name.rstrip('/')}/{filename}")


def open_file(name: str) -> IO[bytes]:
    return default_storage.open(name)


def create_download_response(name: str, filename: str) -> FileResponse:
    """Stream a stored file as an attachment. Reading an `S3File` would first copy the whole object to local disk."""
    file = default_storage.open(name)
    s3_object = getattr(file, "obj", None)
    response = FileResponse(s3_object.get()["Body"] if s3_object else file, as_attachment=True, filename=filename)
    response.headers["Content-Length"] = file.size
    return response
