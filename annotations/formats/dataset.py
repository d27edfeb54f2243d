"""Reads a directory or zip as photos with valid labels, for importing, evaluating and predicting.

The stages are:

1. `discovery` tells photos from masks and visualizations.
2. The readers in `registry` parse label files into `LabelRecord`s.
3. `matching` finds each record's photo.
4. `class_mapping` maps the classes of the matched records to labels.
5. `validation` converts a record to regions or a tag, when its photo is loaded.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from annotations.exceptions import InvalidFileError
from annotations.formats.class_mapping import ClassMapper
from annotations.formats.directories import parse_split_name
from annotations.formats.discovery import classify_images
from annotations.formats.file_index import FileIndex
from annotations.formats.image_io import PhotoMetadata, hash_image_file, read_metadata
from annotations.formats.limits import MAX_PHOTO_BYTES
from annotations.formats.matching import PhotoMatcher
from annotations.formats.parsing import ParseContext, translate_parse_errors
from annotations.formats.records import MANIFEST_NAME, Diagnostic, LabelRecord, SourceClass
from annotations.formats.registry import parse_label_files
from annotations.formats.split_lists import read_split_lists
from annotations.formats.validation import is_size_consistent, validate_regions, validate_tag
from annotations.geometry.regions import Region
from annotations.schemes import Scheme, UnknownClassesError

CLASS_LIST_SUFFIXES = (".yaml", ".yml", "classes.txt", "labelmap.txt", "names.txt", "_classes.csv")


@dataclass
class DatasetEntry:
    path: str
    record: LabelRecord | None
    split: str | None


@dataclass(frozen=True)
class PhotoSource:
    """Where in a video or PDF a photo was found."""

    file_name: str = ""
    time_seconds: float | None = None
    page_number: int | None = None
    caption: str = ""


@dataclass
class LoadedPhoto:
    """A photo whose bytes decode. Raises InvalidFileError if they do not."""

    path: str
    split: str | None
    data: bytes
    metadata: PhotoMetadata
    source: PhotoSource = field(default_factory=PhotoSource)
    regions: list[Region] | None = None  # None if unlabeled; empty if checked and clean.
    tag: int | None = None
    repaired_count: int = 0
    notices: list[Diagnostic] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.sha256 = hashlib.sha256(self.data).hexdigest()
        self.perceptual_hash = hash_image_file(self.data)

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def is_labeled(self) -> bool:
        return self.regions is not None or self.tag is not None

    def release_data(self) -> None:
        self.data = b""


class Dataset:
    """The photos of a `FileIndex`, with their labels.

    Args:
        mapping: A label name, or "none", for each class name that does not match a label.
        photos_only: Leave the labels out. Label files are still parsed, for their splits and embedded images.
        handled_paths: Files that the caller reads itself, and that are therefore not reported as skipped.

    Raises:
        UnknownClassesError: A class name needs mapping. This is raised before any photo is loaded.
    """

    def __init__(
        self,
        file_index: FileIndex,
        scheme: Scheme,
        mapping: Mapping[str, str] | None = None,
        photos_only: bool = False,
        handled_paths: Iterable[str] = (),
    ) -> None:
        self._file_index = file_index
        self._scheme = scheme
        self._photos_only = photos_only
        context = ParseContext(file_index, classify_images(file_index), scheme)
        context.consumed_paths.update(handled_paths, file_index.find_paths(MANIFEST_NAME))
        listed_splits = read_split_lists(context)
        parse_label_files(context)
        self.label_paths = {record.file for record in context.records} - set(context.images.photos)
        records = _match_records(context)
        self.entries = [
            DatasetEntry(path, record, (record and record.split) or listed_splits.get(path) or self.get_split(path))
            for path in sorted({*records, *context.images.photos})
            for record in [records.get(path)]
        ]
        self._mapper = _map_classes(context, [] if photos_only else list(records.values()), mapping or {})
        self.label_ids = self._mapper.label_ids
        self.notices = file_index.notices + ([] if photos_only else context.notices + _report_skipped_files(context))

    def __len__(self) -> int:
        return len(self.entries)

    def __iter__(self) -> Iterator[LoadedPhoto]:
        return self.collect_notices(map(self.load_photo, self.entries))

    def get_split(self, path: str) -> str | None:
        """Return the split that the directories of `path` name."""
        return parse_split_name(self._file_index.root_name, *PurePosixPath(path).parent.parts)

    def collect_notices(self, results: Iterable[LoadedPhoto | Diagnostic]) -> Iterator[LoadedPhoto]:
        """Yield the photos among `results`, and add all diagnostics to `notices`."""
        for result in results:
            if isinstance(result, Diagnostic):
                self.notices.append(result)
            else:
                self.notices += result.notices
                yield result

    def load_photo(self, entry: DatasetEntry) -> LoadedPhoto | Diagnostic:
        """Decode a photo and validate its labels. Safe to call from several threads."""
        try:
            photo = self._read_photo(entry)
        except InvalidFileError as error:
            return Diagnostic(entry.path, str(error), "error")
        if entry.record and not self._photos_only:
            try:
                with translate_parse_errors():
                    self._add_labels(photo, entry.record)
            except InvalidFileError as error:
                photo.notices.append(Diagnostic(entry.record.file, f"{error}. {photo.name} has no labels", "error"))
        return photo

    def _read_photo(self, entry: DatasetEntry) -> LoadedPhoto:
        """Read the photo's own file, unless only the image embedded in its label file has the declared size."""
        record = entry.record
        photo = None
        if entry.path in self._file_index:
            data = self._file_index.read(entry.path, MAX_PHOTO_BYTES)
            photo = LoadedPhoto(entry.path, entry.split, data, read_metadata(data))
        if not (record and record.read_embedded_image):
            assert photo  # Only a record with an embedded image creates an entry that has no file.
            return photo
        if photo and (self._photos_only or is_size_consistent(record, photo.metadata)):
            return photo
        with translate_parse_errors():
            data = record.read_embedded_image()
        embedded_photo = LoadedPhoto(entry.path, entry.split, data, read_metadata(data))
        if photo and not is_size_consistent(record, embedded_photo.metadata):
            return photo
        if photo:
            message = f"the photo's size doesn't fit its labels, so the image embedded in {record.file} was used"
            embedded_photo.notices.append(Diagnostic(entry.path, message))
        return embedded_photo

    def _add_labels(self, photo: LoadedPhoto, record: LabelRecord) -> None:
        if self._scheme.has_tags:
            labels = validate_tag(record, self._mapper)
        else:
            labels = validate_regions(record, photo.metadata, self._mapper, self._scheme)
        photo.regions = labels.regions
        photo.tag = labels.tag
        photo.repaired_count = labels.repaired_count
        photo.notices += [Diagnostic(record.file, f"{photo.name}: {note}") for note in labels.notes]
        if labels.is_orientation_assumed:
            photo.notices.append(
                Diagnostic(photo.path, "the camera rotated this photo; its labels were taken as upright")
            )


def _match_records(context: ParseContext) -> dict[str, LabelRecord]:
    """Return the one record that labels each photo, by the photo's path."""
    matcher = PhotoMatcher(context.images.photos, context.records)
    records_by_photo: dict[str, list[LabelRecord]] = defaultdict(list)
    for record in context.records:
        try:
            records_by_photo[matcher.find_photo(record)].append(record)
        except InvalidFileError as error:
            if record.read_embedded_image:
                suffix = PurePosixPath(record.image_reference).suffix or ".jpg"
                records_by_photo[str(PurePosixPath(record.file).with_suffix(suffix))].append(record)
            else:
                context.add_error(record.file, str(error))

    selected_records = {}
    redundant_masks = []
    for path, records in records_by_photo.items():
        if (selected := _select_record(context, records)) is None:
            continue
        selected_records[path] = selected
        for record in records:
            if record.is_mask and not selected.is_mask:
                redundant_masks.append(record.file)
            elif record is not selected:
                context.add_error(record.file, f"skipped: {selected.file} also labels {path}")
    context.notices += _summarize_paths(redundant_masks, "skipped: a label file has this mask's outlines")
    return selected_records


def _select_record(context: ParseContext, records: Sequence[LabelRecord]) -> LabelRecord | None:
    """Prefer outlines to masks, and any content to none. An unreadable record keeps the photo from being clean."""
    empty_records = []
    for record in sorted(records, key=lambda record: record.is_mask):
        with context.collect_errors(record.file):
            if record.read_classes() or record.tags or record.unread:
                return record
            empty_records.append(record)
    return empty_records[0] if len(empty_records) == len(records) else None


def _map_classes(context: ParseContext, records: Sequence[LabelRecord], mapping: Mapping[str, str]) -> ClassMapper:
    first_files: dict[SourceClass, str] = {}
    for record in records:
        for source_class in record.tags if context.scheme.has_tags else record.read_classes():
            first_files.setdefault(source_class, record.file)
    try:
        mapper = ClassMapper(first_files, context.scheme, mapping)
    except UnknownClassesError as error:
        for notice in context.notices:  # An unreadable class list is the likely cause.
            if notice.level == "error" and notice.file.lower().endswith(CLASS_LIST_SUFFIXES):
                error.args = (f"{error} {notice.file} could not be read: {notice.message}.",)
                break
        raise
    files_by_attribute: dict[str, str] = {}
    for source_class, file in first_files.items():
        for attribute in mapper.get_unused_attributes(source_class):
            files_by_attribute.setdefault(attribute, file)
    context.notices += [
        Diagnostic(file, f'the attribute "{attribute}" is not a grade, and was not imported')
        for attribute, file in sorted(files_by_attribute.items())
    ]
    return mapper


def _report_skipped_files(context: ParseContext) -> list[Diagnostic]:
    """Return one notice for each type of file that nothing read, so that labels are never dropped silently."""
    images = context.images
    known_paths = {*context.consumed_paths, *images.photos, *images.visualizations}
    paths_by_suffix = defaultdict(list)
    for path in context.file_index.paths:
        if path not in known_paths:
            paths_by_suffix[PurePosixPath(path).suffix.lower()].append(path)
    notices = _summarize_paths(images.visualizations, "skipped: a visualization or instance mask, not a photo")
    for paths in paths_by_suffix.values():
        notices += _summarize_paths(paths, "skipped: neither a photo nor labels in a format that this project reads")
    return notices


def _summarize_paths(paths: Sequence[str], message: str) -> list[Diagnostic]:
    suffix = f" (and {len(paths) - 1:,} more such files)" if len(paths) > 1 else ""
    return [Diagnostic(path, message + suffix) for path in paths[:1]]
