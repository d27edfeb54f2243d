"""The files of an import: a directory, a zip, or zips in a directory. Only indexed files can be read."""

import os
import posixpath
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from annotations.exceptions import GussetError, InvalidFileError
from annotations.formats import limits
from annotations.formats.records import Diagnostic

IGNORED_NAMES = {"__macosx", "thumbs.db", "desktop.ini", "@eadir"}
SUBTITLE_SUFFIXES = (".SRT", ".srt")  # A video that is imported alone brings the subtitle file beside it.
ZIP_ENCRYPTED_FLAG = 0x1
ZIP_UTF8_FLAG = 0x800
ZIP_UNIX_SYSTEM = 3


@dataclass(frozen=True)
class _Entry:
    size: int
    open: Callable[[], IO[bytes]]


def is_path_traversal(path: str) -> bool:
    """Return whether `path` is absolute or leads above the directory that it is relative to."""
    path = posixpath.normpath(path.replace("\\", "/"))
    return path.startswith(("/", "../")) or path == ".." or path[1:3] == ":/"


class FileIndex(ExitStack):
    """Lists files by POSIX path relative to `root`. A zip's entries are listed below the zip's own path."""

    def __init__(self, root: Path, excluded_directory: Path | None = None) -> None:
        super().__init__()
        self._excluded_directory = excluded_directory
        self._entries: dict[str, _Entry] = {}
        self.root_name = root.resolve().name if root.is_dir() else ""
        self.notices: list[Diagnostic] = []
        if root.is_dir():
            self._add_directory(root.resolve())
        elif root.is_file():
            self._add_file(root, root.name)
            for subtitle_file in filter(Path.is_file, map(root.with_suffix, SUBTITLE_SUFFIXES)):
                self._add_file(subtitle_file, subtitle_file.name)
        else:
            raise GussetError(f"There is no file or folder at {root}.")
        self.paths = sorted(self._entries)

    def __contains__(self, path: str) -> bool:
        return path in self._entries

    def find_paths(self, *suffixes: str) -> list[str]:
        """Return the paths that end in one of the lowercase `suffixes`, in any case."""
        return [path for path in self.paths if path.lower().endswith(suffixes)]

    @contextmanager
    def open(self, path: str, max_bytes: int) -> Iterator[IO[bytes]]:
        """Yield a seekable file. Raise InvalidFileError if it exceeds `max_bytes` or cannot be read."""
        entry = self._entries[path]
        if entry.size > max_bytes:
            raise InvalidFileError(f"{entry.size / 2**20:,.0f} MB exceeds the limit of {max_bytes / 2**20:,.0f} MB")
        try:
            with entry.open() as file:
                yield file
        except (OSError, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
            raise InvalidFileError(f"it can't be read ({error})") from None

    def read(self, path: str, max_bytes: int) -> bytes:
        with self.open(path, max_bytes) as file:
            return file.read(self._entries[path].size + 1)  # Bounded, even if a zip understates the size.

    def read_text(self, path: str, max_bytes: int) -> str:
        return self.read(path, max_bytes).decode("utf-8-sig")

    def _add_directory(self, root: Path) -> None:
        def report_error(error: OSError) -> None:
            self._reject_path(str(error.filename), f"the folder can't be read ({error.strerror})")

        for directory, subdirectory_names, file_names in os.walk(root, onerror=report_error):
            subdirectory_names[:] = [
                name
                for name in subdirectory_names
                if not _is_ignored([name]) and Path(directory, name) != self._excluded_directory
            ]
            relative_directory = Path(directory).relative_to(root)
            for name in (*subdirectory_names, *file_names):
                file = Path(directory, name)
                path = (relative_directory / name).as_posix().encode(errors="replace").decode()
                if file.is_symlink() and not file.resolve().is_relative_to(root):
                    self._reject_path(path, "it is a link that leads outside the imported folder")
                elif file.is_file() and not _is_ignored([name]):
                    self._add_file(file, path)

    def _add_file(self, file: Path, path: str) -> None:
        if file.suffix.lower() != ".zip":
            self._add_entry(path, _Entry(file.stat().st_size, lambda: file.open("rb")))
            return
        try:
            archive = self.enter_context(zipfile.ZipFile(file))
        except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError) as error:
            self._reject_path(path, f"the zip is damaged or truncated ({error})")
            return
        for info in archive.infolist():
            entry_name = _decode_entry_name(info)
            entry_path = f"{path}/{entry_name}"
            max_bytes = max(limits.MAX_UNCHECKED_ENTRY_BYTES, limits.MAX_COMPRESSION_RATIO * info.compress_size)
            if is_path_traversal(entry_name):
                self._reject_path(entry_path, "its path leads outside the zip")
            elif entry_name.endswith("/") or _is_ignored(PurePosixPath(entry_name).parts):
                continue
            elif info.flag_bits & ZIP_ENCRYPTED_FLAG:
                self._reject_path(entry_path, "it is protected by a password; unpack the zip first")
            elif entry_name.lower().endswith(".zip"):
                self._reject_path(entry_path, "it is a zip inside a zip; unpack it first")
            elif info.file_size > max_bytes:
                ratio = limits.MAX_COMPRESSION_RATIO
                self._reject_path(entry_path, f"it unpacks to over {ratio} times its size, like a zip bomb")
            else:
                self._add_entry(posixpath.normpath(entry_path), _Entry(info.file_size, partial(archive.open, info)))

    def _add_entry(self, path: str, entry: _Entry) -> None:
        if len(self._entries) >= limits.MAX_ENTRIES:
            raise GussetError(f"An import can hold {limits.MAX_ENTRIES:,} files at most. Import these in parts.")
        self._entries[path] = entry

    def _reject_path(self, path: str, reason: str) -> None:
        self.notices.append(Diagnostic(path, reason, "error"))


def _decode_entry_name(info: zipfile.ZipInfo) -> str:
    name = info.filename
    # macOS and Linux write UTF-8 without setting the flag.
    if info.create_system == ZIP_UNIX_SYSTEM and not info.flag_bits & ZIP_UTF8_FLAG:
        name = name.encode("cp437", errors="replace").decode(errors="replace")
    return name.replace("\\", "/")


def _is_ignored(names: Iterable[str]) -> bool:
    return any(name.startswith(".") or name.lower() in IGNORED_NAMES for name in names)
