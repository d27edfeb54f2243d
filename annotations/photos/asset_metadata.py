"""Derives a photo's structure, inspection date and element from the names of its directories."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import PurePosixPath

from annotations.exceptions import GussetError
from annotations.formats.directories import parse_split_name, split_words

ASSET_FIELDS = ("structure", "inspection", "element")
MAX_ASSET_NAME_LENGTH = 200
SKIPPED_LEVEL = "-"
REMAINING_LEVELS = "*"
LAYOUT_DIRECTORIES = {"images", "labels", "photos", "dcim"}  # These, and splits, do not count as levels.
# A directory that is named only with these words and years is never taken for a structure or an element.
GENERIC_WORDS = {
    *("inspection", "inspections", "routine", "annual", "report", "reports", "archive", "data", "dataset", "files"),
    *("photo", "photos", "picture", "pictures", "image", "images", "video", "videos", "drone", "uploads", "of", "and"),
    *("bridges", "structures", "downloads", "desktop", "documents", "fy"),
}
YEAR = r"(?:19|20)\d\d"
CAMERA_DIRECTORY = re.compile(r"\d{3}(?:MEDIA|APPLE|CANON|NIKON|GOPRO|MSDCF|OLYMP|_PANA|_FUJI)")
DATE_FORMATS = {
    re.compile(rf"({YEAR})[-_. ]?(\d\d)[-_. ]?(\d\d)(?!\d)"): ("%Y %m %d",),
    re.compile(rf"({YEAR})[-_. ](\d\d?)[-_. ](\d\d?)(?!\d)"): ("%Y %m %d",),
    re.compile(rf"(\d\d?)[-_. ](\d\d?)[-_. ]({YEAR})(?!\d)"): ("%m %d %Y", "%d %m %Y"),
    re.compile(rf"([A-Za-z]{{3}})[a-z]*[-_. ]+(\d\d?)[-_., ]+({YEAR})(?!\d)"): ("%b %d %Y",),
    re.compile(rf"(\d\d?)[-_. ]*([A-Za-z]{{3}})[a-z]*[-_., ]*({YEAR})(?!\d)"): ("%d %b %Y",),
}


@dataclass(frozen=True)
class AssetMetadata:
    structure: str = ""
    inspection: date | None = None
    element: str = ""

    def to_json(self) -> dict[str, str]:
        inspection = self.inspection.isoformat() if self.inspection else ""
        return {"structure": self.structure, "inspection": inspection, "element": self.element}

    @classmethod
    def from_json(cls, data: Mapping[str, str]) -> AssetMetadata:
        inspection = date.fromisoformat(data["inspection"]) if data["inspection"] else None
        return cls(data["structure"], inspection, data["element"])


def parse_path_pattern(text: str) -> list[str]:
    """Parse a pattern such as "structure/-/element". With a final "*", it starts at the outermost directory."""
    pattern = [part.strip().lower() for part in text.split("/") if part.strip()]
    levels = pattern[:-1] if pattern[-1:] == [REMAINING_LEVELS] else pattern
    if unknown_levels := set(levels) - {*ASSET_FIELDS, SKIPPED_LEVEL}:
        raise GussetError(f'Folders can name a structure, an inspection or an element, not "{min(unknown_levels)}".')
    if repeated_field := next((field for field in ASSET_FIELDS if levels.count(field) > 1), None):
        raise GussetError(f"Only one folder level can name the {repeated_field}.")
    return pattern


def get_directory_levels(directory: str) -> list[str]:
    """Return the directory names that a pattern applies to, outermost first."""
    names = (name.removesuffix(".zip") for name in PurePosixPath(directory).parts)
    return [name for name in names if not parse_split_name(name) and name.lower() not in LAYOUT_DIRECTORIES]


def parse_asset_metadata(directory: str, pattern: Sequence[str]) -> tuple[AssetMetadata, str]:
    """Apply `pattern` to a directory's levels. If it is empty, a date marks the inspection's level.

    Returns:
        The metadata, and the name of the inspection's directory if that is not exactly one date.
    """
    levels = get_directory_levels(directory)
    if not pattern:
        names = _infer_names(levels)
    elif pattern[-1] == REMAINING_LEVELS:
        names = dict(zip(pattern, levels, strict=False))
    else:
        names = dict(zip(reversed(pattern), reversed(levels), strict=False))
    dates = _parse_dates(names.get("inspection", ""))
    metadata = AssetMetadata(
        structure=names.get("structure", "")[:MAX_ASSET_NAME_LENGTH],
        inspection=min(dates) if len(dates) == 1 else None,
        element=names.get("element", "")[:MAX_ASSET_NAME_LENGTH],
    )
    return metadata, "" if metadata.inspection else names.get("inspection", "")


def _infer_names(levels: list[str]) -> dict[str, str]:
    """The structure is the nearest specific name above the innermost date, and the element the nearest below."""
    # Year, month and day directories become one level, and a month directory joins its year.
    path = re.sub(rf"(?<![^/])({YEAR})/(\d\d?)/(\d\d?)(?![^/])", r"\1-\2-\3", "/".join(levels))
    levels = re.sub(rf"(?<![^/])({YEAR})(?:[-/]\d\d)?(?=/\1)", r"\1", path).split("/")
    date_indices = [index for index, name in enumerate(levels) if _parse_dates(name)]
    if not date_indices:
        return {}
    index = date_indices[-1]
    return {
        "structure": next(filter(_is_specific, reversed(levels[:index])), ""),
        "inspection": levels[index],
        "element": next(filter(_is_specific, levels[index + 1 :]), ""),
    }


def _is_specific(name: str) -> bool:
    return not (_is_generic(name) or CAMERA_DIRECTORY.fullmatch(name) or _parse_dates(name))


def _is_generic(text: str) -> bool:
    return all(word in GENERIC_WORDS or re.fullmatch(YEAR, word) for word in split_words(text))


def _parse_dates(name: str) -> set[date]:
    """Return the possible readings of a date that starts `name`, or that follows only generic words."""
    dates = set()
    for pattern, date_formats in DATE_FORMATS.items():
        match = pattern.search(name)
        if match and _is_generic(name[: match.start()]):
            for date_format in date_formats:
                with suppress(ValueError):
                    dates.add(datetime.strptime(" ".join(match.groups()), date_format).date())
        if dates:
            break
    return dates
