"""Class folders: a photo's tag is the name of its directory."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from annotations.formats.directories import parse_split_name
from annotations.formats.parsing import ParseContext
from annotations.formats.records import Diagnostic, ExportItem, FileWriter, LabelRecord, SourceClass
from annotations.schemes import Scheme


def read_dataset(context: ParseContext) -> None:
    scheme = context.scheme
    if not scheme.has_tags:
        return
    # Directories that label files describe are data sets of another format.
    labeled_directories = {PurePosixPath(record.file).parent for record in context.records if record.tags}
    records = []
    for path in context.images.photos:
        photo = PurePosixPath(path)
        if labeled_directories.intersection(photo.parents):
            continue
        names = [name.removesuffix(".zip") for name in (context.file_index.root_name, *photo.parent.parts)]
        label_indices = [index for index, name in enumerate(names) if scheme.match(name)]
        if label_indices or (len(names) > 1 and not parse_split_name(names[-1]) and not context.records):
            tag = SourceClass(names.pop(label_indices[-1] if label_indices else -1))
            records.append(LabelRecord(path, photo.name, tags=[tag], split=parse_split_name(*names)))
    class_names = {record.tags[0].name for record in records}
    # A single directory that matches no label is only where the photos were kept.
    if len(class_names) > 1 or any(map(scheme.match, class_names)):
        context.records += records


def write_dataset(items: Iterable[ExportItem], scheme: Scheme, write_file: FileWriter) -> list[Diagnostic]:
    for item in items:
        if item.tag:
            write_file(f"{item.split}/{scheme.label(item.tag).name}/{item.name}", item.read_image())
    return []
