"""What broke a cached prefix. The cache covers tools, then system, then messages, in that order."""

import json
from itertools import takewhile, zip_longest
from typing import Any

from toolcourse.api.messages import blocks_of
from toolcourse.api.quoting import shown
from toolcourse.base import Json

EVERYTHING = "Nothing cached can be reused."
THINKING = ("thinking", "redacted_thinking")
STALE_THINKING = (
    "The thinking blocks after the change are no longer valid, so the API may refuse the request."
)


def prefix_change(before: Json, after: Json) -> str | None:
    """The first change that spoils the cache, or None if `after` only carries on from `before`.

    The whole of `before` is taken to be cached, so moving a `cache_control` mark is no change.
    """
    old, new = before.get("model"), after.get("model")
    if old != new:
        return f"The model changed from {shown(old)} to {shown(new)}. {EVERYTHING}"
    head, setting = _head_change(before, after), _setting_change(before, after)
    earlier, later = _conversation(before), _conversation(after)
    kept = sum(1 for _ in takewhile(lambda pair: pair[0][1] == pair[1][1], zip(earlier, later, strict=False)))
    edit = None
    if kept < len(earlier):
        edit = (
            f"messages.{earlier[kept][0]} was changed or removed. The cache cannot be reused from there on."
        )
    change, unsettled = head or setting or edit, later if head else later[kept:] if edit else []
    if any(block.get("type") in THINKING for _, (_, block) in unsettled):
        return f"{change} {STALE_THINKING}"
    return change


def _head_change(before: Json, after: Json) -> str | None:
    if change := _tools_change(_loaded(before), _loaded(after)):
        return f"{change} {EVERYTHING}"
    if _blocks(before.get("system")) != _blocks(after.get("system")):
        return "The system prompt changed. Only the cached tools can be reused."
    return None


def _setting_change(before: Json, after: Json) -> str | None:
    old, new = (
        {
            "speed": request.get("speed") or "standard",
            "tool_choice": request.get("tool_choice") or {"type": "auto"},
            "thinking": request.get("thinking"),
            "effort": (request.get("output_config") or {}).get("effort"),
        }
        for request in (before, after)
    )
    changed = next((name for name in old if old[name] != new[name]), None)
    return changed and f"{changed} changed. The cached messages cannot be reused."


def _loaded(request: Json) -> list[Json]:
    """Deferred tools stay out of the model's context, and so out of the prefix."""
    return [tool for tool in request.get("tools") or () if not tool.get("defer_loading")]


def _tools_change(before: list[Json], after: list[Json]) -> str | None:
    old, new = (
        [shown(tool.get("name", tool.get("type")), 140) for tool in tools] for tools in (before, after)
    )
    for first, second, was, now in zip_longest(old, new, before, after):
        if first != second:
            if first and first not in new:
                return f"The tool {first} was removed."
            if second not in old:
                return f"The tool {second} was added."
            return f"The order of the tools changed: {second or 'nothing'} is where {first or 'nothing'} was."
        for key in was | now:
            # Compared as text, since the order of a schema's keys reaches the prompt.
            if key != "cache_control" and json.dumps(was.get(key)) != json.dumps(now.get(key)):
                order = "order of keys in the " if was.get(key) == now.get(key) else ""
                return f"The {order}{key} of the tool {first} changed."
    return None


def _conversation(request: Json) -> list[tuple[int, tuple[str, Json]]]:
    messages = enumerate(request.get("messages") or ())
    return [(n, (message["role"], block)) for n, message in messages for block in _blocks(message["content"])]


def _blocks(content: Any) -> list[Json]:
    blocks = blocks_of({"content": content})
    # dict() also takes the SDK's own blocks, as found in `reply.content`.
    kept = [
        {k: v for k, v in dict(block).items() if k != "cache_control" and v is not None} for block in blocks
    ]
    return [block | {"input": json.dumps(block["input"])} if "input" in block else block for block in kept]
