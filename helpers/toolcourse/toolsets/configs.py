"""How to reach an MCP server: from `mcp:COMMAND`, a URL, or the config file of an editor or a desktop app."""

import os
import re
import shlex
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from toolcourse.api.quoting import shown
from toolcourse.base import InputError, Json
from toolcourse.toolsets.files import notice, outline
from toolcourse.toolsets.limits import MAX_SERVERS
from toolcourse.toolsets.tables import cell_text

URL = ("http://", "https://")
SECTIONS = ("mcpServers", "servers", "mcp_servers", "context_servers", "mcp.servers", "mcp")
URL_KEYS = ("url", "serverUrl", "httpUrl")
HIDDEN = "[hidden]"


@dataclass(frozen=True, repr=False)
class Server:
    """A command to start, or a URL. Only `name` is fit to print: any other part may hold a token."""

    name: str
    command: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    cwd: Path | None = None
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    sse: bool = False
    advice: str = "Check that it runs."

    def __post_init__(self) -> None:
        for header, value in self.headers.items():
            if not (value.isascii() and value.isprintable() and value == value.strip()):
                raise InputError(
                    f"The MCP server {shown(self.name)}: the header {shown(header)} holds a line break, "
                    "a space at one end, or a character outside ASCII."
                )

    def hide(self, text: str) -> str:
        """The server's words, without the values that we gave it."""
        url = urlsplit(self.url)
        values = [*self.env.values(), *self.headers.values(), url.password or ""]
        values += [value for _, value in parse_qsl(url.query)]
        parts = {part for value in values for part in [value, *value.split()[1:]] if part.strip()} | {
            self.url
        }
        # A short value, such as 1, is hidden only where it stands alone.
        patterns = [
            re.escape(part) if len(part) > 3 else rf"(?<!\w){re.escape(part)}(?!\w)"
            for part in sorted(filter(None, parts), key=len, reverse=True)
        ]
        return re.sub("|".join(patterns), HIDDEN, text) if patterns else text


def named_server(source: str) -> Server:
    """From a URL, `mcp:[HEADER=value ...] URL` or `mcp:[VARIABLE=value ...] COMMAND`."""
    target = re.sub(r"^mcp:", "", source, flags=re.IGNORECASE).strip()
    try:
        escaped = target.replace("\\", "\\\\") if os.name == "nt" else target
        words = [target] if target.lower().startswith(URL) else shlex.split(escaped)
        settings = {}
        while words and (setting := re.fullmatch(r"([\w-]+)=(.*)", words[0], re.DOTALL)):
            settings[setting[1]] = setting[2]
            del words[0]
        if not words:
            raise ValueError("no command follows mcp:")
        if words[0].lower().startswith(URL):
            return Server(urlsplit(words[0]).hostname or "", url=words[0], headers=settings)
    except ValueError as error:
        raise InputError(f"The MCP server's command or URL cannot be read: {error}.") from None
    return Server(words[0], tuple(words), settings)


def python_server(path: Path) -> Server:
    """A server's own file, run by this Python."""
    advice = f'It must serve over stdio when run. For arguments or another Python, use "mcp:python {path}".'
    return Server(path.name, (sys.executable, str(path.resolve())), advice=advice)


def server_entries(data: Any) -> Json | None:
    """The section of a config file that lists its servers, by id. None if this is no such file."""
    while isinstance(data, dict) and (key := next((key for key in SECTIONS if key in data), None)):
        data = data[key]
        if isinstance(data, list) and all(isinstance(entry, dict) and "name" in entry for entry in data):
            return {str(entry["name"]): entry for entry in data}
        if isinstance(data, dict) and (key != "mcp" or "servers" not in data):
            return data
    entries = list(data.values()) if isinstance(data, dict) else []
    bare = entries and all(isinstance(entry, dict) and {"command", *URL_KEYS} & {*entry} for entry in entries)
    return dict(data) if bare else None


def configured_servers(entries: Json, path: Path, chosen: list[str]) -> list[Server]:
    """The servers named in `chosen`, or else all that are not switched off."""
    if missing := [name for name in chosen if name not in entries]:
        raise InputError(f"{path}: it has no server {shown(missing[0])}, only {shown(list(entries), 200)}.")
    names = list(dict.fromkeys(chosen)) or [name for name, entry in entries.items() if not _off(entry)]
    if not names:
        raise InputError(f"{path}: no server is switched on in it.")
    if len(names) > MAX_SERVERS:
        raise InputError(f"{path}: over the limit of {MAX_SERVERS} servers. Name some, as {path.name}:a,b.")
    folder = path.resolve().parent
    project = folder.parent if folder.name.startswith(".") else folder  # As with .vscode/mcp.json.
    servers = [_server(name, entries[name], project, f"{path}, server {shown(name)}") for name in names]
    advice = f"Check that it runs, or name only the others, as {path.name}:a,b."
    return [replace(server, advice=advice) for server in servers] if len(servers) > 1 else servers


def _off(entry: Any) -> bool:
    return isinstance(entry, dict) and (entry.get("disabled") is True or entry.get("enabled") is False)


def _server(name: str, entry: Any, project: Path, where: str) -> Server:
    if not isinstance(entry, dict):
        raise InputError(f"{where}: expected an object, not {outline(entry)}.")
    if isinstance(nested := entry.get("command"), dict):
        entry = entry | nested | {"command": nested.get("path")}

    def given(kind: Any, wanted: str, *keys: str) -> Any:
        key = next((key for key in keys if entry.get(key) is not None), None)
        if key and not isinstance(entry[key], kind):
            raise InputError(f"{where}: `{key}` must be {wanted}.")
        return entry[key] if key else None

    def text(value: Any) -> str:
        return re.sub(r"\$\{([^{}]*)\}", lambda found: _variable(found[1], project, where), cell_text(value))

    def settings(*keys: str) -> dict[str, str]:
        return {key: text(value) for key, value in (given(dict, "an object", *keys) or {}).items()}

    if url := text(given(str, "text", *URL_KEYS)):
        if not re.match(r"https?://[^\[\]]*$|https?://\[[\da-f:]+\]", url, re.IGNORECASE):
            raise InputError(f"{where}: its URL must be a web address, starting http:// or https://.")
        sse = "sse" in (entry.get("type"), entry.get("transport"))
        return Server(name, url=url, headers=settings("headers", "http_headers"), sse=sse)
    if not (command := given(str | list, "text", "command")):
        raise InputError(f"{where}: it needs a `command` or a `url`.")
    if "envFile" in entry:
        notice(f"{where}: `envFile` is not read. Under `env`, ${{NAME}} passes on a variable of yours.")
    words = [*(command if isinstance(command, list) else [command]), *(given(list, "a list", "args") or [])]
    cwd = project / Path(text(given(str, "text", "cwd"))).expanduser()
    if not cwd.is_dir():
        raise InputError(f"{where}: its `cwd`, {cwd}, is not a folder.")
    return Server(name, tuple(map(text, words)), settings("env", "environment"), cwd)


def _variable(reference: str, project: Path, where: str) -> str:
    """`${NAME}`, `${env:NAME}`, `${NAME:-default}`, and the editors' own names for folders."""
    name, has_default, default = re.sub(r"^(env|input):", "", reference).partition(":-")
    name = re.sub(r"\W", "_", name)
    known = {"workspaceFolder": str(project), "userHome": str(Path.home())} | dict(os.environ)
    if name not in known and not has_default:
        raise InputError(f"{where}: it needs the variable {name}, which is not set. Set it, and try again.")
    return known.get(name) or default
