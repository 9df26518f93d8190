"""Reading a message, or a tool result, in plain JSON."""

import json
from typing import Any

from toolcourse.base import Json


def blocks_of(holder: Json, kind: str | None = None) -> list[Json]:
    """Its blocks, or those of one type. Plain-string content counts as a text block."""
    content = holder.get("content") or []
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [block for block in blocks if kind is None or block["type"] == kind]


def text_in(holder: Json) -> str:
    return "".join(block["text"] for block in blocks_of(holder, "text"))


def as_sent(value: object) -> Any:
    """What the SDK would send for this: tuples are lists, and its own blocks are objects."""
    return json.loads(json.dumps(value, default=lambda block: block.to_dict(mode="json")))


def parsed(text: str) -> Any:
    """A result's JSON or, if it is not JSON, its text."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
