"""Reports the structures, inspections and elements that an import's directories give, and corrects them afterwards."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypedDict

from annotations.accounts.models import User
from annotations.activity.models import Action
from annotations.activity.services import log_event
from annotations.jobs.models import Job
from annotations.photos.asset_metadata import (
    ASSET_FIELDS,
    AssetMetadata,
    get_directory_levels,
    parse_asset_metadata,
    parse_path_pattern,
)
from annotations.photos.models import Photo
from annotations.transfers.models import ImportedPhoto

MAX_LISTED_NAMES = 100
MAX_LISTED_PHOTOS = 20
MAX_LEVEL_EXAMPLES = 4
UPDATE_BATCH_SIZE = 200


class FieldSummary(TypedDict):
    name_count: int
    names: dict[str, int]  # The number of photos of each of the first names.
    missing_count: int
    missing_photos: list[str]  # The first photos that have no value.


class AssetSummary(TypedDict):
    levels: list[list[str]]  # Example directory names for each level, outermost first.
    structure: FieldSummary
    inspection: FieldSummary
    element: FieldSummary
    unparsed_dates: list[str]  # Inspection directories whose name is not exactly one date.


class AssetCollector:
    """Applies a path pattern to photos, and accumulates the summary of the result."""

    def __init__(self, path_pattern: str, directories: Iterable[str]) -> None:
        """`directories` are those of all the photos that will be added."""
        pattern = parse_path_pattern(path_pattern)
        self._metadata_by_directory: dict[str, AssetMetadata] = {}
        self._unparsed_dates: set[str] = set()
        self._photo_counts: dict[str, Counter[str]] = {field: Counter() for field in ASSET_FIELDS}
        self._missing_photos: dict[str, list[str]] = defaultdict(list)
        for directory in set(directories):
            self._metadata_by_directory[directory], unparsed_date = parse_asset_metadata(directory, pattern)
            if unparsed_date:
                self._unparsed_dates.add(unparsed_date)
        if not pattern:
            self._inherit_structures()

    def _inherit_structures(self) -> None:
        """Give undated directories the structure that their dated siblings have identified."""
        structures = {metadata.structure for metadata in self._metadata_by_directory.values()}
        for directory, metadata in self._metadata_by_directory.items():
            names = [name for name in get_directory_levels(directory) if name in structures]
            if names and not metadata.structure:
                self._metadata_by_directory[directory] = replace(metadata, structure=names[-1])

    def get_metadata(self, directory: str) -> AssetMetadata:
        return self._metadata_by_directory[directory]

    def add_photo(self, directory: str, name: str) -> AssetMetadata:
        metadata = self.get_metadata(directory)
        for field, value in metadata.to_json().items():
            self._photo_counts[field][value] += 1
            if not value and len(self._missing_photos[field]) < MAX_LISTED_PHOTOS:
                self._missing_photos[field].append(f"{directory}/{name}".lstrip("/"))
        return metadata

    def build_summary(self) -> AssetSummary:
        names_by_level: dict[int, set[str]] = defaultdict(set)
        for directory in self._metadata_by_directory:
            for level, name in enumerate(get_directory_levels(directory)):
                names_by_level[level].add(name)
        return {
            "levels": [sorted(names)[:MAX_LEVEL_EXAMPLES] for names in names_by_level.values()],
            "structure": self._summarize_field("structure"),
            "inspection": self._summarize_field("inspection"),
            "element": self._summarize_field("element"),
            "unparsed_dates": sorted(self._unparsed_dates)[:MAX_LISTED_NAMES],
        }

    def _summarize_field(self, field: str) -> FieldSummary:
        counts = self._photo_counts[field]
        names = sorted(filter(None, counts))
        return {
            "name_count": len(names),
            "names": {name: counts[name] for name in names[:MAX_LISTED_NAMES]},
            "missing_count": counts[""],
            "missing_photos": self._missing_photos[field],
        }


def replace_derived_metadata(imported_photo: ImportedPhoto, metadata: AssetMetadata) -> bool:
    """Set the fields that still have the value that the import derived. Return whether the photo changed.

    A value that a person has entered since is kept. The caller saves with `save_corrections`.
    """
    photo = imported_photo.photo
    previous_metadata = AssetMetadata.from_json(imported_photo.asset_metadata)
    imported_photo.asset_metadata = metadata.to_json()
    changed_fields = [
        field
        for field in ASSET_FIELDS
        if getattr(photo, field) == getattr(previous_metadata, field) != getattr(metadata, field)
    ]
    for field in changed_fields:
        setattr(photo, field, getattr(metadata, field))
    return bool(changed_fields)


def save_corrections(imported_photos: Sequence[ImportedPhoto]) -> None:
    photos = [imported_photo.photo for imported_photo in imported_photos]
    Photo.objects.bulk_update(photos, ASSET_FIELDS, batch_size=UPDATE_BATCH_SIZE)
    ImportedPhoto.objects.bulk_create(
        imported_photos,
        batch_size=UPDATE_BATCH_SIZE,
        update_conflicts=True,
        unique_fields=["photo"],
        update_fields=["directory", "asset_metadata"],
    )


def log_corrections(job: Job, user: User | None, photo_count: int) -> None:
    message = f"Corrected the structure, inspection or element of {photo_count:,} photos from their folders."
    log_event(job.project, user, Action.BULK_EDIT, message)
