"""Tool sets as people have them, turned into the definitions that the Messages API takes."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from toolcourse.api.rules import FIELD_TYPES, anthropic_defined
from toolcourse.api.schemas import shown
from toolcourse.base import InputError, Json
from toolcourse.toolsets.files import MAX_TOOLS, plain, read_data
from toolcourse.toolsets.functions import definition, load_functions

ToolSource = str | Path | Json | Sequence[Json | Callable[..., Any]]

SCHEMA_KEYS = ("input_schema", "inputSchema", "parameters")
WRAPPERS = ("tools", "functions", "result")
PYTHON_FILE = re.compile(r"(.+\.py)(?::([\w, ]+))?", re.IGNORECASE)


def read_tools(source: ToolSource, timeout: float = 30) -> list[Json]:
    """Read a JSON or YAML file, `file.py[:f,g]`, `mcp:COMMAND`, an MCP URL, or a list of dicts and functions.

    A definition that the API would reject is kept, for `lint` to report. `timeout` is for MCP servers.
    """
    return [_converted(entry) for entry in _entries(source, timeout)]


def read_hints(source: ToolSource, timeout: float = 30) -> dict[str, Json]:
    """MCP annotations, such as `readOnlyHint`, by tool name. They are the server's claims, unchecked."""
    hinted = [entry for entry in _entries(source, timeout) if isinstance(entry.get("annotations"), dict)]
    return {str(entry.get("name")): _without_nulls(entry["annotations"]) for entry in hinted}


def _entries(source: ToolSource, timeout: float) -> list[Json]:
    where, data = _load(source, timeout)
    while isinstance(data, dict) and (key := next((key for key in WRAPPERS if key in data), None)):
        data = data[key]
    if isinstance(data, dict) and ("function" in data or ("name" in data and _has_schema(data))):
        data = [data]
    if not isinstance(data, list):
        raise InputError(f'{where}: expected a list of tools, bare or under "tools", not {shown(data)}.')
    if not data:
        raise InputError(f"{where}: there are no tools in it.")
    if len(data) > MAX_TOOLS:
        raise InputError(f"{where}: {len(data):,} tools is over the limit of {MAX_TOOLS:,}. Split the set.")
    for n, entry in enumerate(data, 1):
        if not isinstance(entry, dict):
            raise InputError(f"{where}, tool {n}: expected an object, not {shown(entry)}.")
    if not any(_has_schema(entry) or entry.get("type") == "function" for entry in data):
        raise InputError(
            f"{where}: no tool has a JSON Schema (under {', '.join(SCHEMA_KEYS)}). "
            "Add them, or read the running server with mcp:COMMAND."
        )
    return data


def _load(source: ToolSource, timeout: float) -> tuple[str, Any]:
    if isinstance(source, str) and source.lower().startswith(("mcp:", "http://", "https://")):
        from toolcourse.toolsets.servers import list_tools

        return "The MCP server", plain(list_tools(source, timeout), "The MCP server")
    where, data = "The tool list", source
    if isinstance(source, str | Path):
        where = str(source)
        if not (python := PYTHON_FILE.fullmatch(where)):
            return where, read_data(Path(source).expanduser())
        data = load_functions(Path(python[1]).expanduser(), (python[2] or "").replace(",", " ").split())
    return where, plain([definition(x) for x in data] if isinstance(data, list | tuple) else data, where)


def _has_schema(entry: Json) -> bool:
    return anthropic_defined(entry) or any(key in entry for key in (*SCHEMA_KEYS, "function"))


def _converted(entry: Json) -> Json:
    if anthropic_defined(entry):
        return entry
    openai = entry.get("type") == "function" or "function" in entry
    entry = _without_nulls(entry["function"] if isinstance(entry.get("function"), dict) else entry)
    tool: Json = {key: entry[key] for key in ("name", "description") if key in entry}
    schema = next((entry[key] for key in SCHEMA_KEYS if key in entry), None)
    if openai and schema in (None, {}):  # OpenAI's way of saying that a function takes no arguments.
        schema = {"type": "object", "properties": {}}
    if schema is not None:
        tool["input_schema"] = schema
    kept = {*FIELD_TYPES} if openai else {*FIELD_TYPES, "type"}
    return tool | {key: value for key, value in entry.items() if key in kept}


def _without_nulls(entry: Json) -> Json:
    return {key: value for key, value in entry.items() if value is not None}
