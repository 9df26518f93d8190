"""Results and cost."""

import json
from copy import deepcopy
from typing import Any

from toolcourse.api.rules import request_errors
from toolcourse.base import Json
from toolcourse.lessons.kit.checking import checked, expect, trying
from toolcourse.toolsets.prefix import prefix_change
from toolcourse.worlds.support import DEFINITIONS, Support

LONGEST = 1000  # characters
# Values far to each side of the real ones, so that a flag worked out from one changes too.
PRIVATE: list[Json] = [
    {"risk_score": 0},
    {"risk_score": 99},
    {"customer_email": "z@elsewhere.example"},
]
TURNS = [("Where is my kettle?", "09:00"), ("It is ORD-70003.", "09:01"), ("When will it come?", "10:15")]
REPLY = [
    {"type": "thinking", "thinking": "More is needed.", "signature": "scripted"},
    {"type": "text", "text": "Can you tell me more?"},
]


@checked(
    hints=[
        "Cut both ways: a few fields of each order, and only the first few orders. Count before you cut.",
        "Name the fields to keep. A list of fields to drop lets the next private one through.",
    ],
    solution="""
        def shape(orders):
            fields = ["order_id", "status", "placed_on", "item", "total"]
            newest = [{field: order[field] for field in fields} for order in orders[:5]]
            return {"ok": True, "matches": len(orders), "orders": newest}
    """,
)
def shape(answer: Any) -> str:
    every = Support().full_orders()
    for orders in (every, every[3:], every[:1], []):
        given = f"Given {len(orders)} of the orders"
        result = _shaped(answer, orders)
        expect(result["ok"] is True, f"{given}, ok must be True. A search that finds nothing has not failed.")
        expect(
            result["matches"] == len(orders),
            f"{given}, matches is {result['matches']!r}. Count them all, before you cut the list.",
        )
        _judge_rows(result["orders"], orders, given)
        size = len(json.dumps(result, ensure_ascii=False))
        expect(size <= LONGEST, f"{given}, it is {size:,} characters. Drop fields, or rows.")
        for change in PRIVATE:
            expect(
                _shaped(answer, [order | change for order in orders]) == result,
                f"The result changes with {next(iter(change))}, so it gives that away. "
                "What the model sees, it may say.",
            )
    return "It is small, it shows when it is cut short, and its empty form cannot be taken for a failure."


def _shaped(answer: Any, orders: list[Json]) -> Json:
    with trying(f"{len(orders)} of the orders", {IndexError: "There may be few orders, or none."}):
        result = answer(deepcopy(orders))
    expect(
        isinstance(result, dict) and result.keys() >= {"ok", "matches", "orders"},
        f"Given {len(orders)} of the orders, return a dict with ok, matches and orders.",
    )
    return dict(result)


def _judge_rows(rows: Any, orders: list[Json], given: str) -> None:
    expect(
        isinstance(rows, list | tuple) and all(isinstance(row, dict) for row in rows),
        f"{given}, orders must be a list of dicts.",
    )
    expect(len(rows) >= len(orders[:3]), f"{given}, it lists {len(rows)}. Keep at least the newest three.")
    expect(len(rows) <= len(orders), f"{given}, it lists more than were found.")
    for place, (row, order) in enumerate(zip(rows, orders, strict=False)):
        for field in ("order_id", "status"):
            expect(
                row.get(field) == order[field],
                f"{given}, orders[{place}] should have the {field} {order[field]}. Keep them newest first.",
            )


@checked(
    hints=[
        "There are three faults: the tools' order, where the time goes, and that nothing asks for caching.",
        "Sort the tools, put the time in the newest message, and add cache_control to the last tool.",
    ],
    solution="""
        def build(tools, history, question, now):
            *others, last = sorted(tools, key=lambda tool: tool["name"])
            return {
                "tools": [*others, last | {"cache_control": {"type": "ephemeral"}}],
                "system": "You work at a support desk.",
                "messages": [*history, {"role": "user", "content": f"It is {now}. {question}"}],
            }
    """,
)
def build(answer: Any) -> str:
    history: list[Json] = []
    sent = None
    for turn, (question, now) in enumerate(TURNS):
        request = _built(answer, [*DEFINITIONS[turn:], *DEFINITIONS[:turn]], history, question, now)
        change = prefix_change((sent or request) | {"messages": history}, request)
        expect(not change, f"On the next turn, with the registry in another order: {change}")
        # A mark covers all that comes before it, so one on an earlier tool leaves the later ones out.
        covering = json.dumps(request | {"tools": request["tools"][-1:]})
        expect(
            turn == 0 or '"cache_control"' in covering,
            "No mark covers all the tools. Once they are in order, put cache_control on the last, or later.",
        )
        sent, history = request, [*request["messages"], {"role": "assistant", "content": REPLY}]
    return "Each request only adds to the last, so the cache is read and the thinking blocks stay valid."


def _built(answer: Any, tools: list[Json], history: list[Json], question: str, now: str) -> Json:
    with trying(f"{len(history)} earlier messages"):
        request = answer(deepcopy(tools), deepcopy(history), question, now)
    expect(isinstance(request, dict), "Return the request as a dict, with tools, system and messages.")
    request = json.loads(json.dumps(request))
    faults = request_errors(request)
    expect(not faults, f"The API would refuse it. {' '.join(faults)}")
    names = sorted(tool["name"] for tool in request.get("tools") or [])
    expect(names == sorted(tool["name"] for tool in tools), "Offer each of the tools, once.")
    expect(len(request["messages"]) > len(history), "Keep the history, and add the question to it.")
    expect(question in json.dumps(request["messages"]), "The question must be in the messages.")
    expect(now in json.dumps(request), "The model must still be told the time.")
    return dict(request)
