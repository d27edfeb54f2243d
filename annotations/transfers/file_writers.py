"""Destinations for the files of an export."""

import shutil
import uuid
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from annotations.atomic import PARTIAL_SUFFIX, create_atomically
from annotations.exceptions import GussetError
from annotations.formats.records import FileWriter

COMPRESSED_SUFFIXES = (".json", ".txt", ".yaml")
ZIP_FILE_PERMISSIONS = 0o644 << 16
PARTIAL_PATTERN = f".*{PARTIAL_SUFFIX}"


def create_zip_writer(archive: zipfile.ZipFile) -> FileWriter:
    def write_file(name: str, data: bytes | Iterable[bytes]) -> None:
        entry = zipfile.ZipInfo(name)  # Its default date keeps exports reproducible.
        entry.external_attr = ZIP_FILE_PERMISSIONS
        entry.compress_type = zipfile.ZIP_DEFLATED if name.endswith(COMPRESSED_SUFFIXES) else zipfile.ZIP_STORED
        with archive.open(entry, "w", force_zip64=not isinstance(data, bytes)) as file:
            file.writelines([data] if isinstance(data, bytes) else data)

    return write_file


def is_directory_empty(directory: Path) -> bool:
    """Return whether `directory` is absent, or holds only what a killed writer left."""
    return not directory.exists() or all(path.match(PARTIAL_PATTERN) for path in directory.iterdir())


@contextmanager
def open_directory_writer(output_directory: Path) -> Iterator[FileWriter]:
    """Yield a writer whose files appear in `output_directory` only if the block succeeds. It overwrites nothing."""
    with _stage_directory(output_directory.resolve()) as staging_directory:

        def write_file(name: str, data: bytes | Iterable[bytes]) -> None:
            if (output_directory / name).exists():
                raise GussetError(f"{output_directory / name} already exists. Name another folder.")
            path = staging_directory / name
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                file.writelines([data] if isinstance(data, bytes) else data)

        yield write_file


@contextmanager
def _stage_directory(output_directory: Path) -> Iterator[Path]:
    if not output_directory.exists():
        with create_atomically(output_directory) as staging_directory:
            staging_directory.mkdir(parents=True)
            yield staging_directory
        return
    # An existing directory may be a mount point or a shell's working directory, so it is filled, not replaced.
    staging_directory = output_directory / f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}"
    staging_directory.mkdir()
    try:
        yield staging_directory
        for path in sorted(staging_directory.iterdir(), key=Path.is_file):  # data.yaml and the manifest come last.
            path.rename(output_directory / path.name)
    finally:
        shutil.rmtree(staging_directory)


def delete_partial_directories(directory: Path) -> None:
    for path in directory.glob(PARTIAL_PATTERN):
        shutil.rmtree(path, ignore_errors=True)
