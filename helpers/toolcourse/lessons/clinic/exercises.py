"""From symptom to surface. The logs and tickets here are invented."""

import re
from collections.abc import Callable
from copy import deepcopy
from typing import Any

from toolcourse.base import Json
from toolcourse.evals.usage import Call
from toolcourse.harness.tools import ToolError, content_of
from toolcourse.lessons.kit.checking import Incorrect, checked, expect

OFFERED = ("articles", "orders", "refunds")
LOGS: list[tuple[list[Call], list[str], str]] = [
    (
        [Call("articles", ("orders",))],
        ["orders"],
        "orders was needed and never called, and refunds was never needed",
    ),
    (
        [Call("articles", ("orders",)), Call("orders", ("orders",))],
        [],
        "orders was missed once, and called once",
    ),
    (
        [Call("articles"), Call("articles", ("refunds",))],
        ["refunds"],
        "one call is unjudged, and one missed refunds",
    ),
    (
        [Call("articles", ("orders",)), Call("orders")],
        [],
        "orders was called, though nobody judged that call",
    ),
    (
        [Call("articles", ("orders", "refunds"))] * 2,
        ["orders", "refunds"],
        "two tools were twice passed over",
    ),
]
LONGEST, MANY = 1000, 237


@checked(
    hints=[
        "Make two sets: the tools that were called, and the tools that were expected.",
        "`call.expected or ()` deals with None.",
    ],
    solution="""
        def needed_but_ignored(offered, log):
            called = {call.tool for call in log}
            needed = {name for call in log for name in call.expected or ()}
            return [name for name in offered if name in needed - called]
    """,
)
def needed_but_ignored(answer: Any) -> str:
    for log, wanted, why in LOGS:
        given = answer([*OFFERED], [*log])
        expect(given is not None, "Return a list, even when it is empty.")
        names = sorted(given)
        expect(names == wanted, f"Where {why}, expected {wanted}, but got {names}.")
    return "These need a line on when to use them. A tool that nobody needs can simply go."


def _tickets(count: int) -> list[Json]:
    return [
        {
            "ticket_id": f"TKT-{9100 + n}",
            "subject": "Parcel is late",
            "history": "Moved on. " * 120,
        }
        for n in range(count)
    ]


def _returning(tickets: list[Json]) -> Callable[[str], list[Json]]:
    return lambda query: tickets


def _times_out(query: str) -> list[Json]:
    raise TimeoutError


def _seen(answer: Any, fetch: Callable[[str], list[Json]]) -> tuple[bool, str]:
    """Whether the model would get an error, and the text that it would read."""
    try:
        return False, str(content_of(answer(fetch, "parcel")))
    except ToolError as error:
        return True, str(error)
    except TimeoutError:
        raise Incorrect(
            "Question 2: catch the TimeoutError, and raise a tc.ToolError that explains."
        ) from None


def _words(text: str) -> int:
    return len(re.findall(r"[^\W\d]+", text))


@checked(
    hints=[
        "There are three cases: the fetch fails, it finds nothing, or it finds something.",
        "Raise tc.ToolError for the first. Otherwise return the count, and two fields of a few tickets.",
    ],
    solution="""
        def search_tickets(fetch, query):
            try:
                found = fetch(query)
            except TimeoutError:
                raise tc.ToolError("The ticket search timed out, so nothing was read. A retry may help.")
            if not found:
                return f"The search worked, and no ticket matched {query!r}. Other words may match."
            shown = [{"ticket_id": ticket["ticket_id"], "subject": ticket["subject"]} for ticket in found[:5]]
            return {"matches": len(found), "shown": len(shown), "tickets": shown}
    """,
)
def search_tickets(answer: Any) -> str:
    failed, text = _seen(answer, _returning([]))
    expect(not failed, "Question 1: finding nothing is not an error. Return a result that says so.")
    expect(_words(text) >= 3, f"Question 1: {text} gives the model nothing to act on. Say what happened.")

    failed, text = _seen(answer, _times_out)
    expect(failed, "Question 2: a timeout must not look like a result. Raise tc.ToolError.")
    expect(_words(text) >= 6, "Question 2: say more in the error: what failed, and whether a retry may help.")

    for count in (2, MANY):
        store = _tickets(count)
        untouched = deepcopy(store)
        first, again = (_seen(answer, _returning(store)) for _ in range(2))
        expect(store == untouched, "Question 3: a search must not change the tickets that it is given.")
        expect(first == again, "Question 3: a second identical search should give the same result.")
        failed, text = first
        shown = not failed and "TKT-9" in text and "Parcel is late" in text
        expect(shown, f"With {count} matches, return some of them, each with its id and subject.")
        expect(len(text) <= LONGEST, f"Question 4: {count} matches gave {len(text):,} characters. Trim them.")
    expect(str(MANY) in text, "Question 4: say how many matched, or those shown will be taken for them all.")
    return "It passes all four. The check measures your messages' length, so reread them for their sense."
