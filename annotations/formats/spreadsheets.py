"""CSV as spreadsheets save it, and as Excel opens it."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime

from dateutil import parser

from annotations.exceptions import GussetError

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
SEPARATORS = ",;\t|"
MAX_TITLE_ROWS = 20


def encode_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([_escape_formula(cell) for cell in row] for row in (header, *rows))
    return text.getvalue().encode("utf-8-sig")  # Excel needs the byte-order mark to read UTF-8.


def _escape_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS) else cell


def _unescape_cell(cell: str) -> str:
    cell = cell.replace("\N{NO-BREAK SPACE}", " ").strip()  # Otherwise equal-looking names differ.
    return cell[1:] if cell.startswith("'") and cell[1:].lstrip(" ").startswith(FORMULA_STARTS) else cell


def read_table(data: bytes, columns: Mapping[str, Sequence[str]]) -> dict[int, dict[str, str]]:
    """Return the rows by line number, each as cells by column name.

    Args:
        data: The contents of a CSV file.
        columns: The accepted spellings of each column. The header is the first row with the first and one more.
    """
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise GussetError('The file is not UTF-8 text. In Excel, save it as "CSV UTF-8".') from None
    required_column = next(iter(columns))
    for separator in SEPARATORS:
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=separator != "\t", strict=False
        )
        try:
            for _, header in zip(range(MAX_TITLE_ROWS), reader, strict=False):
                column_indices = _find_columns(header, columns)
                if required_column in column_indices and len(column_indices) > 1:
                    rows = ((reader.line_num, row) for row in reader if row != header and not _is_blank(row))
                    return {line: _parse_row(line, row, header, column_indices) for line, row in rows}
        except csv.Error as error:
            raise GussetError(f"Line {reader.line_num} can't be read as CSV: {error}.") from None
    raise GussetError(
        f"No header row was column_indices. It needs {required_column} and one of {', '.join(list(columns)[1:])}."
    )


def _is_blank(row: Sequence[str]) -> bool:
    return not "".join(row).strip()


def _find_columns(header: Sequence[str], columns: Mapping[str, Sequence[str]]) -> dict[str, int]:
    cells = [" ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell))).casefold() for cell in header]
    column_indices = {}
    for name, spellings in columns.items():
        if spelling := next((spelling for spelling in spellings if spelling in cells), None):
            if cells.count(spelling) > 1:
                raise GussetError(f'The header has two columns called "{spelling}".')
            column_indices[name] = cells.index(spelling)
    return column_indices


def _parse_row(
    line: int, row: Sequence[str], header: Sequence[str], column_indices: Mapping[str, int]
) -> dict[str, str]:
    if not _is_blank(row[len(header) :]):
        raise GussetError(
            f"Line {line} has more cells than the header. Put quotes around values that hold a separator."
        )
    return {name: _unescape_cell(row[index]) if index < len(row) else "" for name, index in column_indices.items()}


def parse_date_column(texts: Mapping[int, str]) -> dict[int, date]:
    """Parse dates by line number. The whole column determines whether the day or the month comes first."""
    candidates = {line: _parse_date_candidates(line, text) for line, text in texts.items()}
    orders = {order for order in (False, True) if all(order in dates for dates in candidates.values())}
    for line, dates in candidates.items():
        if len({dates[order] for order in orders}) != 1:
            raise GussetError(
                f'Line {line}: "{texts[line]}" could be day first or month first. Write dates as YYYY-MM-DD.'
            )
    return {line: dates[min(orders)] for line, dates in candidates.items()}


def _parse_date_candidates(line: int, text: str) -> dict[bool, date]:
    """Return the date for each possible order: month first (False) and day first (True)."""
    numbers = re.match(r"(\d{1,2})[-/. ]+(\d{1,2})[-/. ]+\d{2,4}\b", text)
    candidates = {}
    for day_first in (False, True):
        with suppress(ValueError, OverflowError):
            # Parsed against two defaults, to detect a missing day, month or year.
            first, second = (
                parser.parse(text, dayfirst=day_first and bool(numbers), ignoretz=True, default=default).date()
                for default in (datetime(2000, 1, 1), datetime(2001, 2, 2))
            )
            if first == second and (not numbers or int(numbers[1]) == (first.day if day_first else first.month)):
                candidates[day_first] = first
    if not candidates:
        raise GussetError(f'Line {line}: "{text}" is not a whole date. Write it as YYYY-MM-DD.')
    return candidates
