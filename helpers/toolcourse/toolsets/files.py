"""Reading a user's JSON and YAML, within limits that no real file comes near."""

import json
import re
from pathlib import Path
from typing import Any

from toolcourse.api.schemas import shown
from toolcourse.base import InputError, Json

MAX_BYTES = 20_000_000
MAX_UNPACKED = 5 * MAX_BYTES
MAX_VALUES = 2_000_000
MAX_DEPTH = 64
MAX_TOOLS = 5_000
MAX_ROWS = 100_000
TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep"


def read_bytes(path: Path) -> bytes:
    """The whole file, unless it is missing, blank or over the limit."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES // 10**6} MB. Split it.")
    if not data.strip():
        raise InputError(f"{path}: the file is empty.")
    return data


def read_text(path: Path) -> str:
    """UTF-8, with or without a byte-order mark."""
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: not UTF-8 text. Save it as UTF-8 (Excel: CSV UTF-8)."
        ) from None


def read_data(path: Path) -> Any:
    """A YAML file, by its suffix, or else a JSON one."""
    data = read_bytes(path)
    return (
        _parse_yaml(data, str(path))
        if path.suffix.lower() in (".yaml", ".yml")
        else parse_json(data, str(path))
    )


def parse_json(text: str | bytes, where: str) -> Any:
    """Strict JSON: a key given twice is refused, since one of its values would be lost."""
    try:
        return plain(json.loads(text, object_pairs_hook=_unique), where)
    except RecursionError:
        raise InputError(f"{where}: {TOO_DEEP}.") from None
    except json.JSONDecodeError as error:
        found = shown(error.doc[max(0, error.pos - 15) : error.pos + 15])
        remedy = "JSON allows no comments, code fences or trailing commas."
        raise InputError(f"{where}: not valid JSON: {error}, near {found}. {remedy}") from None
    except ValueError as error:
        raise InputError(f"{where}: not valid JSON: {error}.") from None


def plain(data: Any, where: str) -> Any:
    """A copy made of JSON's own types, so that nothing later need fear its depth or fail to send it."""
    level = [data]
    for _ in range(MAX_DEPTH + 1):
        # Keyed by identity, so that a structure which contains itself cannot multiply.
        nested = {id(x): x for x in level if isinstance(x, dict | list | tuple)}.values()
        level = [child for x in nested for child in (x.values() if isinstance(x, dict) else x)]
    if nested:
        raise InputError(f"{where}: {TOO_DEEP}.")
    try:
        return json.loads(json.dumps(data, allow_nan=False, ensure_ascii=False).encode())
    except (TypeError, ValueError) as error:
        raise InputError(f"{where}: holds a value that JSON cannot carry: {error}.") from None


def _unique(pairs: list[tuple[str, Any]]) -> Json:
    found: Json = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {shown(key)} appears twice in one object")
        found[key] = value
    return found


# YAML 1.1 reads NO as false, 2026-04-17 as a date and 12:30 as 750. In a schema they are all text.
_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]*)",
    "float": r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}


def _parse_yaml(data: bytes, where: str) -> Any:
    import yaml

    class Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
        yaml_implicit_resolvers = {  # noqa: RUF012
            None: [
                (f"tag:yaml.org,2002:{tag}", re.compile(rf"(?:{form})\Z")) for tag, form in _SCALARS.items()
            ]
        }

        def construct_document(self, root: yaml.Node) -> Any:
            _refuse_repeated_keys(root)
            return super().construct_document(root)

    try:
        _measure_yaml(yaml.parse(data, Loader))
        return plain(yaml.load(data, Loader), where)
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, RecursionError) as error:
        reason = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
        raise InputError(f"{where}: cannot be read as YAML: {reason[:300]}.") from None


def _measure_yaml(events: Any) -> None:
    """Refuse deep nesting and alias bombs from the parser's events, before anything is built."""
    import yaml

    weight = MAX_UNPACKED // MAX_VALUES
    total = 0
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in events:
        if isinstance(event, yaml.AliasEvent):
            total += sizes.get(event.anchor, 0)
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = weight + len(event.value)
            total += sizes[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
            total += weight
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = total - before
        if len(opened) > MAX_DEPTH:
            raise ValueError(TOO_DEEP)
        if total > MAX_UNPACKED:
            raise ValueError(
                f"with its aliases expanded it passes {MAX_VALUES:,} values or {MAX_UNPACKED // 10**6} MB"
            )


def _refuse_repeated_keys(root: Any) -> None:
    stack, seen = [root], set()
    while stack:
        if (node := stack.pop()) in seen:
            continue
        seen.add(node)
        if node.id == "mapping":
            _unique([(key.value, None) for key, _ in node.value if key.id == "scalar" and key.value != "<<"])
            stack += [value for _, value in node.value]
        elif node.id == "sequence":
            stack += node.value
