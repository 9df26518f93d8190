"""Several servers' tools in one set, under names that are valid and cannot clash."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from toolcourse.api.quoting import shown
from toolcourse.api.rules import anthropic_defined
from toolcourse.base import InputError, Json, digest

# The older and shorter of the API's two limits, which other Messages servers may still apply.
LONGEST = 64
DIGEST = 12


@dataclass(frozen=True)
class Namespaced:
    """The tools to send, and for each new name its server's id and the name that the server knows."""

    tools: list[Json]
    routes: dict[str, tuple[str, str]]


def namespace(servers: Mapping[str, Sequence[Json]]) -> Namespaced:
    """Rename each tool `server__tool`. Key `servers` by ids of your own, not by the names they report.

    A description that names a sibling, as a boundary does, is updated to match.
    """
    plain = Counter(f"{server}__{tool.get('name')}" for server, tools in servers.items() for tool in tools)
    merged = Namespaced([], {})
    for server, tools in servers.items():
        renamed: dict[str, str] = {}
        for tool in tools:
            name = tool.get("name")
            if not isinstance(name, str) or anthropic_defined(tool):
                raise InputError(
                    f"{shown(server)}: {shown(name)} cannot be renamed. Add it to the set afterwards."
                )
            joined = f"{server}__{name}"
            fits = api_spelling(joined) == joined and len(joined) <= LONGEST and plain[joined] == 1
            renamed[name] = joined if fits else _with_digest(joined, [server, name])
            if renamed[name] in merged.routes:
                raise InputError(f"{shown(server)}: the name {shown(name)} is taken twice. Remove one.")
            merged.routes[renamed[name]] = (server, name)
        merged.tools.extend(_renamed(tool, renamed) for tool in tools)
    return merged


def undotted(tools: Sequence[Json]) -> list[Json]:
    """MCP allows dots and slashes in a name and the API does not, so a host sends `a.b` as `a_b`."""
    names = {tool["name"] for tool in tools if isinstance(tool.get("name"), str)}
    taken = Counter(map(api_spelling, names))
    renamed = {
        name: api_spelling(name) if taken[api_spelling(name)] == 1 else _with_digest(name, [name])
        for name in names
        if re.fullmatch(r"[\w./-]+", name, re.ASCII) and api_spelling(name) != name
    }
    return [
        _renamed(tool, renamed) if renamed and isinstance(tool.get("name"), str) else tool for tool in tools
    ]


def api_spelling(name: str) -> str:
    """With `_` for each character that the API allows in no name."""
    return re.sub(r"[^a-zA-Z0-9_-]", "_", name)


def _with_digest(name: str, identity: list[str]) -> str:
    # A digest, where a counter would make names depend on the order in which tools are listed.
    return f"{api_spelling(name)[: LONGEST - DIGEST - 1]}_{digest(json.dumps(identity), DIGEST)}"


def _renamed(tool: Json, names: dict[str, str]) -> Json:
    def swap(token: re.Match[str]) -> str:
        # A bare word such as "search" may be only English, unless it is in backticks.
        ordinary = (
            token[0].isalpha() and token[0].islower() and not token.string.endswith("`", 0, token.start())
        )
        return token[0] if ordinary else names.get(token[0], token[0])

    copy = tool | {"name": names.get(tool["name"], tool["name"])}
    if isinstance(tool.get("description"), str):
        copy["description"] = re.sub(r"[\w-]+(?:\.[\w-]+)*", swap, tool["description"])
    return copy
