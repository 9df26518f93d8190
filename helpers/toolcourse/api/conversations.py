"""The conversations that the Messages API rejects with a 400."""

from collections.abc import Iterator, Sequence
from itertools import dropwhile, groupby
from typing import Any

from toolcourse.api.messages import blocks_of
from toolcourse.api.quoting import shown
from toolcourse.base import Json

# What a block must carry, and whose turn it belongs in. Other kinds of block are left to the server.
BLOCKS: dict[str, tuple[dict[str, type], str | None]] = {
    "text": ({"text": str}, None),
    "tool_use": ({"id": str, "name": str, "input": dict}, "assistant"),
    "tool_result": ({"tool_use_id": str}, "user"),
}


def conversation_errors(messages: Any) -> list[str]:
    """Why the API would refuse these messages, given as plain JSON."""
    if not isinstance(messages, list | tuple) or not messages:
        return ["messages must be a list of at least one message."]
    last = len(messages) - 1
    malformed = [
        f"messages.{n}: {x}" for n, each in enumerate(messages) for x in _message_faults(each, n == last)
    ]
    return malformed or list(_pairing_faults(messages))


def _message_faults(message: Any, last: bool) -> Iterator[str]:
    if not isinstance(message, dict) or message.get("role") not in ("user", "assistant", "system"):
        yield f'a message must be an object whose role is "user" or "assistant", not {shown(message)}.'
    elif not isinstance(content := message.get("content"), str | list):
        yield f"content must be text or a list of blocks, not {shown(content)}."
    elif not content and not (last and message["role"] == "assistant"):
        yield "content cannot be empty, except in a final assistant message."
    elif isinstance(content, list):
        for block in content:
            yield from _block_faults(block, message["role"])


def _block_faults(block: Any, role: str, inner: bool = False) -> Iterator[str]:
    if not isinstance(block, dict) or not isinstance(kind := block.get("type"), str):
        yield f"a block must be an object with a type, not {shown(block)}."
        return
    fields, owner = BLOCKS.get(kind, ({}, None))
    for key, expected in fields.items():
        if not isinstance(block.get(key), expected):
            yield f"a {kind} block needs {key} as {'text' if expected is str else 'an object'}."
    if owner and (inner or role != owner):
        yield f"a {kind} block belongs directly in a message from the {owner}."
    elif kind == "tool_result":
        content = block.get("content")
        if not isinstance(content, str | list | None):
            yield f"a tool_result's content must be text or a list of blocks, not {shown(content)}."
        elif block.get("is_error") and not content:
            yield "a tool_result with is_error needs content that says what failed."
        elif isinstance(content, list):
            for part in content:
                yield from _block_faults(part, role, inner=True)


def _pairing_faults(messages: Sequence[Json]) -> Iterator[str]:
    spoken = [(n, message) for n, message in enumerate(messages) if message["role"] != "system"]
    waiting: dict[str, int] = {}
    # The API joins neighbouring messages from one role into a single turn.
    for role, turn in groupby(spoken, key=lambda pair: pair[1]["role"]):
        blocks = [(n, block) for n, message in turn for block in blocks_of(message)]
        for n, block in blocks:
            if block["type"] == "tool_use":
                if block["id"] in waiting:
                    yield f"messages.{n}: two tool_use blocks have the id {shown(block['id'])}."
                waiting[block["id"]] = n
            elif block["type"] == "tool_result" and waiting.pop(block["tool_use_id"], None) is None:
                call = shown(block["tool_use_id"])
                yield f"messages.{n}: tool_result {call} has no unanswered tool_use in the turn before it."
        if role == "user":
            for n, block in dropwhile(lambda pair: pair[1]["type"] == "tool_result", blocks):
                if block["type"] == "tool_result":
                    yield f"messages.{n}: tool_result blocks must come before any other content."
            if waiting:
                break
    for call, n in waiting.items():
        yield f"messages.{n}: tool_use {shown(call)} has no tool_result in the next message."
