"""A Messages request as plain values, or the reason that it is refused."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any

from toolcourse.api.rules import request_errors
from toolcourse.base import Json

_FIELDS = {"model", "max_tokens", "messages", "system", "tools", "tool_choice", "metadata"}
_TOOL_FIELDS = {"name", "description", "input_schema", "input_examples"}
# Spelling out a default asks for nothing.
_DEFAULTS = {
    "stream": False,
    "thinking": {"type": "disabled"},
    "strict": False,
    "defer_loading": False,
    "allowed_callers": ["direct"],
    "type": "custom",
}


class Refusal(Exception):
    """Becomes a 400."""


@dataclass(frozen=True)
class Message:
    """Its blocks are text, calls and results. A result's content is plain `text`."""

    role: str
    blocks: tuple[Json, ...]


@dataclass(frozen=True)
class Conversation:
    messages: tuple[Message, ...]
    tools: tuple[Json, ...] = ()
    system: str = ""
    choice: str = "auto"
    forced: str = ""
    parallel: bool = True

    @property
    def offered(self) -> tuple[Json, ...]:
        """The tools that the model is shown."""
        return () if self.choice == "none" else self.tools


def parse(body: Json) -> Conversation:
    _refuse_unknown(body, _FIELDS)
    tools, messages = body.get("tools") or [], body.get("messages")
    if not isinstance(tools, list) or not isinstance(messages, list) or not messages:
        raise Refusal("messages must be a list of at least one message, and tools a list")
    if problems := request_errors(body):
        raise Refusal("; ".join(problems[:5]))
    for tool in tools:
        if tool.get("type") not in (None, "custom"):
            raise _lacks(f"the tool type {tool['type']}")
        _refuse_unknown(tool, _TOOL_FIELDS)
    if any(message["role"] == "system" for message in messages):
        raise _lacks("system messages inside a conversation")
    if messages[-1]["role"] != "user":
        raise _lacks("assistant prefill")
    choice = body.get("tool_choice") or {"type": "auto"}
    if not isinstance(choice, dict) or choice.get("type") not in ("auto", "any", "tool", "none"):
        raise Refusal("tool_choice.type must be auto, any, tool or none")
    if choice["type"] == "any" and not tools:
        raise Refusal("tool_choice any needs at least one tool")
    if choice["type"] == "tool" and choice.get("name") not in [tool["name"] for tool in tools]:
        raise Refusal(f"tool_choice names {choice.get('name')!r}, which is not in tools")
    return Conversation(
        messages=_messages(messages),
        tools=tuple(tools),
        system=_text(body.get("system")),
        choice=choice["type"],
        forced=choice.get("name", ""),
        parallel=not choice.get("disable_parallel_tool_use"),
    )


def _lacks(feature: str) -> Refusal:
    return Refusal(f"The local endpoint does not support {feature}. It needs the claude back end.")


def _refuse_unknown(fields: Json, known: set[str]) -> None:
    for name, value in fields.items():
        if name not in known and value is not None and value != _DEFAULTS.get(name):
            raise _lacks(name)


def _blocks(content: Any) -> list[Json]:
    blocks: list[Json] = [{"type": "text", "text": content}] if isinstance(content, str) else content or []
    if not isinstance(blocks, list) or not all(isinstance(block, dict) for block in blocks):
        raise Refusal("content must be a string or a list of blocks")
    if any(block.get("cache_control") for block in blocks):
        raise _lacks("cache_control")
    return blocks


def _text(content: Any) -> str:
    blocks = _blocks(content)
    for block in blocks:
        if block.get("type") != "text":
            raise _lacks(f"{block.get('type')} blocks")
        if not isinstance(block.get("text"), str):
            raise Refusal("a text block needs text")
    return "\n".join(block["text"] for block in blocks)


def _block(block: Json) -> Json:
    if block.get("type") == "tool_use":
        return {"type": "tool_use", "name": block["name"], "input": block["input"]}
    if block.get("type") == "tool_result":
        failed = bool(block.get("is_error"))
        return {"type": "tool_result", "text": _text(block.get("content")), "is_error": failed}
    return {"type": "text", "text": _text([block])}


def _messages(messages: list[Json]) -> tuple[Message, ...]:
    """Neighbours with one role are one turn, as they are to the API."""
    turns = tuple(
        Message(role, tuple(_block(block) for message in group for block in _blocks(message["content"])))
        for role, group in groupby(messages, lambda message: message["role"])
    )
    if not all(turn.blocks for turn in turns):
        raise Refusal("messages must not be empty")
    return turns
