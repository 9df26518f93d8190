"""Reading a user's files, and writing new ones. No message quotes a value, which may be a secret."""

import io
import json
import logging
import re
import tomllib
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import jsonc
from bs4 import UnicodeDammit

from toolcourse.api.quoting import printable, shown
from toolcourse.base import InputError, Json
from toolcourse.paths import check_writable
from toolcourse.toolsets.limits import MAX_BYTES, MAX_DEPTH, MAX_ROWS, TOO_DEEP

T = TypeVar("T")

YAML = (".yaml", ".yml")
JSON_LINES = (".jsonl", ".ndjson")
WINDOWS = "windows-1252"
# Almost any bytes are valid Windows-1252. These are what another script, or damaged UTF-8, looks like in it.
NOT_WESTERN = re.compile(r"[^\x01-\x7f]{5}|Ã[\xa1-\xbf]|â€|\0")


def notice(text: str) -> None:
    """Tell the user, on standard error, of something that does not stop the reading."""
    logging.getLogger("toolcourse").warning("%s", printable(text))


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
    """UTF-8, UTF-16 with a byte-order mark, or the Windows-1252 of Excel's plain CSV."""
    decoded = UnicodeDammit(read_bytes(path), user_encodings=["utf-8", WINDOWS])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or ""
    if encoding.startswith("utf") and "\0" not in text and not decoded.contains_replacement_characters:
        return text
    if encoding != WINDOWS or NOT_WESTERN.search(text):
        raise InputError(f"{path}: its encoding cannot be told. Save it as UTF-8 (Excel: CSV UTF-8).")
    notice(f"{path}: read as Western European Windows text. If it is not, save it as UTF-8.")
    return text


def read_data(path: Path) -> Any:
    """YAML, TOML or JSON Lines, by the file's suffix, or else JSON."""
    text, suffix, where = read_text(path), path.suffix.lower(), str(path)
    if suffix in YAML:
        from toolcourse.toolsets.yaml_text import parse_yaml

        return plain(parse_yaml(text, where), where)
    if suffix in JSON_LINES:
        lines = enumerate(io.StringIO(text, newline=None), 1)
        filled = limited(((n, line) for n, line in lines if line.strip()), where)
        return [parse_json(line, f"{where}, row {n}") for n, line in filled]
    if suffix == ".toml":
        try:
            return plain(tomllib.loads(text), where)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{where}: not valid TOML: {error}.") from None
    return parse_json(text, where)


def read_list(path: str | Path, noun: str, key: str = "") -> list[tuple[str, Json]]:
    """A file's objects, each with its place, such as "tasks.yaml, task 3". The list may be under a key."""
    data = read_data(Path(path).expanduser())
    if isinstance(data, dict):
        lists = [name for name, value in data.items() if isinstance(value, list) and _objects(value)]
        if key and key in map(str.lower, data):  # One object alone, whose own lists are its fields.
            data = [data]
        elif len(lists) == 1:
            data = data[lists[0]]
        elif (plural := f"{key or noun}s") in lists:
            notice(f"{path}: of the lists {shown(lists)}, only {shown(plural)} was read.")
            data = data[plural]
    if not isinstance(data, list):
        raise InputError(f"{path}: expected one list, with an object for each {noun}, not {outline(data)}.")
    if not data:
        raise InputError(f"{path}: the list is empty. Add an object for each {noun}.")
    placed = [(f"{path}, {noun} {n}", item) for n, item in enumerate(limited(data, str(path)), 1)]
    for where, item in placed:
        if not isinstance(item, dict):
            raise InputError(f"{where}: expected an object, not {outline(item)}.")
    return placed


def _objects(values: list[Any]) -> bool:
    return any(isinstance(value, dict) for value in values)


def outline(value: Any) -> str:
    """What sort of thing a value is, for a message."""
    if isinstance(value, dict):
        return f"an object with the keys {shown(list(value))}"
    return "a list" if isinstance(value, list) else "text" if isinstance(value, str) else shown(value)


def limited(rows: Iterable[T], name: str) -> list[T]:
    """All the rows, unless there are too many."""
    kept = list(islice(rows, MAX_ROWS + 1))
    if len(kept) > MAX_ROWS:
        raise InputError(f"{name}: more than the limit of {MAX_ROWS:,} rows. Split it.")
    return kept


def parse_json(text: str, where: str) -> Any:
    """JSON, with comments and trailing commas. A key given twice is refused, as a value would be lost."""
    try:
        return plain(jsonc.loads(text, object_pairs_hook=_unique), where)
    except RecursionError:
        raise InputError(f"{where}: {TOO_DEEP}.") from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno} column {error.colno}" + ", not counting /* comments */" * ("/*" in text)
        remedy = 'JSON needs straight "double quotes", and allows no code fence'
        raise InputError(f"{where}: not valid JSON: {error.msg} ({place}). {remedy}.") from None
    except ValueError as error:
        raise InputError(f"{where}: not valid JSON: {error}.") from None


def plain(data: Any, where: str) -> Any:
    """A copy made of JSON's own types, so that nothing later need fear its depth or fail to send it."""
    level = [data]
    for _ in range(MAX_DEPTH + 1):
        # Keyed by identity, so that a structure which contains itself cannot multiply.
        nested = {id(x): x for x in level if isinstance(x, dict | list | tuple)}.values()
        level = [child for x in nested for child in (x.values() if isinstance(x, dict) else x)]
        if not nested:
            break
    else:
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


def data_text(data: Any, suffix: str) -> str:
    """What `read_data` reads back from a file with that suffix: YAML, JSON Lines, or else JSON."""
    if suffix.lower() in YAML:
        from toolcourse.toolsets.yaml_text import dump_yaml

        return dump_yaml(data)
    if suffix.lower() in JSON_LINES:
        return "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in data)
    return json.dumps(data, indent=2, ensure_ascii=False) + "\n"


def check_new(path: Path, suffixes: Iterable[str] = ()) -> None:
    """Refuse a file that exists, has none of `suffixes` or could not be written, before work is paid for."""
    if (known := list(suffixes)) and path.suffix.lower() not in known:
        raise InputError(f"{path}: the name must end in one of {', '.join(known)}.")
    if path.exists() or path.is_symlink():
        raise InputError(f"{path} exists already, and is never replaced. Choose another name.")
    check_writable(path.parent, path)


def write_new(path: Path, data: bytes) -> None:
    """Write a file that does not exist yet, whole or not at all."""
    check_new(path)
    file = path.open("xb")
    try:
        with file:
            file.write(data)
    except BaseException:
        path.unlink()
        raise
