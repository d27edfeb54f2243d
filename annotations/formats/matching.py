"""Import stage 3: finds the photo that a label record refers to."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from pathlib import PurePosixPath

from annotations.exceptions import InvalidFileError
from annotations.formats.directories import DirectorySignature, compute_signature, normalize_path, split_words
from annotations.formats.file_index import is_path_traversal
from annotations.formats.image_io import IMAGE_SUFFIXES
from annotations.formats.records import LabelRecord

# Label Studio prefixes an uploaded file's name, removes its punctuation, and stores it in upload/<project id>/.
UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(?:-|__)")
UPLOAD_DIRECTORY = re.compile(r"^(?:.*/)?upload/\d+/(?=[^/]+$)")
ABSOLUTE_PATH = re.compile(r"/|[A-Za-z]+:/")
# A directory that has no photos and one of these words in its name only packages label files.
EXPORT_WORDS = {"export", "exports", "coco", "cvat", "yolo", "voc", "via", "labelme", "task", "job", "project"}


class PhotoMatcher:
    """Matches by relative path, and then by name within the nearest enclosing data set.

    A photo is never matched across directories that the label file, or its own location, names differently.
    """

    def __init__(self, photo_paths: Sequence[str], records: Sequence[LabelRecord]) -> None:
        self._photos_by_path = {normalize_path(path): path for path in photo_paths} | {
            path: path for path in photo_paths
        }
        self._photos_by_stem: dict[str, list[PurePosixPath]] = defaultdict(list)
        self._photos_by_upload_stem: dict[str, list[PurePosixPath]] = defaultdict(list)
        self._photos_by_signature: dict[tuple[str, DirectorySignature], list[PurePosixPath]] = defaultdict(list)
        self._photo_directories: set[PurePosixPath] = set()
        for photo in map(PurePosixPath, photo_paths):
            stem = normalize_path(photo.stem)
            self._photos_by_stem[stem].append(photo)
            self._photos_by_upload_stem[_normalize_upload_stem(photo.stem)].append(photo)
            self._photos_by_signature[stem, compute_signature(photo.parent.parts)].append(photo)
            if photo.parent not in self._photo_directories:
                self._photo_directories.update(photo.parents)
        self._referenced_directories: dict[str, set[tuple[str, ...]]] = defaultdict(set)
        for record in records:
            reference = _parse_reference(record.image_reference)
            self._referenced_directories[record.file].add(compute_signature(reference.parent.parts).names)

    def find_photo(self, record: LabelRecord) -> str:
        """Return the path of the record's photo. Raise InvalidFileError if there is none, or more than one."""
        label_path = PurePosixPath(record.file)
        reference = _parse_reference(record.image_reference)
        joined_path = posixpath.normpath(label_path.parent / reference)
        exact_path = self._photos_by_path.get(joined_path) or self._photos_by_path.get(normalize_path(joined_path))
        if exact_path and (not record.is_sidecar or PurePosixPath(exact_path).stem == label_path.stem):
            return exact_path
        # Users rename a photo and its sidecar together, which leaves the path inside the sidecar stale.
        label_signature = compute_signature(label_path.parent.parts)
        if record.is_sidecar:
            same_stem_photos = self._photos_by_signature.get((normalize_path(label_path.stem), label_signature), ())
            siblings = [photo for photo in same_stem_photos if photo.parent == label_path.parent]
            if len(siblings) == 1:
                return str(siblings[0])
        return exact_path or str(self._find_by_name(record, reference, label_signature))

    def _find_by_name(
        self, record: LabelRecord, reference: PurePosixPath, label_signature: DirectorySignature
    ) -> PurePosixPath:
        stem = reference.stem if reference.suffix.lower() in IMAGE_SUFFIXES else reference.name
        # The index by signature keeps matching linear where thousands of directories repeat one name.
        mirrored_photos = self._photos_by_signature.get((normalize_path(stem), label_signature), [])
        same_name_photos = self._photos_by_stem.get(normalize_path(stem), [])
        for candidates in (mirrored_photos, same_name_photos, self._find_uploaded_photos(stem)):
            scores = {photo: score for photo in candidates if (score := self._score_photo(record, reference, photo))}
            best_score = max(scores.values(), default=None)
            best_photos = [photo for photo, score in scores.items() if score == best_score]
            if len(best_photos) > 1:
                raise InvalidFileError(f'"{record.image_reference}" could be {best_photos[0]} or {best_photos[1]}')
            if best_photos and not (candidates is mirrored_photos and (record.split or reference.parent.parts)):
                return best_photos[0]
        message = f'the photo "{record.image_reference}" is missing'
        if same_name_photos:
            message += f"; {same_name_photos[0]} has its name, but is in a different folder"
        elif is_path_traversal(str(PurePosixPath(record.file).parent / reference)):
            message += ", or lies outside the imported folder"
        raise InvalidFileError(message)

    def _find_uploaded_photos(self, stem: str) -> list[PurePosixPath]:
        """Return the photos whose stem differs from `stem` in that exactly one of the two has an upload prefix."""
        return [
            photo
            for photo in self._photos_by_upload_stem.get(_normalize_upload_stem(stem), ())
            if bool(UPLOAD_PREFIX.match(photo.stem)) != bool(UPLOAD_PREFIX.match(stem))
        ]

    def _score_photo(
        self, record: LabelRecord, reference: PurePosixPath, photo: PurePosixPath
    ) -> tuple[int, ...] | None:
        """Return a sort key, higher for a better match, or None if the photo cannot be the one referred to."""
        label_directory = PurePosixPath(record.file).parent
        if not photo.is_relative_to(self._find_dataset_root(label_directory)):
            return None
        shared_depth = _count_shared_prefix(label_directory.parts, photo.parent.parts)
        label_branch = compute_signature(self._get_significant_names(label_directory)[shared_depth:])
        photo_branch = compute_signature(photo.parent.parts[shared_depth:])
        referenced = compute_signature(reference.parent.parts)
        # An absolute path begins with directories on another computer, so only its end can be compared.
        is_absolute = ABSOLUTE_PATH.match(str(reference))
        actual = photo_branch if is_absolute else compute_signature(photo.parent.parts)
        if not (_is_compatible(label_branch, photo_branch) and _is_compatible(referenced, actual)):
            return None
        if referenced.names and not actual.names and len(self._referenced_directories[record.file]) > 1:
            return None
        return (
            _count_shared_prefix(referenced.names[::-1], actual.names[::-1]),
            shared_depth,
            photo_branch.names == label_branch.names + referenced.names,
            photo_branch.split == (referenced.split or record.split or label_branch.split),
            normalize_path(photo.name) == normalize_path(reference.name),
            _count_shared_prefix(reference.parent.parts[::-1], photo.parent.parts[::-1]),
        )

    def _find_dataset_root(self, label_directory: PurePosixPath) -> PurePosixPath:
        """Return the nearest enclosing directory that contains photos and has more than a layout name."""
        for directory in (label_directory, *label_directory.parents):
            if directory in self._photo_directories and any(compute_signature([directory.name])):
                return directory
        return PurePosixPath()

    def _get_significant_names(self, label_directory: PurePosixPath) -> list[str]:
        """Return the directory's parts, with "" for each that only packages label files."""
        return [
            ""
            if directory not in self._photo_directories
            and (directory.suffix.lower() == ".zip" or EXPORT_WORDS.intersection(split_words(directory.name)))
            else directory.name
            for directory in reversed((label_directory, *label_directory.parents)[:-1])
        ]


def _parse_reference(image_reference: str) -> PurePosixPath:
    return PurePosixPath(UPLOAD_DIRECTORY.sub("", image_reference.replace("\\", "/")))


def _normalize_upload_stem(stem: str) -> str:
    return normalize_path(re.sub(r"[^-\w.]", "", UPLOAD_PREFIX.sub("", stem).strip().replace(" ", "_")))


def _is_compatible(first: DirectorySignature, second: DirectorySignature) -> bool:
    """Return whether the splits agree and one list of names ends with the other."""
    is_same_split = first.split is None or second.split in (None, first.split)
    shared_count = _count_shared_prefix(first.names[::-1], second.names[::-1])
    return is_same_split and shared_count == min(len(first.names), len(second.names))


def _count_shared_prefix(first: Sequence[str], second: Sequence[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False)))
