"""The state that readers share, and error handling that keeps one invalid file from stopping the others."""

import csv
import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from xml.etree.ElementTree import Element, ParseError

import yaml
from defusedxml import ElementTree
from shapely.errors import ShapelyError

from annotations.exceptions import InvalidFileError
from annotations.formats.discovery import ImageRoles
from annotations.formats.file_index import FileIndex
from annotations.formats.limits import MAX_LABEL_BYTES
from annotations.formats.records import Diagnostic, LabelRecord
from annotations.geometry.crossings import InvalidGeometryError
from annotations.schemes import Scheme

CSV_DELIMITERS = ",;\t"


@dataclass
class ParseContext:
    """The input of every reader, and the records and diagnostics that the readers add."""

    file_index: FileIndex
    images: ImageRoles
    scheme: Scheme
    records: list[LabelRecord] = field(default_factory=list)
    notices: list[Diagnostic] = field(default_factory=list)
    consumed_paths: set[str] = field(default_factory=set)  # Files that were read or reported.

    def add_error(self, path: str, message: str) -> None:
        self.consumed_paths.add(path)
        self.notices.append(Diagnostic(path, message, "error"))

    @contextmanager
    def collect_errors(self, path: str) -> Iterator[None]:
        """Report a parse error in the block as a diagnostic of `path`, and continue after the block."""
        try:
            with translate_parse_errors():
                yield
        except InvalidFileError as error:
            self.add_error(path, str(error))


@contextmanager
def translate_parse_errors() -> Iterator[None]:
    """Convert the exceptions that a malformed label file causes into InvalidFileError."""
    try:
        yield
    except InvalidGeometryError as error:
        raise InvalidFileError(str(error)) from None
    except KeyError as error:
        raise InvalidFileError(f"the field {error} is missing") from None
    except UnicodeDecodeError:
        raise InvalidFileError("it is not UTF-8 text; save it again as UTF-8") from None
    except json.JSONDecodeError as error:
        raise InvalidFileError(f"it is not valid JSON: {error.msg} at line {error.lineno}") from None
    except (ParseError, LookupError, csv.Error) as error:
        raise InvalidFileError(f"it is not valid ({error})") from None
    except yaml.YAMLError as error:
        raise InvalidFileError(f"it is not valid YAML: {' '.join(str(error).split())}") from None
    except (TypeError, ValueError, AttributeError, OverflowError, RecursionError, ShapelyError) as error:
        raise InvalidFileError(f"a value has the wrong form ({error})") from None


def read_json(file_index: FileIndex, path: str) -> Any:
    return json.loads(file_index.read(path, MAX_LABEL_BYTES))


def read_xml(file_index: FileIndex, path: str) -> Element:
    return ElementTree.fromstring(file_index.read(path, MAX_LABEL_BYTES))


def read_csv(file_index: FileIndex, path: str) -> list[list[str]]:
    """Return the non-blank rows, with each cell stripped."""
    text = file_index.read_text(path, MAX_LABEL_BYTES)
    delimiter = max(CSV_DELIMITERS, key=text.lstrip().partition("\n")[0].count)
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in rows if "".join(row).strip()]


def encode_json(document: Any) -> bytes:
    return json.dumps(document, separators=(",", ":")).encode()
