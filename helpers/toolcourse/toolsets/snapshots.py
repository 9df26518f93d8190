"""A tool set as a file, which reads back the same with no server."""

import json
from pathlib import Path

from toolcourse.base import InputError, Json, digest
from toolcourse.paths import write_atomically
from toolcourse.toolsets.files import YAML, check_new, data_text, read_data, write_new
from toolcourse.toolsets.tools import FORMAT, FORMAT_KEY, ToolSet

SUFFIXES = (".json", *YAML)
SNAPSHOT_KEY = "snapshot"


def check_new_toolset(path: str | Path) -> None:
    """Refuse now what `write_toolset` would refuse later."""
    check_new(Path(path).expanduser(), SUFFIXES)


def write_toolset(path: str | Path, toolset: ToolSet) -> None:
    """Write a new JSON or YAML file."""
    check_new_toolset(path)
    write_new(Path(path).expanduser(), _text(toolset, Path(path)).encode())


def write_snapshot(path: str | Path, toolset: ToolSet) -> None:
    """As `write_toolset`, but replaces an earlier snapshot, unless someone has edited that since."""
    path = Path(path).expanduser()
    if not _untouched_snapshot(path):
        check_new_toolset(path)
    write_atomically(path, _text(toolset, path, signed=True))


def _text(toolset: ToolSet, path: Path, signed: bool = False) -> str:
    beside: dict[str, Json] = {"annotations": toolset.hints, "server": toolset.servers}
    tools = [
        tool | {key: known[name] for key, known in beside.items() if (name := str(tool.get("name"))) in known}
        for tool in toolset.tools
    ]
    data = {FORMAT_KEY: FORMAT, "instructions": toolset.instructions, "tools": tools}
    return data_text({SNAPSHOT_KEY: _digest(data)} | data if signed else data, path.suffix)


def _untouched_snapshot(path: Path) -> bool:
    try:
        data = read_data(path)
    except InputError:
        return False
    return isinstance(data, dict) and data.pop(SNAPSHOT_KEY, None) == _digest(data)


def _digest(data: object) -> str:
    return digest(json.dumps(data, sort_keys=True), 16)
