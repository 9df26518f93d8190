"""Lists of tasks, as people write them."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from toolcourse.api.quoting import shown
from toolcourse.base import InputError, Json
from toolcourse.evals.tasks import Task
from toolcourse.toolsets.files import read_list
from toolcourse.toolsets.requests import Request, read_arguments, read_history, read_requests, tool_name
from toolcourse.toolsets.tables import COLUMNS, DOCUMENTS, cell_text

OF_A_TASK = ("results", "calls", "never", "answer")
KEYS = ("request", "history", *OF_A_TASK)
TAGS = ("id", "name", "title", "kind", "tags", "note", "notes", "comment", "description", "written_by")
OF_A_TABLE = ("expected", *COLUMNS["expected"])


def read_tasks(path: str | Path, tools: Sequence[Json]) -> list[Task]:
    """A JSON or YAML list of tasks. In a request table, each row's call must occur at some point."""
    if Path(path).suffix.lower() in DOCUMENTS:
        listed = [
            (where, {key.strip().lower(): value for key, value in fields.items()})
            for where, fields in read_list(path, "task", key="request")
        ]
        keys = {key for _, fields in listed for key in fields}
        if keys.intersection(OF_A_TASK) or keys.isdisjoint(OF_A_TABLE):
            return [_task(fields, tools, where) for where, fields in listed]
    return [_from_row(request, tools) for request in read_requests(path, tools)]


def _from_row(request: Request, tools: Sequence[Json]) -> Task:
    never = () if request.expected else tuple(tool["name"] for tool in tools if "name" in tool)
    return Task(**vars(request), never=never)


def _task(fields: Json, tools: Sequence[Json], where: str) -> Task:
    _refuse_unknown(fields, (*KEYS, *TAGS), where)
    text, results = fields.get("request"), fields.get("results") or {}
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"{where}: `request` must be some text, not {shown(text)}.")
    if not isinstance(results, dict):
        raise InputError(f"{where}: `results` must give, for each tool's name, what a call to it gets.")
    calls = tuple(_call(call, tools, f"{where}, `calls`") for call in _listed(fields.get("calls")))
    never = tuple(tool_name(name, tools, f"{where}, `never`") for name in _texts(fields, "never", where))
    if both := [call["tool"] for call in calls if call["tool"] in never]:
        raise InputError(f"{where}: {both[0]} is in both `calls` and `never`, so the task cannot pass.")
    return Task(
        text.strip(),
        tags={key: cell_text(fields[key]) for key in TAGS if key in fields},
        history=read_history(fields.get("history"), where),
        results={tool_name(name, tools, f"{where}, `results`"): given for name, given in results.items()},
        calls=calls,
        never=never,
        answer=_texts(fields, "answer", where),
    )


def _call(given: Any, tools: Sequence[Json], where: str) -> Json:
    fields = {"tool": given} if isinstance(given, str) else given
    if not isinstance(fields, dict) or not isinstance(fields.get("tool"), str):
        raise InputError(f'{where}: a call is {{"tool": NAME, "arguments": {{...}}}}, not {shown(given)}.')
    _refuse_unknown(fields, ("tool", "arguments"), where)
    arguments = read_arguments(fields.get("arguments"), where) or {}
    return {"tool": tool_name(fields["tool"], tools, where), "arguments": arguments}


def _refuse_unknown(fields: Json, known: Sequence[str], where: str) -> None:
    """A misspelt condition would never be checked, and the task would pass."""
    for key in (key for key in fields if key not in known):
        close = get_close_matches(key[:200], known, n=1)
        hint = f"Did you mean `{close[0]}`?" if close else f"The keys are {', '.join(known)}."
        raise InputError(f"{where}: the key {shown(key)} is not known. {hint}")


def _texts(fields: Json, key: str, where: str) -> tuple[str, ...]:
    """A whole number is taken as its digits. Any other value may not be as it was typed: 4.50, or `no`."""
    values = _listed(fields.get(key))
    for value in values:
        if type(value) not in (str, int) or not str(value).strip():
            raise InputError(f"{where}: `{key}` must hold text, not {shown(value)}. Put it in quotes.")
    return tuple(map(str, values))


def _listed(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]
