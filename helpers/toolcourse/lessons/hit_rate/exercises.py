"""Measure the hit rate."""

from numbers import Real
from typing import Any

from anthropic.types import Message

from toolcourse.base import Json
from toolcourse.evals.stats import Rate
from toolcourse.lessons.kit.checking import checked, expect, trying

STATUS, CHECKS = "payroll_run_status", "payroll_run_checks"
TEXT = {"type": "text", "text": f"I could ask {STATUS} about that."}
THINKING = {"type": "thinking", "thinking": "Which tool has that?", "signature": "scripted"}
WIDEST, MOST_REQUESTS = 0.10, 265  # the fewest that will do, and twenty more


def _call(name: str) -> Json:
    return {"type": "tool_use", "id": "toolu_scripted", "name": name, "input": {"run_id": "PR-4471"}}


def _reply(blocks: list[Json]) -> Message:
    called = any(block["type"] == "tool_use" for block in blocks)
    return Message.model_validate(
        {
            "id": "msg_scripted",
            "type": "message",
            "role": "assistant",
            "model": "scripted",
            "content": blocks,
            "stop_reason": "tool_use" if called else "end_turn",
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }
    )


# What the reply holds, the tool that was expected, and the outcome.
REPLIES = {
    "one call to the expected tool": ([_call(STATUS)], STATUS, "hit"),
    "one call to the other tool": ([_call(STATUS)], CHECKS, "wrong tool"),
    "text that only mentions a tool": ([TEXT], STATUS, "no call"),
    "thinking and text, and then the expected call": ([THINKING, TEXT, _call(CHECKS)], CHECKS, "hit"),
    "the expected call, and then text": ([_call(STATUS), TEXT], STATUS, "hit"),
    "the expected call, and then another tool": ([_call(STATUS), _call(CHECKS)], STATUS, "wrong tool"),
    "another tool, and then the expected call": ([_call(CHECKS), _call(STATUS)], STATUS, "wrong tool"),
    "two calls to the expected tool": ([_call(STATUS), _call(STATUS)], STATUS, "hit"),
    "no blocks at all": ([], STATUS, "no call"),
}


@checked(
    hints=[
        'Collect block.name from every block in reply.content whose type is "tool_use".',
        "No names is no call. Otherwise it is a hit only if every name is the expected one.",
    ],
    solution="""
        def outcome(reply, expected):
            called = {block.name for block in reply.content if block.type == "tool_use"}
            if not called:
                return "no call"
            return "hit" if called == {expected} else "wrong tool"
    """,
)
def outcome(answer: Any) -> str:
    reasons: dict[type[BaseException], str] = {
        AttributeError: "reply.content is a list of blocks, and only those of type tool_use have a name.",
        IndexError: "A reply may hold no call, or nothing at all. Pick blocks by type, not by position.",
    }
    for holds, (blocks, expected, right) in REPLIES.items():
        with trying(f"a reply with {holds}", reasons):
            found = answer(_reply(blocks), expected)
        expect(
            str(found).casefold().replace("_", " ") == right,
            f"For a reply with {holds}, it should return “{right}”, and it returned {found!r}.",
        )
    return "That is the rule that tc.measure applies, and it works on any reply from the SDK."


def _width(requests: int) -> float:
    """Four fifths may be no whole number, so take the kindest way of counting them."""
    counts = (0.8 * requests, round(0.8 * requests))
    return min(high - low for low, high in (Rate(count, requests).interval for count in counts))


@checked(
    hints=[
        "For a size n, the count is 0.8 * n. Subtract the interval's low end from its high end.",
        "Try larger and larger sizes, until the width is 0.10 or less.",
    ],
    solution="""
        def width(n):
            low, high = tc.Rate(0.8 * n, n).interval
            return high - low

        requests_needed = next(n for n in range(20, 1000) if width(n) <= 0.10)
    """,
)
def requests_needed(answer: Any) -> str:
    whole = isinstance(answer, Real) and float(answer).is_integer() and float(answer) > 1
    expect(whole, "Give a whole number of requests, such as 50.")
    requests = int(answer)
    width = f"With {requests:,} requests the interval is {100 * _width(requests):.2f} points wide"
    expect(_width(requests) <= WIDEST, f"{width}, from end to end. You need more.")
    expect(requests <= MOST_REQUESTS, f"{width}. Many fewer would do.")
    return f"{width}. Halving the width takes about four times the requests."
