"""Which tool does the model call first? Nothing is run: the call itself is the observation."""

from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING, Any

from toolcourse.api.rules import tool_errors
from toolcourse.base import InputError, Json
from toolcourse.client.errors import RequestFailed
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


def check_answered(rows: Sequence[Row]) -> None:
    """A run in which every call failed has no result to give."""
    if all(row.error for row in rows):
        raise RequestFailed(f"No request got a usable reply. {rows[0].error}")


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
    sides = [(tools, requests)]
    return measure_each(model, sides, both_orders=both_orders, trials=trials, system=system, batch=batch)[0]


def measure_each(
    model: "Model",
    sides: Sequence[tuple[Sequence[Json], Sequence[Request]]],
    *,
    both_orders: bool = False,
    trials: int = 1,
    system: str | None = None,
    batch: bool = False,
) -> list[Measurement]:
    """Several (tools, requests) as one run: all are checked first, and one estimate covers them."""
    plans = [first_turns(tools, requests, both_orders, trials, system) for tools, requests in sides]
    replies = iter(model.ask_all([body for plan in plans for body in plan.values()], batch))
    found = []
    for (tools, requests), plan in zip(sides, plans, strict=True):
        rows = [Row(requests[n], n, swapped, trial, **observe(next(replies))) for n, swapped, trial in plan]
        rows.sort(key=lambda row: (row.index, row.swapped, row.trial))
        check_answered(rows)
        found.append(Measurement(tuple(tools), tuple(rows), model.source, not model.is_claude, batch))
    return found


def first_turns(
    tools: Sequence[Json],
    requests: Sequence[Request],
    both_orders: bool = False,
    trials: int = 1,
    system: str | None = None,
) -> dict[tuple[int, bool, int], Json]:
    """What to ask, by (request's place, whether the tools are swapped, trial)."""
    check_inputs(tools, requests)
    orders = [list(tools), list(tools)[::-1]][: 2 if both_orders and len(tools) > 1 else 1]
    if not 1 <= trials <= MOST_CALLS / (len(requests) * len(orders)):
        raise InputError(f"Trials must be 1 or more, and one run makes at most {MOST_CALLS:,} calls.")
    seen: Counter[tuple[str, int]] = Counter()
    bodies = {}
    # One order at a time, so that neighbouring calls share a prompt prefix that a server can cache.
    for order, trial, n in product(range(len(orders)), range(trials), range(len(requests))):
        text = requests[n].text
        body: Json = {"tools": orders[order], "messages": [{"role": "user", "content": text}]}
        if repeat := seen[text, order]:
            body["take"] = f"trial {repeat + 1}"
        seen[text, order] += 1
        bodies[n, bool(order), trial] = body | ({"system": system} if system else {})
    return bodies


def observe(reply: "Message | Exception") -> dict[str, Any]:
    """The fields of a `Row` that come from the reply."""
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
        if (block["type"] == "tool_use" and stop != "refusal")  # the loop would not run a refused call
        or (block["type"] == "server_tool_use" and not block["name"].startswith("tool_search"))
    ]
    if stop == "pause_turn" and not calls:
        return {"error": "The server paused the turn before a tool was chosen.", "usage": usage}
    said = "".join(block["text"] for block in blocks if block["type"] == "text")
    return {"calls": tuple(calls), "said": said, "usage": usage}
