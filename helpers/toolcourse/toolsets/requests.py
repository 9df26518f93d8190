"""Request tables: what a user asks, and which tools would be right."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from toolcourse.api.schemas import shown
from toolcourse.base import InputError, Json
from toolcourse.toolsets.tables import COLUMNS, QUOTE_IT, Row, parse_table, read_table

NONE = "none"
AGAINST = "against"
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
    """Read CSV, TSV, xlsx, JSON or JSON Lines. Given `tools`, each expected name must be one of theirs."""
    return _requests(read_table(Path(path).expanduser()), tools, str(path))


def read_baseline_requests(path: str | Path, tools: Sequence[Json]) -> list[Request]:
    """For an earlier tool set with other names: a filled `against` cell stands in for `expected`."""
    rows = [
        row
        if _tag(row.cells.get(AGAINST)) == ""
        else replace(row, cells=row.cells | {"expected": row.cells[AGAINST]})
        for row in read_table(Path(path).expanduser())
    ]
    return _requests(rows, tools, str(path))


def parse_requests(text: str, tools: Sequence[Json] | None = None) -> list[Request]:
    """As `read_requests`, for CSV that was typed or pasted, header included."""
    return _requests(parse_table(text, "The table"), tools, "The table")


def _requests(rows: list[Row], tools: Sequence[Json] | None, name: str) -> list[Request]:
    if not rows:
        raise InputError(f"{name}: there are no requests. Add a row for each.")
    spellings: Spellings = {}
    for tool in tools or ():
        if isinstance(tool.get("name"), str):
            spellings.setdefault(_folded(tool["name"]), []).append(tool["name"])
    requests = [_request(row, None if tools is None else spellings) for row in rows]
    _refuse_shifted(rows, {*spellings, *(_folded(tool) for request in requests for tool in request.expected)})
    return requests


def _request(row: Row, spellings: Spellings | None) -> Request:
    text = row.cells["request"]
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"{row.where}: `request` must be some text, not {shown(text)}.")
    names = _names(row)
    expected = dict.fromkeys(_real_name(name, spellings, row) for name in names)
    tags = {key: _tag(value) for key, value in row.cells.items() if key not in COLUMNS}
    return Request(text.strip(), tuple(expected), tags)


def _names(row: Row) -> list[str]:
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


def _real_name(name: str, spellings: Spellings | None, row: Row) -> str:
    hint = f" {QUOTE_IT}" if row.delimited else ""
    if spellings is None:
        if re.fullmatch(r"\w[\w.-]*(?<!\.)", name):
            return name
        raise InputError(f"{row.where}: {shown(name)} is not a tool name or `none`.{hint}")
    matches = spellings.get(_folded(name), [])
    if name in matches:
        return name
    if len(set(matches)) > 1:
        raise InputError(f"{row.where}: {shown(name)} could be any of {shown(matches)}. Use the exact name.")
    if matches:
        return matches[0]
    if close := get_close_matches(_folded(name)[:200], spellings, n=1):
        hint = f" Did you mean {shown(spellings[close[0]][0])}?"
    else:
        hint = f" Use one of {shown([same[0] for same in spellings.values()], 200)} or `none`.{hint}"
    raise InputError(f"{row.where}: the expected tool {shown(name)} is not in the tool set.{hint}")


def _refuse_shifted(rows: list[Row], names: set[str]) -> None:
    """A stray comma in a row that omits its last cell keeps the count right, but pushes a tool along."""
    headings = list(rows[0].cells)
    after = headings[headings.index("expected") + 1 :]
    if not rows[0].delimited or not after or after[0] in ("request", AGAINST):
        return
    filled = [row for row in rows if row.cells[after[0]].strip()]
    strays = [row for row in filled if _folded(row.cells[after[0]]) in names]
    if strays and len(strays) <= len(filled) / 2:  # Otherwise the column is meant to hold tool names.
        raise InputError(f"{strays[0].where}: a tool name has slipped into {shown(after[0])}. {QUOTE_IT}")


def _folded(name: str) -> str:
    return "".join(name.casefold().split())


def _tag(value: Any) -> str:
    if isinstance(value, str | None):
        return (value or "").strip()
    return json.dumps(value, ensure_ascii=False)
