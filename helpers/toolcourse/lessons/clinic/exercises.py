"""From symptom to surface. The logs and tickets here are invented."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from toolcourse.base import Json
from toolcourse.harness.tools import ToolError, content_of
from toolcourse.lessons.kit.checking import checked, expect, refusal_of, trying

LONGEST, MANY, QUERY = 1000, 237, "late parcel"


def _call(conversation: int, tool: str, is_error: bool = False, **arguments: object) -> Json:
    return {"conversation": conversation, "tool": tool, "input": arguments, "is_error": is_error}


SEARCH, ORDER = _call(1, "search", query="lamp", page=1), _call(1, "order", order_id="ORD-70003")
LOGS: dict[str, tuple[list[Json], set[str]]] = {
    "one search made twice": ([SEARCH, SEARCH, ORDER], {"search"}),
    "a search for the next page, which is progress": (
        [SEARCH, _call(1, "search", query="lamp", page=2)],
        set(),
    ),
    "the same search in two conversations": ([SEARCH, SEARCH | {"conversation": 2}], set()),
    "two tools given the same input": ([SEARCH, SEARCH | {"tool": "articles"}], set()),
    "a retry after an error, which is reasonable": ([ORDER | {"is_error": True}, ORDER], set()),
    "a repeat that failed, after a call that had worked": ([ORDER, ORDER | {"is_error": True}], {"order"}),
    "two calls that take turns": ([SEARCH, ORDER, SEARCH, ORDER], {"search", "order"}),
    "the same arguments in another order": ([SEARCH, _call(1, "search", page=1, query="lamp")], {"search"}),
    "a repeat with a list among its arguments": ([_call(1, "search", tags=["red"])] * 2, {"search"}),
}


@checked(
    hints=[
        "Go through the log in order, and keep the calls that worked.",
        "Dicts compare equal whatever the order of their keys, so a plain list of those calls will do.",
    ],
    solution="""
        def repeated_tools(log):
            worked, repeated = [], set()
            for call in log:
                same = (call["conversation"], call["tool"], call["input"])
                if same in worked:
                    repeated.add(call["tool"])
                if not call["is_error"]:
                    worked.append(same)
            return repeated
    """,
)
def repeated_tools(answer: Any) -> str:
    unhashable = "Dicts and lists cannot go in a set. json.dumps(..., sort_keys=True) can."
    for case, (log, wanted) in LOGS.items():
        with trying(f"a log with {case}", {TypeError: unhashable}):
            given = answer([deepcopy(call) for call in log])
        expect(given is not None, "Return a set or a list, even when it is empty.")
        expect(all(isinstance(name, str) for name in given), "Return the tools' names, and not the calls.")
        expect(set(given) == wanted, f"For {case}, expected {sorted(wanted)}, but got {sorted(set(given))}.")
    return "Now read what those tools returned. It probably gave the model nothing to act on."


def _tickets(count: int) -> list[Json]:
    history = "Moved on. " * 120
    return [
        {"ticket_id": f"TKT-{9100 + n}", "subject": "Parcel is late", "history": history}
        for n in range(count)
    ]


def _finding(tickets: list[Json]) -> Callable[[str], list[Json]]:
    return lambda query: tickets


def _times_out(query: str) -> list[Json]:
    raise TimeoutError


def _result(answer: Any, fetch: Callable[[str], list[Json]], count: int) -> Json:
    with trying(f"{count} matches", {ToolError: "A search that ran is no error, whatever it found."}):
        result = answer(fetch, QUERY)
    expect(isinstance(result, dict), f"With {count} matches, return a dict, with matches and tickets.")
    expect(
        result.get("matches") == count,
        f"With {count} matches, matches must be {count}: all of them, shown or not.",
    )
    return dict(result)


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
            shown = [{"ticket_id": ticket["ticket_id"], "subject": ticket["subject"]} for ticket in found[:5]]
            result = {"matches": len(found), "tickets": shown}
            if not found:
                result["note"] = f"The search worked, and no ticket matched {query!r}. Other words may match."
            return result
    """,
)
def search_tickets(answer: Any) -> str:
    empty = _result(answer, _finding([]), 0)
    expect(
        QUERY in str(empty.get("note")),
        "Question 1: an empty list says too little. Add a note that quotes the query.",
    )

    with trying("a fetch that times out", {TimeoutError: "Question 2: catch it, and raise a tc.ToolError."}):
        words = refusal_of(lambda: answer(_times_out, QUERY))
    expect(
        words is not None, "Question 2: whatever a handler returns is sent as a success. Raise tc.ToolError."
    )
    expect(str(words).strip(), "Question 2: give the ToolError some words. They are all that the model gets.")

    for count in (2, MANY):
        store = _tickets(count)
        first, again = (deepcopy(_result(answer, _finding(store), count)) for _ in range(2))
        expect(store == _tickets(count), "Question 3: a search must not change the tickets that it is given.")
        expect(first == again, "Question 3: a second identical search must give the same result.")
        shown = str(first.get("tickets"))
        expect(
            "TKT-9" in shown and "Parcel is late" in shown,
            "Put some of the matches in tickets, with their ids and subjects.",
        )
        size = len(str(content_of(first)))
        expect(
            size <= LONGEST,
            f"Question 4: {count} matches gave {size:,} characters. Show fewer fields, or fewer tickets.",
        )
    return "It behaves well on all four. Code cannot judge your wording, so set it beside solution()'s."
