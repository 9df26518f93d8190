"""Which tool does the model call first? Nothing is run: the call itself is the observation."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from toolcourse.api.rules import tool_errors
from toolcourse.base import CourseError, InputError, Json
from toolcourse.evals.measurement import Measurement, Row
from toolcourse.toolsets.requests import Request

if TYPE_CHECKING:
    from anthropic.types import Message

    from toolcourse.client.model import Model

MOST_CALLS = 400_000
CUT_OFF = ("max_tokens", "model_context_window_exceeded", "schema_enforcement_failed")


def check_inputs(tools: Sequence[Json], requests: Sequence[Request]) -> None:
    """Refuse, before anything is paid for, what could only fail or mislead."""
    if not tools or not all(isinstance(tool, dict) for tool in tools):
        raise InputError("The tools must be a list of definitions. read_tools() makes one from a file.")
    if not requests or not all(isinstance(request, Request) for request in requests):
        raise InputError("The requests must be a list of Request. read_requests() makes one from a file.")
    if errors := tool_errors(tools):
        raise InputError(f"The API would reject these tools. {errors[0]}\nlint lists every fault.")
    names = {tool.get("name") for tool in tools}
    if unknown := sorted({name for request in requests for name in request.expected} - names):
        raise InputError(f"A request expects {unknown[0]!r}, which is not in the tool set.")


def measure(
    model: "Model",
    tools: Sequence[Json],
    requests: Sequence[Request],
    *,
    both_orders: bool = False,
    trials: int = 1,
    system: str | None = None,
    batch: bool = False,
) -> Measurement:
    """Put each request to the model with `tool_choice` left at auto, and score its first turn."""
    check_inputs(tools, requests)
    orders = [list(tools), list(tools)[::-1]][: 2 if both_orders and len(tools) > 1 else 1]
    if not 1 <= trials <= MOST_CALLS / (len(requests) * len(orders)):
        raise InputError(f"Trials must be 1 or more, and one run makes at most {MOST_CALLS:,} calls.")
    # One order at a time, so that neighbouring calls share a prompt prefix that a server can cache.
    plan = [
        (n, order, t) for order in range(len(orders)) for t in range(trials) for n in range(len(requests))
    ]
    seen: Counter[tuple[str, int]] = Counter()
    bodies = []
    for n, order, _ in plan:
        text = requests[n].text
        body: Json = {"tools": orders[order], "messages": [{"role": "user", "content": text}]}
        if repeat := seen[text, order]:
            body["take"] = f"trial {repeat + 1}"
        seen[text, order] += 1
        bodies.append(body | ({"system": system} if system else {}))
    replies = model.ask_all(bodies, batch)
    rows = [
        Row(requests[n], n, bool(order), trial, **_observe(reply))
        for (n, order, trial), reply in sorted(zip(plan, replies, strict=True), key=lambda pair: pair[0])
    ]
    if all(row.error for row in rows):
        raise CourseError(f"No request got a usable reply. {rows[0].error}")
    return Measurement(tuple(tools), tuple(rows), model.source, greedy=not model.is_claude, batch=batch)


def _observe(reply: "Message | Exception") -> dict[str, Any]:
    if isinstance(reply, Exception):
        return {"error": str(reply)}
    found: Json = reply.to_dict(mode="json", warnings=False)
    usage = found.get("usage") or {}
    if (stop := found.get("stop_reason")) in CUT_OFF:
        return {"error": f"The reply was cut off ({stop}).", "usage": usage}
    blocks = found.get("content") or []
    calls = [
        block
        for block in blocks
        # Searching for a tool is a step on the way to choosing one.
        if block["type"] == "tool_use"
        or (block["type"] == "server_tool_use" and not block["name"].startswith("tool_search"))
    ]
    said = "".join(block["text"] for block in blocks if block["type"] == "text")
    return {"calls": tuple(calls), "said": said, "usage": usage}
