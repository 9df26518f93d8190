"""Tables as people save them, reduced to rows of named cells."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from toolcourse.api.schemas import shown
from toolcourse.base import InputError, Json
from toolcourse.toolsets.files import MAX_ROWS, MAX_UNPACKED, parse_json, read_bytes, read_data, read_text

COLUMNS = ("request", "expected")
HEADER_WITHIN = 50
MAX_COLUMNS = 200
QUOTE_IT = "If a cell holds a comma or other separator, put it in double quotes."
NO_HEADER = f"no header row with the columns `request` and `expected` in the first {HEADER_WITHIN} rows"

Grid = Iterable[tuple[int, list[str]]]


@dataclass(frozen=True)
class Row:
    """Cells keyed by lower-cased heading. `delimited` rows are those that a stray comma can shift."""

    where: str
    cells: Json
    delimited: bool = False


def read_table(path: Path) -> list[Row]:
    """The rows of a file, whose suffix gives its format. An unknown suffix means delimited text."""
    match path.suffix.lower():
        case ".xlsx" | ".xlsm":
            return _workbook(path)
        case ".xls" | ".ods" | ".numbers":
            raise InputError(f"{path}: this format is not read. Save it as .xlsx or CSV.")
        case ".json" | ".yaml" | ".yml":
            return _document(read_data(path), str(path))
        case ".jsonl" | ".ndjson":
            lines = enumerate(io.StringIO(read_text(path), newline=None), 1)
            filled = _limited(((f"{path}, row {n}", line) for n, line in lines if line.strip()), str(path))
            return [_record(parse_json(line, where), where) for where, line in filled]
    return parse_table(read_text(path), str(path))


def parse_table(text: str, name: str) -> list[Row]:
    """Delimited text. The separator is the one that splits the header into the columns that we need."""
    text = text.removeprefix("\ufeff")
    for separator in ",;\t|":
        lines = io.StringIO(text, newline=None)
        for n, line in enumerate(islice(lines, HEADER_WITHIN), 1):
            # A title is not CSV, and may hold a lone quote, so each line is tried by itself.
            cells = next(
                csv.reader([line[:100_000].rstrip("\n")], delimiter=separator, skipinitialspace=True)
            )
            if _is_header(cells):
                return _rows(cells, _delimited(lines, separator, n + 1, name), name, delimited=True)
    raise InputError(f"{name}: {NO_HEADER}. It begins {shown(text.strip())}.")


def _delimited(lines: Iterable[str], separator: str, first: int, name: str) -> Grid:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    n = first
    try:
        for cells in reader:
            yield n, cells
            n += 1
    except csv.Error as error:
        remedy = 'Quote the whole cell, and write a quote inside it as "".'
        raise InputError(f"{name}, row {n}: a quote is unclosed or misplaced ({error}). {remedy}") from None


def _workbook(path: Path) -> list[Row]:
    from openpyxl import load_workbook

    data = io.BytesIO(read_bytes(path))
    tables = {}
    try:
        if sum(part.file_size for part in zipfile.ZipFile(data).infolist()) > MAX_UNPACKED:
            raise InputError(
                f"{path}: unpacks to more than the limit of {MAX_UNPACKED // 10**6} MB. Split it."
            )
        with warnings.catch_warnings(action="ignore"):  # They concern styles, which we do not read.
            for sheet in load_workbook(data, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # Some writers record a wrong size.
                values = sheet.iter_rows(values_only=True)
                grid = enumerate(
                    (["" if x is None else str(x) for x in row[: MAX_COLUMNS + 1]] for row in values), 1
                )
                if header := next(
                    (cells for _, cells in islice(grid, HEADER_WITHIN) if _is_header(cells)), None
                ):
                    tables[sheet.title] = _rows(header, islice(grid, 2**20), str(path))
    except InputError:
        raise
    except Exception as error:  # A damaged workbook can fail in the zip, the XML or openpyxl.
        raise InputError(
            f"{path}: not a readable workbook ({shown(str(error))}). Save it again as .xlsx."
        ) from None
    if len(tables) > 1:
        raise InputError(f"{path}: the sheets {shown(list(tables))} each hold a request table. Keep one.")
    if not tables:
        raise InputError(f"{path}: {NO_HEADER} of any sheet.")
    return tables.popitem()[1]


def _document(data: Any, name: str) -> list[Row]:
    if isinstance(data, dict):
        lists = [value for value in data.values() if isinstance(value, list)]
        data = (
            [data] if _is_header(list(data)) else data.get("requests", lists[0] if len(lists) == 1 else None)
        )
    if not isinstance(data, list):
        raise InputError(f"{name}: expected a list of objects, each with `request` and `expected`.")
    return [_record(record, f"{name}, row {n}") for n, record in enumerate(_limited(data, name), 1)]


def _record(record: Any, where: str) -> Row:
    if not isinstance(record, dict) or not _is_header(list(record)):
        raise InputError(f"{where}: expected an object with `request` and `expected`, not {shown(record)}.")
    return Row(where, dict(zip(_headings(list(record), where), record.values(), strict=True)))


def _rows(header: list[str], grid: Grid, name: str, delimited: bool = False) -> list[Row]:
    headings = _headings(header, name)
    named = [(column, heading) for column, heading in enumerate(headings) if heading]
    filled = _limited(((n, cells) for n, cells in grid if "".join(cells).strip() and cells != header), name)
    # A separator at the end of every row is a habit. At the end of only some, it may be a shifted cell.
    width = max(len(header), min((len(cells) for _, cells in filled), default=0))
    rows = []
    for n, cells in filled:
        if delimited and (len(cells) > width or "".join(cells[named[-1][0] + 1 :]).strip()):
            raise InputError(f"{name}, row {n}: more cells than the header has columns. {QUOTE_IT}")
        values = {heading: cells[column] if column < len(cells) else "" for column, heading in named}
        rows.append(Row(f"{name}, row {n}", values, delimited))
    return rows


def _heading(cell: str) -> str:
    heading = " ".join(cell.lower().split())
    return "expected" if re.fullmatch(r"expected[ _-]?tools?", heading) else heading


def _is_header(cells: list[str]) -> bool:
    return set(COLUMNS) <= set(map(_heading, cells))


def _headings(cells: list[str], where: str) -> list[str]:
    if any(cells[MAX_COLUMNS:]):
        raise InputError(f"{where}: more than the limit of {MAX_COLUMNS} columns. Remove some.")
    headings = list(map(_heading, cells))
    seen = set()
    for heading in filter(None, headings):
        if heading in seen:
            raise InputError(f"{where}: two columns are headed {shown(heading)}. Rename or remove one.")
        seen.add(heading)
    return headings


def _limited(rows: Iterable[Any], name: str) -> list[Any]:
    kept = list(islice(rows, MAX_ROWS + 1))
    if len(kept) > MAX_ROWS:
        raise InputError(f"{name}: more than the limit of {MAX_ROWS:,} rows. Split it.")
    return kept
