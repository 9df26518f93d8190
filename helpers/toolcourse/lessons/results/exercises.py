"""Results and cost."""

import copy
import json
import re
from typing import Any

from toolcourse.api.rules import conversation_errors
from toolcourse.base import Json
from toolcourse.harness.tools import content_of
from toolcourse.lessons.kit.checking import checked, expect
from toolcourse.toolsets.prefix import prefix_change
from toolcourse.worlds.support import DEFINITIONS, Support

LONGEST = 1000  # characters
NO_FAILURE = re.compile(
    r"(not|n't|no|never|without)\W+(\w+\W+){0,2}(fail|error)|succe|\bok\b|complete|worked"
)


@checked(
    hints=[
        "Cut both ways: a few fields of each order, and only the first few orders. Then count them all.",
        "With no orders, add a note that says what was searched, and that the search did not fail.",
    ],
    solution="""
        def shape(orders):
            fields = ["order_id", "status", "placed_on", "item", "total"]
            newest = [{field: order[field] for field in fields} for order in orders[:5]]
            result = {"matches": len(orders), "newest": newest}
            if not orders:
                result["note"] = "Nothing matched in this customer's orders. The search did not fail."
            return result
    """,
)
def shape(answer: Any) -> str:
    every = Support().full_orders()
    for orders in (every, every[3:], every[:1]):
        text, given = str(content_of(answer(copy.deepcopy(orders)))), f"Given {len(orders)} of the orders"
        expect(len(text) <= LONGEST, f"{given}, it is {len(text):,} characters. Drop fields, or rows.")
        for order in orders[:3]:
            name, status = order["order_id"], order["status"]
            expect(name in text, f"{given}, {name} is missing. The next call needs that id.")
            expect(status in text, f"{given}, the status of {name} is missing.")
        leaked = "risk_score" in text or orders[0]["customer_email"] in text
        expect(not leaked, "Leave out the risk score and the email address. What the model sees, it may say.")
        complete = all(order["order_id"] in text for order in orders)
        counted = re.search(rf"(?<![\w-]){len(orders)}(?![\w-])", text)
        expect(complete or counted, f"{given}, it shows only some. Say how many there are in all.")
    empty = str(content_of(answer([]))).lower()
    expect(
        NO_FAILURE.search(empty), f"With no orders, the model gets {empty}. Say that the search did not fail."
    )
    expect("order" in empty, "With no orders, also say what was searched.")
    return "It is small, it says when it is cut short, and its empty form cannot be taken for a failure."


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
    before = _built(answer, list(DEFINITIONS), [], "Where is my kettle?", "09:00")
    history = [*before["messages"], {"role": "assistant", "content": "What is the order's id?"}]
    after = _built(answer, list(DEFINITIONS[::-1]), history, "It is ORD-70003.", "09:01")
    change = prefix_change(before, after)
    expect(not change, f"A minute later, with the registry in another order: {change}")
    # A mark covers all that comes before it, so one on an earlier tool leaves the later ones out.
    covering = json.dumps(after | {"tools": after["tools"][-1:]})
    expect(
        '"cache_control"' in covering,
        "The prefix is steady. Now put cache_control on the last tool, or later.",
    )
    return "What never changes comes first, and what changes comes last."


def _built(answer: Any, tools: list[Json], history: list[Json], question: str, now: str) -> Json:
    request = answer(copy.deepcopy(tools), copy.deepcopy(history), question, now)
    expect(isinstance(request, dict), "Return the request as a dict, with tools, system and messages.")
    faults = conversation_errors(request.get("messages"))
    expect(not faults, f"The API would refuse it. {' '.join(faults)}")
    names = sorted(tool["name"] for tool in request.get("tools") or [])
    expect(names == sorted(tool["name"] for tool in tools), "Offer each of the tools, once.")
    expect(question in json.dumps(request["messages"]), "The question must be in the messages.")
    expect(len(request["messages"]) > len(history), "Keep the history, and add the question to it.")
    expect(now in json.dumps(request), "The model must still be told the time.")
    return dict(request)
