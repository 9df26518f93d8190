"""Tool sets as people have them: files, functions, MCP servers, and config files that name several."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from toolcourse.api.quoting import shown
from toolcourse.base import InputError, Json
from toolcourse.toolsets.configs import (
    URL,
    Server,
    configured_servers,
    named_server,
    python_server,
    server_entries,
)
from toolcourse.toolsets.envelopes import api_definition, entries_of, unwrapped
from toolcourse.toolsets.files import notice, plain, read_data
from toolcourse.toolsets.functions import call_function, definition, is_server, load_functions
from toolcourse.toolsets.limits import MAX_TOOLS
from toolcourse.toolsets.namespace import api_spelling, namespace, undotted
from toolcourse.toolsets.results import Result

ToolSource = str | Path | Json | Sequence[Json | Callable[..., Any]]
Callers = dict[str, Callable[[Json], Result]]

FILE_AND_NAMES = re.compile(r"(.+\.(?:py|jsonc?|ya?ml|toml)):([^\\:]+)", re.IGNORECASE)
FORMAT_KEY, FORMAT = "toolset_format", 1


@dataclass(frozen=True)
class ToolSet:
    """The definitions to send, and what their source said beside them. The dicts are keyed by tool name.

    `hints` are MCP annotations: the server's claims, unchecked. `servers` is empty unless there are several.
    `renamed` holds the server's own name for a tool whose name the API would not take.
    """

    tools: list[Json]
    instructions: str = ""
    hints: dict[str, Json] = field(default_factory=dict)
    servers: dict[str, str] = field(default_factory=dict)
    renamed: dict[str, str] = field(default_factory=dict)

    def system(self, own: str | None = None) -> str | None:
        """The system prompt that a host would send: its own, then the servers' instructions."""
        return "\n\n".join(filter(None, [own, self.instructions])) or None

    def with_tools(self, tools: Sequence[Json]) -> "ToolSet":
        """The same set, with its tools rewritten."""
        return replace(self, tools=list(tools))


def read_toolset(source: ToolSource, timeout: float = 30) -> ToolSet:
    """Read a file of tools, `file.py[:f,g]`, `mcp:COMMAND`, an MCP URL, `config.json[:a,b]`, or a list.

    A definition that the API would reject is kept, for `lint` to report. `timeout` is for each MCP server.
    """
    with open_toolset(source, timeout) as (toolset, _):
        return toolset


def read_tools(source: ToolSource, timeout: float = 30) -> list[Json]:
    """As `read_toolset`, for the definitions alone."""
    return read_toolset(source, timeout).tools


def read_hints(source: ToolSource, timeout: float = 30) -> dict[str, Json]:
    """As `read_toolset`, for MCP annotations such as `readOnlyHint`."""
    return read_toolset(source, timeout).hints


@contextmanager
def open_toolset(source: ToolSource, timeout: float = 30) -> Iterator[tuple[ToolSet, Callers]]:
    """The set, and a way to call each tool that has code behind it. Servers run until the block ends."""
    with ExitStack() as stack:
        if isinstance(source, str) and source.lower().startswith(("mcp:", *URL)):
            yield _served([named_server(source)], timeout, stack)
        elif isinstance(source, str | Path):
            yield _filed(str(source), timeout, stack)
        else:
            yield _listed(source, "The tool list", timeout)


def _filed(source: str, timeout: float, stack: ExitStack) -> tuple[ToolSet, Callers]:
    chosen = FILE_AND_NAMES.fullmatch(source)
    path = Path(chosen[1] if chosen else source).expanduser()
    names = [name.strip() for name in chosen[2].split(",") if name.strip()] if chosen else []
    if path.suffix.lower() == ".py":
        if not names and is_server(path):
            return _served([python_server(path)], timeout, stack)
        return _listed(load_functions(path, " ".join(names).split()), source, timeout)
    data = read_data(path)
    listed = unwrapped(data)  # A request may name servers beside its tools, and a config may name tools.
    has_tools = isinstance(listed, list) and any(isinstance(each, dict) for each in listed)
    if not has_tools and (entries := server_entries(data)) is not None:
        return _served(configured_servers(entries, path, names), timeout, stack)
    if names:
        raise InputError(f"{path}: it is not an MCP config, so it has no server {shown(names[0])}.")
    return _toolset(data, source), {}


def _listed(items: Any, where: str, timeout: float) -> tuple[ToolSet, Callers]:
    if not isinstance(items, list | tuple):
        return _toolset(plain(items, where), where), {}
    definitions = [definition(item) for item in items]
    callers: Callers = {
        each["name"]: partial(call_function, item, timeout=timeout)
        for item, each in zip(items, definitions, strict=True)
        if each is not item
    }
    return _toolset(plain(definitions, where), where), callers


def _toolset(data: Any, where: str) -> ToolSet:
    about = data if isinstance(data, dict) else {}
    if about.get(FORMAT_KEY, FORMAT) != FORMAT:
        raise InputError(f"{where}: a newer version of toolcourse wrote it. Upgrade, or make it again.")
    entries = entries_of(data, where)
    tools = [api_definition(entry) for entry in entries]
    if any("inputSchema" in entry for entry in entries):  # Only MCP spells it so.
        tools = undotted(tools)
    instructions = about.get("instructions")
    toolset = ToolSet(tools, instructions.strip() if isinstance(instructions, str) else "")
    for entry, tool in zip(entries, tools, strict=True):
        name = str(tool.get("name"))
        if isinstance(hints := entry.get("annotations"), dict):
            toolset.hints[name] = {key: value for key, value in hints.items() if value is not None}
        if FORMAT_KEY in about and isinstance(entry.get("server"), str):
            toolset.servers[name] = entry["server"]
        if entry.get("name") != tool.get("name"):
            toolset.renamed[name] = entry["name"]
    return toolset


def _served(servers: list[Server], timeout: float, stack: ExitStack) -> tuple[ToolSet, Callers]:
    from toolcourse.toolsets.servers import connect

    parts = {}
    for server in servers:
        connection = stack.enter_context(connect(server, timeout))
        where = f"The MCP server {shown(server.name)}"
        if not connection.entries and len(servers) > 1:
            notice(f"{where} has no tools.")
            continue
        # A running server is the last word on its schemas, so one that is missing is for lint to report.
        entries = [{"inputSchema": None} | x if isinstance(x, dict) else x for x in connection.entries]
        toolset = _toolset(plain({"tools": entries, "instructions": connection.instructions}, where), where)
        names = (str(tool.get("name")) for tool in toolset.tools)
        callers: Callers = {name: partial(connection.call, toolset.renamed.get(name, name)) for name in names}
        parts[server.name] = toolset, callers
    return parts[servers[0].name] if len(servers) == 1 else _joined(parts)


def _joined(parts: dict[str, tuple[ToolSet, Callers]]) -> tuple[ToolSet, Callers]:
    ids = {api_spelling(server): server for server in parts}
    if len(ids) < len(parts):  # Two ids have one spelling, so their tools' names will end in digests.
        ids = {server: server for server in parts}
    merged = namespace({prefix: parts[server][0].tools for prefix, server in ids.items()})
    if not 0 < len(merged.tools) <= MAX_TOOLS:
        raise InputError(f"The servers have {len(merged.tools):,} tools. A set takes 1 to {MAX_TOOLS:,}.")
    instructions = (
        f"About the tools whose names begin {api_spelling(server)}__:\n{part.instructions}"
        for server, (part, _) in parts.items()
        if part.instructions
    )
    joined, callers = ToolSet(merged.tools, "\n\n".join(instructions)), {}
    for name, (prefix, own) in merged.routes.items():
        part, calls = parts[ids[prefix]]
        joined.servers[name], callers[name] = ids[prefix], calls[own]
        if own in part.hints:
            joined.hints[name] = part.hints[own]
        if own in part.renamed:
            joined.renamed[name] = part.renamed[own]
    return joined, callers
