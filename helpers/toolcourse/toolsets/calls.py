"""The calls that a user lists for `probe`."""

import json
from collections.abc import Sequence, Set
from dataclasses import dataclass
from pathlib import Path

from toolcourse.api.quoting import shown
from toolcourse.base import InputError, Json
from toolcourse.toolsets.files import notice, outline, plain, read_list
from toolcourse.toolsets.requests import read_arguments, read_requests, tool_name
from toolcourse.toolsets.tables import COLUMNS, DOCUMENTS

CallSource = str | Path | Sequence[Json]

# Each key of a call, by the names that it goes by in MCP and in the Messages API too.
KEYS = {"tool": "tool", "name": "tool", "arguments": "arguments", "input": "arguments", "fails": "fails"}


@dataclass(frozen=True)
class ListedCall:
    """`fails` says that the call is a bad one on purpose, so its result should be an error."""

    tool: str
    arguments: Json
    fails: bool = False


def read_calls(source: CallSource, tools: Sequence[Json], safe: Set[str]) -> list[ListedCall]:
    """A list of calls, or those of a request table. None is to a tool outside `safe`."""
    if not isinstance(source, str | Path):
        records = [(f"Call {n}", record) for n, record in enumerate(plain(list(source), "The calls"), 1)]
    else:
        records = read_list(source, "call", key="tool") if Path(source).suffix.lower() in DOCUMENTS else []
        if not records or {"request", *COLUMNS["request"]} & {key.lower() for key in records[0][1]}:
            return _from_table(source, tools, safe)
    calls = [_call(record, tools, where) for where, record in records]
    if unsafe := sorted({call.tool for call in calls} - safe):
        raise InputError(f"No call was made. {_not_read_only(unsafe)}")
    return calls


def _call(record: Json, tools: Sequence[Json], where: str) -> ListedCall:
    call = {KEYS.get(key.lower()): value for key, value in record.items()} if isinstance(record, dict) else {}
    if None in call or not isinstance(call.get("tool"), str) or len(call) < len(record):
        raise InputError(
            f"{where}: expected `tool`, with `arguments` and `fails` if needed, not {outline(record)}."
        )
    if not isinstance(fails := call.get("fails", False), bool):
        raise InputError(f"{where}: `fails` must be true or false, not {shown(fails)}.")
    arguments = read_arguments(call.get("arguments"), where) or {}
    return ListedCall(tool_name(call["tool"], tools, where), arguments, fails)


def _from_table(path: str | Path, tools: Sequence[Json], safe: Set[str]) -> list[ListedCall]:
    """A table is written to measure every tool, so its rows for those that write are passed over."""
    calls = {
        json.dumps([request.expected, request.arguments or {}], sort_keys=True): ListedCall(
            request.expected[0], request.arguments or {}
        )
        for request in read_requests(path, tools)
        if len(request.expected) == 1
    }.values()
    unsafe = sorted({call.tool for call in calls} - safe)
    if not (kept := [call for call in calls if call.tool in safe]):
        raise InputError(f"{path}: no row gives a call to make. {_not_read_only(unsafe) if unsafe else ''}")
    if unsafe:
        notice(f"{path}: some rows were passed over. {_not_read_only(unsafe)}")
    return kept


def _not_read_only(names: list[str]) -> str:
    return (
        f"These tools are not marked read-only, so a call may change something: {shown(names, 400)}. "
        "To call one all the same, name it with --allow (in Python, allow=)."
    )
