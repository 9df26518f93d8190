"""A request and its reply, as they travel."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import quote

from toolcourse.api.messages import as_sent
from toolcourse.base import Json, digest

MESSAGES = "/v1/messages"
COUNT = f"{MESSAGES}/count_tokens"
ORIGIN = "http://model.invalid"  # stands in for the real host, which is never stored
TAKE = "x-toolcourse-take"
MAX_TOKENS = 4096  # thinking counts toward it
_READ_IN_ORDER = {"input_schema", "input_examples", "input"}  # the model sees these keys in the order given
_FOR_THE_SDK = ("extra_headers", "extra_body", "timeout")
_BLOCKS: dict[str, dict[str, type]] = {
    "text": {"text": str},
    "tool_use": {"id": str, "name": str, "input": object},  # a toolbox answers bad arguments
    "server_tool_use": {"id": str, "name": str},
}


@dataclass(frozen=True)
class Question:
    """All that identifies a request. `take` tells apart repeats of the same body."""

    path: str
    body: Json
    take: str = ""

    @classmethod
    def of(cls, model: str, /, take: str = "", **request: Any) -> "Question":
        """What the SDK would send for these arguments."""
        sent = {k: v for k, v in with_defaults(model, request).items() if k not in _FOR_THE_SDK}
        sent |= request.get("extra_body") or {}
        return cls(MESSAGES, as_sent(sent), quote(take))

    @cached_property
    def text(self) -> str:
        # `metadata` holds an account's user id, and the model never sees it.
        body = {name: value for name, value in self.body.items() if name != "metadata"}
        return json.dumps(_ordered(body), separators=(",", ":"))

    @cached_property
    def key(self) -> str:
        return digest(f"{self.path}\n{self.take}\n{self.text}")

    def mark(self, content: Any, place: int | None = None) -> str:
        """Names an assistant turn at a place in this conversation, by default the reply's.

        It is the same in the reply and in any later request that quotes it.
        """
        turns = self.body.get("messages") or []
        blocks = [{"text": content}] if isinstance(content, str) else content or []
        said = [b["id"] for b in blocks if "id" in b] or "".join(b.get("text") or "" for b in blocks)
        return digest(json.dumps([_ordered(turns[:1]), len(turns) if place is None else place, said]))

    def quoted(self) -> Iterator[str]:
        """The marks of the assistant turns in this request."""
        for place, turn in enumerate(self.body.get("messages") or []):
            if turn.get("role") == "assistant":
                yield self.mark(turn.get("content"), place)


@dataclass(frozen=True)
class Answer:
    """A reply's bytes, unedited."""

    body: bytes
    content_type: str = "application/json"

    @cached_property
    def message(self) -> Json:
        """The reply as an object, or an empty one if it cannot be read."""
        try:
            text = self.body.decode()
            found = _assembled(text) if "event-stream" in self.content_type else json.loads(text)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return {}
        return found if isinstance(found, dict) else {}

    def suits(self, question: Question) -> bool:
        """Whether this is a complete, well-formed reply of the kind that was asked for."""
        if question.path == COUNT:
            return isinstance(self.message.get("input_tokens"), int)
        blocks, stop = self.message.get("content"), self.message.get("stop_reason")
        return (
            isinstance(blocks, list)
            and all(map(_is_block, blocks))
            and isinstance(stop, str)
            and (stop != "tool_use" or any(block["type"].endswith("tool_use") for block in blocks))
            and _is_usage(self.message.get("usage") or {})
        )

    @property
    def usage(self) -> Json:
        """What the reply says that it used, or nothing if it does not say."""
        usage = self.message.get("usage") or {}
        return usage if _is_usage(usage) and usage.get("output_tokens") is not None else {}

    @property
    def awaits_more(self) -> bool:
        """Whether the conversation cannot end here."""
        return self.message.get("stop_reason") in ("tool_use", "pause_turn")

    @property
    def perishes(self) -> bool:
        """A program that waits in a container takes one result, and only for a few minutes."""
        return self.awaits_more and bool(self.message.get("container"))

    def is_cut_short(self, question: Question) -> bool:
        """A reply that reaches a limit which the caller lowered is what was asked for."""
        stop = self.message.get("stop_reason")
        lowered = question.body.get("max_tokens", MAX_TOKENS) < MAX_TOKENS
        return stop == "schema_enforcement_failed" or (stop == "max_tokens" and not lowered)


def with_defaults(model: str, request: Json) -> Json:
    return {"model": model, "max_tokens": MAX_TOKENS, **request}


def _ordered(value: Any) -> Any:
    if isinstance(value, dict):
        return {k: value[k] if k in _READ_IN_ORDER else _ordered(value[k]) for k in sorted(value)}
    return [_ordered(item) for item in value] if isinstance(value, list) else value


def _is_block(block: Any) -> bool:
    if not isinstance(block, dict) or not isinstance(block.get("type"), str):
        return False
    needs = _BLOCKS.get(block["type"], {})
    return all(name in block and isinstance(block[name], kind) for name, kind in needs.items())


def _is_usage(usage: Any) -> bool:
    """Any count may be missing or null."""
    if not isinstance(usage, dict):
        return False
    counts = (count or 0 for name, count in usage.items() if name.endswith("_tokens"))
    return all(isinstance(count, int) and count >= 0 for count in counts)


def _assembled(stream: str) -> Json:
    """Enough of a streamed message to judge and price it. A stream that broke off gives nothing."""
    message: Json = {}
    for event in map(json.loads, re.findall(r"(?m)^data:(.*)$", stream)):
        match event["type"]:
            case "message_start":
                message = event["message"]
            case "content_block_start":
                message["content"].append(event["content_block"])
            case "content_block_delta" if "text" in event["delta"]:
                message["content"][event["index"]]["text"] += event["delta"]["text"]
            case "message_delta":
                totals = {name: n for name, n in (event.get("usage") or {}).items() if n is not None}
                message |= event["delta"] | {"usage": (message.get("usage") or {}) | totals}
            case "message_stop":
                return message
    return {}
