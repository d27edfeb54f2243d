"""Splits given as lists of photos: Darknet's train.txt, and Pascal VOC's ImageSets."""

from contextlib import suppress
from pathlib import PurePosixPath

from annotations.exceptions import InvalidFileError
from annotations.formats.directories import parse_split_name
from annotations.formats.limits import MAX_LABEL_BYTES
from annotations.formats.matching import PhotoMatcher
from annotations.formats.parsing import ParseContext
from annotations.formats.records import LabelRecord


def read_split_lists(context: ParseContext) -> dict[str, str]:
    """Return the split of each listed photo, by path."""
    photo_stems = {PurePosixPath(path).stem for path in context.images.photos}
    records = []
    for path in context.file_index.find_paths(".txt"):
        file = PurePosixPath(path)
        directory_names = [name.lower() for name in file.parent.parts]
        is_image_set = "imagesets" in directory_names
        split = None if file.stem in photo_stems else parse_split_name(file.stem)
        if is_image_set or split:
            context.consumed_paths.add(path)
        if split:
            # The names in a list are relative to its data set, which is the parent of ImageSets.
            root_parts = file.parts[: directory_names.index("imagesets")] if is_image_set else file.parent.parts
            with context.collect_errors(path):
                lines = context.file_index.read_text(path, MAX_LABEL_BYTES).splitlines()
                location = str(PurePosixPath(*root_parts, file.name))
                records += [LabelRecord(location, line.strip(), split=split) for line in lines if line.strip()]
    if not records:
        return {}
    matcher = PhotoMatcher(context.images.photos, records)
    splits = {}
    for record in records:
        with suppress(InvalidFileError):  # A list may cover more photos than were imported.
            splits[matcher.find_photo(record)] = str(record.split)
    return splits
