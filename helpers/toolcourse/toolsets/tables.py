"""Tables as people save them, reduced to rows of named cells."""

import csv
import io
import json
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, tee
from pathlib import Path
from typing import Any

from toolcourse.api.quoting import shown
from toolcourse.base import InputError, Json
from toolcourse.toolsets.files import (
    JSON_LINES,
    YAML,
    data_text,
    limited,
    notice,
    outline,
    read_bytes,
    read_list,
    read_text,
)
from toolcourse.toolsets.limits import MAX_COLUMNS, MAX_UNPACKED

# The columns that every table has, and what else each may be headed.
COLUMNS = {"request": ("prompt", "query"), "expected": ("tool", "tools")}
DOCUMENTS = (".json", ".jsonc", *YAML, *JSON_LINES)
HEADER_WITHIN = 50
QUOTE_IT = "If a cell holds a comma or other separator, put it in double quotes."
NO_HEADER = f"no header row with the columns `request` and `expected` in the first {HEADER_WITHIN} rows"
# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first.
FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]")

Grid = Iterable[tuple[int, list[str]]]


@dataclass(frozen=True)
class TableRow:
    """Cells keyed by lower-cased heading. A row of delimited text also has its separator and its text."""

    where: str
    cells: Json
    separator: str = ""
    typed: str = ""


def read_table(path: Path) -> list[TableRow]:
    """The rows of a file, whose suffix gives its format. An unknown suffix means delimited text."""
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xlsm"):
        return _workbook(path)
    if suffix in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path}: this format is not read. Save it as .xlsx or CSV.")
    if suffix in DOCUMENTS:
        return [_record(record, where) for where, record in read_list(path, "row", key="request")]
    return parse_table(read_text(path), str(path))


def parse_table(text: str, name: str) -> list[TableRow]:
    """Delimited text. The separator is the one that splits the header into the columns that we need."""
    text = text.removeprefix("\ufeff")
    for separator in ",;\t|":
        lines = io.StringIO(text, newline=None)
        # A title is not CSV, and may hold a lone quote, so each line is tried by itself.
        start = (
            next(csv.reader([line[:100_000].rstrip("\n")], delimiter=separator, skipinitialspace=True))
            for line in lines
        )
        if found := _header(enumerate(start, 1), name):
            n, header = found
            typed: dict[int, str] = {}
            return _rows(header, _delimited(lines, separator, n + 1, name, typed), name, separator, typed)
    raise InputError(f"{name}: {NO_HEADER}. It begins {shown(text.strip())}.")


def _delimited(lines: Iterable[str], separator: str, n: int, name: str, typed: dict[int, str]) -> Grid:
    """Each row's cells, while its own text goes into `typed`."""
    parsed, kept = tee(lines)
    reader, read = csv.reader(parsed, delimiter=separator, skipinitialspace=True, strict=True), 0
    try:
        for cells in reader:
            typed[n], read = "".join(islice(kept, reader.line_num - read)), reader.line_num
            yield n, [cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell for cell in cells]
            n += 1
    except csv.Error as error:
        remedy = 'Quote the whole cell, and write a quote inside it as "".'
        raise InputError(f"{name}, row {n}: a quote is unclosed or misplaced ({error}). {remedy}") from None


def _workbook(path: Path) -> list[TableRow]:
    from openpyxl import load_workbook

    data = io.BytesIO(read_bytes(path))
    tables = {}
    try:
        if sum(part.file_size for part in zipfile.ZipFile(data).infolist()) > MAX_UNPACKED:
            raise InputError(
                f"{path}: unpacks to more than the limit of {MAX_UNPACKED // 10**6} MB. Split it."
            )
        with warnings.catch_warnings(action="ignore"):  # They concern styles, which we do not read.
            books = [load_workbook(data, read_only=True, data_only=saved) for saved in (True, False)]
            for sheet, formulas in zip(*(book.worksheets for book in books), strict=True):
                grid = _grid(sheet, formulas, str(path))
                if found := _header(grid, str(path)):
                    tables[sheet.title] = _rows(found[1], grid, str(path))
                elif any(any(row) for row in islice(sheet.values, 2**20)):
                    notice(f"{path}: the sheet {shown(sheet.title)} was left out, as it has no header row.")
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


def _grid(sheet: Any, formulas: Any, name: str) -> Iterator[tuple[int, list[str]]]:
    for view in (sheet, formulas):
        view.reset_dimensions()  # Some writers record a wrong size.
    for n, (cells, typed) in enumerate(islice(zip(sheet.rows, formulas.values, strict=True), 2**20), 1):
        for cell, formula in zip(cells, typed, strict=True):
            if cell.value is None and formula and cell.data_type != "str":  # "str" is a saved empty text.
                remedy = "Open the workbook in a spreadsheet program, and save it"
                raise InputError(f"{name}, row {n}: a formula has no saved value. {remedy}.")
        yield n, ["" if cell.value is None else str(cell.value) for cell in cells[: MAX_COLUMNS + 1]]


def _header(grid: Grid, name: str) -> tuple[int, list[str]] | None:
    """Read as far as the header. What lies above it is a title, unless it fills several cells."""
    above: list[int] = []
    for n, cells in islice(grid, HEADER_WITHIN):
        if _is_header(cells):
            if above:
                notice(f"{name}: the rows {shown(above)} were left out, as they are above the header.")
            return n, cells
        if sum(bool(cell.strip()) for cell in cells) > 1:
            above.append(n)
    return None


def _record(record: Json, where: str) -> TableRow:
    if not _is_header(list(record)):
        raise InputError(f"{where}: expected an object with `request` and `expected`, not {outline(record)}.")
    return TableRow(where, dict(zip(_headings(list(record), where), record.values(), strict=True)))


def _rows(
    header: list[str], grid: Grid, name: str, separator: str = "", typed: dict[int, str] | None = None
) -> list[TableRow]:
    headings = _headings(header, name)
    named = [(column, heading) for column, heading in enumerate(headings) if heading]
    filled = limited(((n, cells) for n, cells in grid if "".join(cells).strip() and cells != header), name)
    # A separator at the end of every row is a habit. At the end of only some, it may be a shifted cell.
    width = max(len(header), min((len(cells) for _, cells in filled), default=0))
    rows, unheaded = [], []
    for n, cells in filled:
        beyond = "".join(cells[named[-1][0] + 1 :]).strip()
        if separator and (len(cells) > width or beyond):
            raise InputError(f"{name}, row {n}: more cells than the header has columns. {QUOTE_IT}")
        unheaded += [n] * bool(beyond)
        values = {heading: cells[column] if column < len(cells) else "" for column, heading in named}
        rows.append(TableRow(f"{name}, row {n}", values, separator, typed[n] if typed else ""))
    if unheaded:
        notice(f"{name}: in the rows {shown(unheaded)}, cells with no heading were left out.")
    return rows


def _spelt(cells: list[str]) -> list[str]:
    """Headings in lower case. Another word for a column counts only where the column itself is absent."""
    headings = [" ".join(cell.lower().split()) for cell in cells]
    headings = ["expected" if re.fullmatch(r"expected[ _-]?tools?", each) else each for each in headings]
    meant = {
        other: column for column, others in COLUMNS.items() if column not in headings for other in others
    }
    return [meant.get(heading, heading) for heading in headings]


def _is_header(cells: list[str]) -> bool:
    return set(COLUMNS) <= set(_spelt(cells))


def _headings(cells: list[str], where: str) -> list[str]:
    if any(cells[MAX_COLUMNS:]):
        raise InputError(f"{where}: more than the limit of {MAX_COLUMNS} columns. Remove some.")
    headings = _spelt(cells)
    seen = set()
    for heading in filter(None, headings):
        if heading in seen:
            raise InputError(f"{where}: two columns are headed as {shown(heading)}. Rename or remove one.")
        seen.add(heading)
    return headings


def cell_text(value: Any) -> str:
    """Text as it is, nothing for null, and anything else as JSON."""
    return value or "" if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)


def table_bytes(records: Sequence[Json], suffix: str) -> bytes:
    """A file that `read_table` reads back, and in which a spreadsheet finds no formula."""
    if suffix in DOCUMENTS:
        return data_text(list(records), suffix).encode(errors="replace")
    headings = list(dict.fromkeys(key for record in records for key in record))
    grid = [headings, *([cell_text(record.get(key)) for key in headings] for record in records)]
    if suffix == ".xlsx":
        return _workbook_bytes(grid)
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t" if suffix == ".tsv" else ",", quoting=csv.QUOTE_ALL)
    writer.writerows([f"'{cell}" if FORMULA.match(cell) else cell for cell in row] for row in grid)
    return text.getvalue().encode("utf-8-sig", errors="replace")  # Excel needs the mark to read UTF-8.


def _workbook_bytes(grid: list[list[str]]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book, data = Workbook(), io.BytesIO()
    for n, row in enumerate(grid, 1):
        for column, text in enumerate(row, 1):
            cell = book.worksheets[0].cell(n, column, ILLEGAL_CHARACTERS_RE.sub(" ", text))
            cell.data_type, cell.number_format = "s", "@"
    book.save(data)
    return data.getvalue()
