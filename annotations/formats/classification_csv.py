"""Roboflow's classification export: _classes.csv, with a row per photo and a 0 or 1 column per class. Read only."""

from annotations.exceptions import InvalidFileError
from annotations.formats.parsing import ParseContext, read_csv
from annotations.formats.records import LabelRecord, SourceClass

FILE_NAME = "_classes.csv"


def read_dataset(context: ParseContext) -> None:
    for path in context.file_index.find_paths(FILE_NAME):
        with context.collect_errors(path):
            header, *rows = read_csv(context.file_index, path)
            if header[0].lower() != "filename":
                continue
            context.consumed_paths.add(path)
            for row in rows:
                with context.collect_errors(path):
                    _read_row(context, path, header[1:], row)


def _read_row(context: ParseContext, path: str, class_names: list[str], row: list[str]) -> None:
    file_name, *cells = row
    if len(cells) != len(class_names) or not set(cells) <= {"0", "1"}:
        raise InvalidFileError(f'the row of "{file_name}" needs a 0 or 1 for each of {len(class_names)} classes')
    names = [name for name, cell in zip(class_names, cells, strict=True) if cell == "1" and name != "Unlabeled"]
    if names:
        context.records.append(LabelRecord(path, file_name, tags=[SourceClass(name) for name in names]))
