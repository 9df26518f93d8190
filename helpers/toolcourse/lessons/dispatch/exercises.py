"""Dispatch and approval."""

import copy
from contextlib import suppress
from typing import Any

from toolcourse.api.conversations import conversation_errors
from toolcourse.base import Json
from toolcourse.harness.approval import Band
from toolcourse.lessons.kit.checking import checked, expect, trying
from toolcourse.lessons.kit.choices import as_option

BANDS = {
    "payslip_view": (
        Band.AUTOMATIC,
        "It changes nothing, and a needless prompt teaches people to click yes.",
    ),
    "draft_save": (Band.AUTOMATIC, "It writes, but a mistake is private and is undone in a click."),
    "expense_submit": (Band.CONFIRM, "It matters, but it can be put right, and the user can check it alone."),
    "supplier_pay": (Band.TWO_PARTY, "It cannot be undone, and the band follows the act, whoever asks."),
    "cleanup": (Band.TWO_PARTY, "Nobody knows what it does, and an unvetted server's hint lowers nothing."),
}
TURNS = [
    ["echo"],
    ["echo", "echo", "echo"],
    ["echo", "broken"],
    ["broken", "echo"],
    ["echo", "missing", "echo", "echo"],
]


@checked(
    hints=[
        "For each one, ask what a mistaken call would cost, and whether it could be undone.",
        "Neither the caller's rank nor an unvetted hint counts. Not every write needs a person.",
    ],
    solution="""
        bands = {
            "payslip_view": "automatic",
            "draft_save": "automatic",
            "expense_submit": "confirm",
            "supplier_pay": "two-party",
            "cleanup": "two-party",
        }
    """,
)
def bands(answer: Any) -> str:
    expect(isinstance(answer, dict), "Give a dict from each tool's name to its band.")
    names = [str(band) for band in Band]
    for tool, (band, why) in BANDS.items():
        given = as_option(answer.get(tool))
        expect(given in map(as_option, names), f"{tool} needs one of {', '.join(names)}.")
        expect(given == as_option(band), f"Think again about {tool}. {why}")
    return "The consequence decides the band, and what you do not know gets the strictest."


@checked(
    hints=[
        'Return {"role": "user", "content": results}, with one tool_result for each call, whatever happens.',
        "Keep a flag for the first failure. Write each error's text yourself: str(TimeoutError()) is empty.",
    ],
    solution="""
        def dispatch(calls, handlers):
            results, failed = [], False
            for call in calls:
                content = f"{call['name']} was not run, because an earlier call failed."
                if not failed:
                    try:
                        content = handlers[call["name"]](**call["input"])
                    except Exception as error:
                        content, failed = f"{call['name']} failed ({type(error).__name__}).", True
                results.append(
                    {"type": "tool_result", "tool_use_id": call["id"], "content": content, "is_error": failed}
                )
            return {"role": "user", "content": results}
    """,
)
def dispatch(answer: Any) -> str:
    for names in TURNS:
        _judge_turn(answer, names)
    return "Whatever fails, the API gets a result for each call, and the model learns which ones never ran."


def _judge_turn(answer: Any, names: list[str]) -> None:
    ran: list[str] = []

    def echo(word: str) -> str:
        ran.append(word)
        return word

    def broken(word: str) -> str:
        raise TimeoutError

    calls: list[Json] = [
        {"type": "tool_use", "id": f"call_{n}", "name": name, "input": {"word": f"word {n}"}}
        for n, name in enumerate(names)
    ]
    turn = f"For the calls {names}, where broken raises TimeoutError() and missing has no handler"
    mistakes: dict[type[BaseException], str] = {
        TimeoutError: "The handler's exception got out. Catch it, and send a result with is_error.",
        KeyError: "If that is the name with no handler, its call needs a result too.",
    }
    with trying(f"the calls {names}", mistakes):
        message = answer(copy.deepcopy(calls), {"echo": echo, "broken": broken})
    expect(isinstance(message, dict), 'Return one message: {"role": "user", "content": [...]}.')
    faults = conversation_errors([{"role": "assistant", "content": calls}, message])
    expect(not faults, f"{turn}, the API would refuse your message. {' '.join(faults[:1])}")
    good = next((n for n, name in enumerate(names) if name != "echo"), len(names))
    words = [f"word {n}" for n in range(good)]
    expect(ran == words, f"{turn}, echo should run {good} times, in order. It was given {ran}.")
    results = {block.get("tool_use_id"): block for block in message["content"]}
    for n in range(len(names)):
        result = results[f"call_{n}"]
        should = "should" if n >= good else "should not"
        expect(bool(result.get("is_error")) == (n >= good), f"{turn}, call_{n} {should} have is_error.")
        expect(n >= good or words[n] in str(result.get("content")), f"call_{n} lacks its handler's text.")


@checked(
    hints=[
        "Keep a dict inside once(), from each key to its arguments and its receipt.",
        "Call pay only for a key that is not in the dict. Otherwise compare the arguments with those stored.",
    ],
    solution="""
        def once(pay):
            seen = {}

            def pay_once(order_id, amount, key):
                if key not in seen:
                    seen[key] = (order_id, amount), pay(order_id, amount)
                arguments, receipt = seen[key]
                if arguments != (order_id, amount):
                    raise tc.ToolError(f"Nothing was paid: the key {key!r} belongs to another refund.")
                return receipt

            return pay_once
    """,
)
def once(answer: Any) -> str:
    ledger: list[tuple[str, float]] = []

    def pay(order_id: str, amount: float) -> str:
        ledger.append((order_id, amount))
        return f"receipt {len(ledger)}"

    with trying("once(pay)"):
        wrapped = answer(pay)
    expect(callable(wrapped), "once(pay) should return a function of (order_id, amount, key).")

    def safe(*arguments: object) -> object:
        with trying(f"the arguments {arguments}"):
            return wrapped(*arguments)

    first = safe("ORD-70003", 10, "a")
    expect(ledger and first == "receipt 1", "The first call should pay, and return the receipt.")
    again = safe("ORD-70003", 10, "a")
    expect(len(ledger) == 1, "A retry with the same key paid a second time.")
    expect(again == first, "A retry should get the first receipt: that is how the caller learns the outcome.")
    safe("ORD-70003", 10, "b")
    expect(
        len(ledger) == 2, "A new key is a new refund, even for the same order and amount. It was not paid."
    )
    expect(safe("ORD-70003", 10, "a") == first, "The first key was forgotten once another had been used.")
    for order_id, amount in (("ORD-70003", 12), ("ORD-70004", 10)):
        accepted = False
        with suppress(Exception):
            wrapped(order_id, amount, "a")
            accepted = True
        fault = f"The key of £10 on ORD-70003 came back with £{amount} on {order_id}"
        expect(not accepted and len(ledger) == 2, f"{fault}. That should raise, and pay nothing.")
    expect(safe("ORD-70003", 10, "a") == first, "After a misuse of its key, a true retry lost its receipt.")
    return (
        "The harness's idempotent() does this, and also holds a retry that arrives during the first attempt."
    )
