"""Tool sets at scale."""

from copy import deepcopy
from typing import Any

from toolcourse.api.rules import tool_errors
from toolcourse.base import Json
from toolcourse.lessons.kit.checking import checked, expect, trying
from toolcourse.paths import data_file
from toolcourse.toolsets.retrieval import ToolIndex
from toolcourse.toolsets.tools import read_tools

MOST_WORDS = 40
FOR_BALANCE = [
    "How much holiday is remaining?",
    "How much vacation can I still book?",
    "Check my time off.",
    "How many days of leave are left?",
]
FOR_OTHERS = {
    "What have I already taken?": "leave_history",
    "Is anything awaiting approval?": "leave_pending",
    "Who is away this month?": "leave_team_calendar",
}


def _catalogue() -> list[Json]:
    return read_tools(data_file("catalogue.json"))


@checked(
    hints=[
        "BM25 matches words. Which words would a colleague use for leave?",
        "Keep what the description says now, and add holiday, vacation and time off.",
    ],
    solution="""
        balance_description = (
            "Gets the days of leave that an employee has left. "
            "Use it for questions about remaining holiday, vacation or time off."
        )
    """,
)
def balance_description(answer: Any) -> str:
    expect(isinstance(answer, str), "Give the description as a string.")
    length = len(answer.split())
    expect(length <= MOST_WORDS, f"That is {length} words, and the limit is {MOST_WORDS}.")
    index = ToolIndex(
        [t | {"description": answer} if t["name"] == "leave_balance" else t for t in _catalogue()]
    )
    for request in FOR_BALANCE:
        found = [tool["name"] for tool in index.search(request, 3)]
        expect(
            "leave_balance" in found,
            f"For “{request}” the search keeps {', '.join(found) or 'nothing'}, and not leave_balance.",
        )
    for request, rightful in FOR_OTHERS.items():
        expect(
            index.search(request, 1)[0]["name"] != "leave_balance",
            f"“{request}” now finds leave_balance ahead of {rightful}. Leave that tool's words to it.",
        )
    return "A description now has two readers, the search and the model. Write in your users' words for both."


@checked(
    hints=[
        "collections.Counter(calls).most_common(4) gives the busiest names, each with its count.",
        'tool | {"defer_loading": True} is a changed copy. The notebook calls the search tool SEARCH.',
    ],
    solution="""
        from collections import Counter

        def with_search(tools, calls):
            search = {"type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25"}
            busiest = dict(Counter(calls).most_common(4))
            return [search, *(t if t["name"] in busiest else t | {"defer_loading": True} for t in tools)]
    """,
)
def with_search(answer: Any) -> str:
    catalogue = _catalogue()
    names = [tool["name"] for tool in catalogue]
    for ranked in (names[5::4], names[::-5]):  # two logs, busiest first, so that no fixed choice passes
        calls = [name for place, name in reversed(list(enumerate(ranked))) for _ in range(20 - place)]
        given = deepcopy(catalogue)
        with trying("the catalogue, and a month's calls"):
            sent = answer(given, calls)
        expect(given == catalogue, "Your function changed the list that it was given. Make copies.")
        _judge_deferral(sent, catalogue, ranked)
    return "The busy tools need no search, and the rest stay out of the context until they are wanted."


def _judge_deferral(sent: Any, catalogue: list[Json], ranked: list[str]) -> None:
    expect(
        isinstance(sent, list | tuple) and all(isinstance(tool, dict) for tool in sent),
        "Return a list of definitions.",
    )
    errors = tool_errors(sent)
    expect(not errors, f"The API would reject that list. {errors and errors[0]}")
    own = [tool for tool in sent if not str(tool.get("type")).startswith("tool_search")]
    expect(len(own) < len(sent), "There is no search tool, so nothing could load a deferred one.")
    expect(
        len(own) == len(catalogue) and all(any(t.items() <= o.items() for o in own) for t in catalogue),
        "Send every tool's whole definition, deferred or not: the API searches only what you send.",
    )
    loaded = {tool["name"] for tool in own if not tool.get("defer_loading")}
    expect(3 <= len(loaded) <= 5, f"{len(loaded)} of your own tools are loaded. Keep three to five.")
    for name in ranked[: len(loaded)]:
        expect(name in loaded, f"{name} is among the busiest in this log, and you deferred it.")
