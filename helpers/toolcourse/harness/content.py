"""From what a handler returned to what a model can be sent."""

import dataclasses
import json
from collections import deque
from collections.abc import Iterator, Set, ValuesView
from datetime import date, time, timedelta
from enum import Enum
from ipaddress import IPv4Address, IPv6Address
from itertools import islice
from numbers import Number
from pathlib import PurePath
from typing import Any, TypeVar, cast
from uuid import UUID

from toolcourse.base import Json

T = TypeVar("T")
MAX_ITEMS = 1_000_000  # An iterator may never end.
WRITTEN_AS_TEXT = (date, time, timedelta, Number, UUID, PurePath, IPv4Address, IPv6Address)


@dataclasses.dataclass(frozen=True)
class Blocks:
    """Content blocks, such as `search_result`, to send as they are. A bare list would be sent as JSON."""

    blocks: list[Json]


def content_of(value: object) -> str | list[Json]:
    """What a handler returned, as the content of a `tool_result`. TypeError if it has no JSON form."""
    if isinstance(value, str):
        return sendable(value)
    if isinstance(value, Blocks):
        return list(sendable(value.blocks))
    return json.dumps(sendable(value), ensure_ascii=False)


def sendable(value: T) -> T:
    """A copy in plain, valid JSON. Half an emoji becomes U+FFFD, and NaN and Infinity become text."""
    text = json.dumps(value, ensure_ascii=False, default=_plainer)
    return cast(
        T, json.loads(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"), parse_constant=str)
    )


def _plainer(value: Any) -> object:
    """One step nearer to JSON. Never `str()` of just anything: that drops data, and can hold secrets."""
    if isinstance(value, Enum):
        return value.value
    if hasattr(value, "model_dump"):  # pydantic
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "keys"):  # any mapping, a database row, a pandas table
        return dict(value)
    if hasattr(value, "tolist") and not isinstance(plain := value.tolist(), type(value)):  # numpy
        return plain
    if isinstance(value, WRITTEN_AS_TEXT):
        return str(value)
    if isinstance(value, Set):  # Its order changes from run to run, and would spoil a recording.
        return sorted(value, key=repr)
    if isinstance(value, Iterator | ValuesView | range | deque):
        if len(items := list(islice(value, MAX_ITEMS + 1))) > MAX_ITEMS:
            raise TypeError(f"A result can hold at most {MAX_ITEMS:,} items.")
        return items
    raise TypeError(
        f"A {type(value).__name__} cannot be sent to a model. Return text, or data that JSON can hold."
    )


def cut(content: str | list[Json], limit: int) -> str | list[Json]:
    """At most `limit` characters of text, and then a note if there was more. Images are left whole."""
    blocks = [{"text": content}] if isinstance(content, str) else sendable(content)
    size = 0
    for holder, key in _texts(blocks):
        room, size = max(0, limit - size), size + len(holder[key])
        holder[key] = holder[key][:room] if room else "…"  # The API refuses an empty text.
    if size <= limit:
        return content
    note = (
        f"[Cut short: this is the first {limit:,} of the result's {size:,} characters, and the rest was not "
        "sent. A call that asks for less, with a filter, a smaller range or one page, would fit.]"
    )
    return (
        f"{blocks[0]['text']}\n{note}"
        if isinstance(content, str)
        else [*blocks, {"type": "text", "text": note}]
    )


def _texts(node: object) -> Iterator[tuple[Json, str]]:
    """Where blocks hold text, as (object, key): text blocks at any depth, and plain-text documents."""
    if isinstance(node, dict):
        for key in ("text", "data") if node.get("type") == "text" else ("text", "content"):
            if isinstance(node.get(key), str):
                yield node, key
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _texts(child)
