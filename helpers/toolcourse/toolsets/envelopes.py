"""Each vendor's way of writing a list of tools, turned into the definitions that the Messages API takes."""

from collections.abc import Iterator
from typing import Any

from toolcourse.api.rules import FIELD_TYPES, anthropic_defined
from toolcourse.api.schemas import subschemas
from toolcourse.base import InputError, Json
from toolcourse.toolsets.files import outline
from toolcourse.toolsets.limits import MAX_TOOLS

SCHEMA_KEYS = ("input_schema", "inputSchema", "parameters", "parametersJsonSchema", "parameters_json_schema")
DECLARATIONS = ("functionDeclarations", "function_declarations")
WRAPPERS = ("tools", "functions", "result", *DECLARATIONS, "toolConfig")


def unwrapped(data: Any) -> Any:
    """The list inside a request or a reply, or one tool as a list. Anything else is returned as it is."""
    while isinstance(data, dict) and (key := next((key for key in WRAPPERS if key in data), None)):
        data = [{key: data[key]}] if key in DECLARATIONS else data[key]
    alone = isinstance(data, dict) and (
        {"function", "toolSpec"} & {*data} or ("name" in data and _has_schema(data))
    )
    return [data] if alone else data


def entries_of(data: Any, where: str) -> list[Json]:
    """One flat object for each tool. It keeps the fields that are no part of a definition."""
    if not isinstance(listed := unwrapped(data), list):
        raise InputError(f"{where}: expected a list of tools or an MCP config, not {outline(listed)}.")
    entries = [entry for each in listed for entry in _opened(each)]
    if not entries:
        raise InputError(f"{where}: there are no tools in it.")
    if len(entries) > MAX_TOOLS:
        raise InputError(
            f"{where}: {len(entries):,} tools is over the limit of {MAX_TOOLS:,}. Split the set."
        )
    for n, entry in enumerate(entries, 1):
        if not isinstance(entry, dict):
            raise InputError(f"{where}, tool {n}: expected an object, not {outline(entry)}.")
    if not any(map(_has_schema, entries)):
        raise InputError(
            f"{where}: no tool has a JSON Schema (under {', '.join(SCHEMA_KEYS[:3])}). "
            "Add them, or read the running server with mcp:COMMAND."
        )
    return entries


def _opened(entry: Any) -> Iterator[Any]:
    if not isinstance(entry, dict) or anthropic_defined(entry):
        yield entry
    elif isinstance(spec := entry.get("toolSpec"), dict):  # Bedrock
        schema = spec.pop("inputSchema", None)
        yield spec | {"input_schema": schema.get("json", schema) if isinstance(schema, dict) else schema}
    elif key := next((key for key in DECLARATIONS if isinstance(entry.get(key), list)), None):  # Gemini
        yield from map(_function, entry[key])
    elif entry.get("type") == "function" or "function" in entry:  # OpenAI
        yield _function(entry["function"] if isinstance(entry.get("function"), dict) else entry)
    elif list(entry) != ["cachePoint"]:  # A mark in Bedrock's list, and no tool.
        yield entry


def _function(entry: Any) -> Any:
    """These vendors leave the schema out of a function that takes no arguments."""
    if not isinstance(entry, dict):
        return entry
    schema = _schema(entry) or {"type": "object", "properties": {}}
    return {key: value for key, value in entry.items() if key != "type"} | {"input_schema": schema}


def _schema(entry: Json) -> Any:
    return next((entry[key] for key in SCHEMA_KEYS if entry.get(key) is not None), None)


def _has_schema(entry: Json) -> bool:
    return anthropic_defined(entry) or any(key in entry for key in SCHEMA_KEYS)


def api_definition(entry: Json) -> Json:
    """The fields that the API knows. An invalid value is kept, for `lint` to report."""
    if anthropic_defined(entry):
        return entry
    schema = _schema(entry)
    if isinstance(schema, dict) and schema.get("type") == "OBJECT":  # Gemini writes its types in capitals.
        for _, node in subschemas(schema):
            if isinstance(node.get("type"), str):
                node["type"] = node["type"].lower()
    tool = {"name": entry.get("name"), "description": entry.get("description"), "input_schema": schema}
    tool |= {key: value for key, value in entry.items() if key in FIELD_TYPES or key == "type"}
    return {key: value for key, value in tool.items() if value is not None}
