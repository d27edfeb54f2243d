"""Reading the structure, inspection and element of photos from a CSV file with one row per photo."""

import re
import unicodedata
from collections import defaultdict
from typing import IO, Any, NamedTuple

from annotations.exceptions import GussetError
from annotations.formats.spreadsheets import parse_date_column, read_table
from annotations.photos.asset_metadata import ASSET_FIELDS, MAX_ASSET_NAME_LENGTH
from annotations.projects.models import Project

MAX_FILE_BYTES = 50 * 2**20
ABSOLUTE_PATH_PATTERN = re.compile(r"[\\/]|[A-Za-z]:[\\/]")
COLUMNS = {
    "photo": ("photo", "photo name", "file", "filename", "file name", "name", "image", "path"),
    "folder": ("folder",),
    "structure": ("structure", "structure id", "structure number", "bridge", "bridge id"),
    "inspection": ("inspection", "inspection date", "date"),
    "element": ("element", "element number"),
}


class IndexedPhoto(NamedTuple):
    pk: int
    depth: int  # The number of parts in its path.
    structure: str


class PhotoIndex:
    """A project's photos by each suffix of their path, with and without the file extension."""

    def __init__(self, project: Project) -> None:
        self._photos: dict[tuple[str, ...], list[IndexedPhoto]] = defaultdict(list)
        for pk, directory, name, structure in project.photos.values_list("pk", "source_directory", "name", "structure"):
            *directories, file_name = parts = _split_path(f"{directory}/{name}")
            photo = IndexedPhoto(pk, len(parts), _normalize_text(structure))
            for spelling in {file_name, file_name.rpartition(".")[0] or file_name}:
                for start in range(len(parts)):
                    self._photos[(*directories[start:], spelling)].append(photo)

    def find_photos(self, path: str, structure: str) -> list[IndexedPhoto]:
        """Return the photos whose path ends with `path` or, failing that, whose whole path is the end of `path`.

        The second case is a path from above the imported directory. Cameras reuse file names, so it needs more
        evidence than the file name, and never matches a photo of a structure that the row does not mention.
        """
        parts = _split_path(path)
        if photos := self._photos.get(parts):
            return photos
        allowed_structures = {"", _normalize_text(structure), *parts}
        min_depth = 1 if ABSOLUTE_PATH_PATTERN.match(path) else 2
        for depth in range(len(parts) - 1, min_depth - 1, -1):
            if photos := [photo for photo in self._photos.get(parts[-depth:], ()) if photo.depth == depth]:
                return [photo for photo in photos if photo.structure in allowed_structures]
        return []


def read_metadata_csv(project: Project, file: IO[bytes]) -> dict[int, dict[str, Any]]:
    """Return each row's non-empty values by photo id. Raise a `GussetError` that names the first unclear line."""
    data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise GussetError(f"The file exceeds the limit of {MAX_FILE_BYTES // 2**20} MB.")
    rows = read_table(data, COLUMNS)
    dates = parse_date_column({line: row["inspection"] for line, row in rows.items() if row.get("inspection")})
    index = PhotoIndex(project)
    values_by_photo: dict[int, dict[str, Any]] = {}
    for line, row in rows.items():
        path = f"{row['folder']}/{row['photo']}" if row.get("folder") else row["photo"]
        photos = index.find_photos(path, row.get("structure", ""))
        if not photos:
            cause = "no photo has that name in that folder" if len(_split_path(path)) > 1 else "no photo has that name"
            raise _build_row_error(line, f'names "{path}", but {cause}')
        if len(photos) > 1:
            raise _build_row_error(line, f'names "{path}", but {len(photos)} photos match; put its folder before it')
        values = {name: dates[line] if name == "inspection" else row[name] for name in ASSET_FIELDS if row.get(name)}
        if any(len(str(value)) > MAX_ASSET_NAME_LENGTH for value in values.values()):
            raise _build_row_error(line, f"has a value longer than {MAX_ASSET_NAME_LENGTH} characters")
        if values_by_photo.setdefault(photos[0].pk, values) != values:
            raise _build_row_error(line, f'names "{path}" again, with other values')
    return {pk: values for pk, values in values_by_photo.items() if values}


def _normalize_text(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ").casefold()


def _split_path(path: str) -> tuple[str, ...]:
    return tuple(part for part in re.split(r"[\\/]", _normalize_text(path)) if part not in ("", "."))


def _build_row_error(line: int, problem: str) -> GussetError:
    return GussetError(f"Line {line} {problem}. Nothing was changed.")
