"""Request tables: what a user asks, and which tools would be right."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from toolcourse.api.conversations import conversation_errors
from toolcourse.api.quoting import shown
from toolcourse.base import InputError, Json
from toolcourse.toolsets.files import check_new, parse_json, write_new
from toolcourse.toolsets.namespace import api_spelling
from toolcourse.toolsets.tables import (
    COLUMNS,
    DOCUMENTS,
    QUOTE_IT,
    TableRow,
    cell_text,
    parse_table,
    read_table,
    table_bytes,
)

NONE = "none"
AGAINST = "against"
WRITTEN_BY = "written_by"
FIELDS = (*COLUMNS, "arguments", "history")
SEPARATOR = re.compile(r"[|,;\n]|\sor\s", re.IGNORECASE)

Spellings = dict[str, list[str]]


@dataclass(frozen=True)
class Request:
    """One row. Any tool in `expected` is right; when it is empty, no call is.

    The call must hold all of `arguments`. `history` is the messages that came before the request.
    """

    text: str
    expected: tuple[str, ...]
    tags: Mapping[str, str] = field(default_factory=dict, hash=False)
    arguments: Json | None = field(default=None, hash=False)
    history: tuple[Json, ...] = field(default=(), hash=False)

    @property
    def messages(self) -> list[Json]:
        """The conversation to send."""
        return [*self.history, {"role": "user", "content": self.text}]


def read_requests(path: str | Path, tools: Sequence[Json] | None = None) -> list[Request]:
    """Read CSV, TSV, xlsx, JSON, JSON Lines or YAML. Given `tools`, each expected name must be theirs."""
    return _requests(read_table(Path(path).expanduser()), tools, str(path))


def read_baseline_requests(path: str | Path, tools: Sequence[Json]) -> list[Request]:
    """For an earlier tool set with other names: a filled `against` cell stands in for `expected`."""
    rows = [
        replace(row, cells=row.cells | {"expected": row.cells[AGAINST]})
        if cell_text(row.cells.get(AGAINST)).strip()
        else row
        for row in read_table(Path(path).expanduser())
    ]
    return _requests(rows, tools, str(path))


def parse_requests(text: str, tools: Sequence[Json] | None = None) -> list[Request]:
    """As `read_requests`, for CSV that was typed or pasted, header included."""
    return _requests(parse_table(text, "The table"), tools, "The table")


def check_new_table(path: str | Path) -> None:
    """Refuse now what `write_requests` would refuse later."""
    check_new(Path(path).expanduser(), (".csv", ".tsv", ".xlsx", *DOCUMENTS))


def write_requests(path: str | Path, requests: Sequence[Request], written_by: str | None = None) -> None:
    """Write a new table, in the format that its suffix names. `written_by` names a model that wrote it."""
    check_new_table(path)
    mark = {WRITTEN_BY: f"model: {written_by}"} if written_by else {}
    records = [
        {"request": request.text, "expected": " | ".join(request.expected) or NONE}
        | {"arguments": request.arguments}
        | ({"history": list(request.history)} if request.history else {})
        | dict(request.tags)
        | mark
        for request in requests
    ]
    write_new(Path(path).expanduser(), table_bytes(records, Path(path).suffix.lower()))


def read_history(value: Any, where: str) -> tuple[Json, ...]:
    """Earlier messages, which the API would accept with a user's turn after them."""
    history = _json(value, "history", list, where) or []
    for fault in conversation_errors([*history, {"role": "user", "content": "The request"}]):
        raise InputError(f"{where}: in `history`, {fault}")
    return tuple(history)


def read_arguments(value: Any, where: str) -> Json | None:
    """A call's arguments, given as an object or as its JSON."""
    arguments: Json | None = _json(value, "arguments", dict, where)
    return arguments


def tool_name(name: str, tools: Sequence[Json], where: str) -> str:
    """The set's own spelling of a name that a user typed."""
    return _real_name(name, _spellings(tools), where)


def _json(value: Any, heading: str, kind: type, where: str) -> Any:
    if isinstance(value, str):
        value = parse_json(value, f"{where}, `{heading}`") if value.strip() else None
    if value is not None and not isinstance(value, kind):
        wanted = "a list of messages" if kind is list else 'a JSON object, such as {"id": "A-1"}'
        raise InputError(f"{where}: `{heading}` must be {wanted}, not {shown(value)}.")
    return value


def _requests(rows: list[TableRow], tools: Sequence[Json] | None, name: str) -> list[Request]:
    if not rows:
        raise InputError(f"{name}: there are no requests. Add a row for each.")
    spellings = _spellings(tools or ())
    requests = [_request(row, None if tools is None else spellings) for row in rows]
    if rows[0].separator:
        names = {*spellings, *(_folded(tool) for request in requests for tool in request.expected)}
        _refuse_shifted(rows, names)
        _refuse_split(rows)
        _refuse_merged(rows, {*names, NONE})
    return requests


def _request(row: TableRow, spellings: Spellings | None) -> Request:
    text = row.cells["request"]
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"{row.where}: `request` must be some text, not {shown(text)}.")
    advice = f" {QUOTE_IT}" if row.separator else ""
    expected = dict.fromkeys(_real_name(name, spellings, row.where, advice) for name in _names(row))
    arguments = read_arguments(row.cells.get("arguments"), row.where)
    if arguments and not expected:
        raise InputError(f"{row.where}: `none` expects no call, so it cannot have `arguments`.")
    tags = {key: cell_text(value).strip() for key, value in row.cells.items() if key not in FIELDS}
    history = read_history(row.cells["history"], row.where) if row.cells.get("history") else ()
    return Request(text.strip(), tuple(expected), tags, arguments if expected else None, history)


def _names(row: TableRow) -> list[str]:
    cell = row.cells["expected"]
    if cell == []:
        return []
    parts = cell if isinstance(cell, list) else ["" if cell is None else cell]
    if not all(isinstance(part, str) for part in parts):
        raise InputError(f"{row.where}: `expected` must be tool names or `none`, not {shown(cell)}.")
    names = [name.strip() for part in parts for name in SEPARATOR.split(part) if name.strip()]
    if not names:
        raise InputError(
            f"{row.where}: `expected` is blank. Name a tool, or write `none` if no call is right."
        )
    tools = [name for name in names if name.lower() != NONE]
    if tools and tools != names:
        raise InputError(f"{row.where}: `expected` has both `none` and a tool. Keep one or the other.")
    return tools


def _spellings(tools: Sequence[Json]) -> Spellings:
    """Each tool under its folded name and, if it is `server__tool`, under the server's name for it too."""
    spellings: Spellings = {}
    for name in (tool["name"] for tool in tools if isinstance(tool.get("name"), str)):
        for spelling in filter(None, [name, name.partition("__")[2]]):
            spellings.setdefault(_folded(spelling), []).append(name)
    return spellings


def _real_name(name: str, spellings: Spellings | None, where: str, advice: str = "") -> str:
    if spellings is None:
        if re.fullmatch(r"\w[\w.-]*(?<!\.)", name):
            return name
        raise InputError(f"{where}: {shown(name)} is not a tool name or `none`.{advice}")
    matches = spellings.get(_folded(name), [])
    if name in matches:
        return name
    if len(set(matches)) > 1:
        raise InputError(f"{where}: {shown(name)} could be any of {shown(matches)}. Use the exact name.")
    if matches:
        return matches[0]
    if close := get_close_matches(_folded(name)[:200], spellings, n=1):
        advice = f" Did you mean {shown(spellings[close[0]][0])}?"
    else:
        names = list(dict.fromkeys(same[0] for same in spellings.values()))
        advice = f" It has {shown(names, 200)}.{advice}"
    raise InputError(f"{where}: the tool {shown(name)} is not in the tool set.{advice}")


def _folded(name: str) -> str:
    return api_spelling("".join(name.casefold().split()))


def _next_tag(row: TableRow, column: str) -> str | None:
    """The heading after `column`, if it is one whose cells nothing else checks."""
    headings = list(row.cells)
    after = headings[headings.index(column) + 1 :]
    return after[0] if after and after[0] not in (*FIELDS, AGAINST) else None


def _refuse_shifted(rows: list[TableRow], names: set[str]) -> None:
    """A stray comma in a row that omits its last cell keeps the count right, but pushes a tool along."""
    if (tag := _next_tag(rows[0], "expected")) is None:
        return
    filled = [row for row in rows if row.cells[tag].strip()]
    strays = [row for row in filled if _folded(row.cells[tag]) in names]
    if strays and len(strays) <= len(filled) / 2:  # Otherwise the column is meant to hold tool names.
        raise InputError(f"{strays[0].where}: a tool name has slipped into {shown(tag)}. {QUOTE_IT}")


def _refuse_split(rows: list[TableRow]) -> None:
    """Such a comma in a request moves its end to the next column. It shows as ", " or as in "1,000"."""
    if (tag := _next_tag(rows[0], "request")) is None:
        return
    for row in rows:
        text, rest, separator = row.cells["request"], row.cells[tag], row.separator
        # Some people type a space after every separator, which the row's other cells then show.
        tight = re.search(rf"{re.escape(separator)}\S", re.sub(r'"[^"]*"', '""', row.typed))
        in_prose = tight and rest.strip() and f"{text}{separator} " in row.typed
        in_number = text[-1].isdigit() and re.match(r"\d{3}\b", rest) and f"{text},{rest}" in row.typed
        if in_prose or in_number:
            raise InputError(f"{row.where}: the request seems to run on into {shown(tag)}. {QUOTE_IT}")


def _refuse_merged(rows: list[TableRow], names: set[str]) -> None:
    """A quote left open is closed by the next one, and swallows the rows between, with their tools."""
    for row in rows:
        for heading, cell in row.cells.items():
            if "\n" in cell and heading not in ("expected", "arguments", "history", AGAINST):
                pieces = (piece for line in cell.split("\n") for piece in line.split(row.separator)[1:])
                if any(_folded(name) in names for piece in pieces for name in SEPARATOR.split(piece)):
                    raise InputError(
                        f"{row.where}: a quote seems to be left open, as {shown(heading)} holds the rows "
                        "below it. Close the quote where the cell ends."
                    )
