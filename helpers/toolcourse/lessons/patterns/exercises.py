"""Calling patterns."""

from typing import Any

from toolcourse.harness.tools import ToolError
from toolcourse.lessons.kit.checking import Incorrect, checked, expect
from toolcourse.worlds.papers import Papers

PLANS: list[tuple[dict[str, list[str]], int, str]] = [
    ({"a": []}, 2, "one turn makes the call, and one gives the answer"),
    ({}, 1, "with no calls there is only the answer"),
    ({"a": [], "b": [], "c": []}, 2, "independent calls share a turn"),
    ({"a": [], "b": ["a"], "c": ["b"]}, 4, "each link of a chain takes a turn"),
    (
        {"search": [], "old": ["search"], "new": ["search"], "sum": ["old", "new"]},
        4,
        "the reads share a turn",
    ),
    ({"d": ["a", "c"], "c": ["b"], "b": ["a"], "a": []}, 5, "a call waits for the last result that it needs"),
    ({"a": [], "b": ["a"], "x": [], "y": ["x"]}, 3, "two chains can advance side by side"),
]


@checked(
    hints=[
        "Define a function inside with_budget and return it. It can remember the ids read so far in a set.",
        "Refuse before you fetch, if the id is new and the set is full. Add the id after the fetch succeeds.",
    ],
    solution="""
        def with_budget(fetch, limit):
            read = set()

            def fetch_paper(paper_id):
                if paper_id not in read and len(read) >= limit:
                    raise tc.ToolError(
                        f"{paper_id} was not read: the budget of {limit} papers is spent. "
                        "The papers already read can still be used for an answer."
                    )
                paper = fetch(paper_id)
                read.add(paper_id)
                return paper

            return fetch_paper
    """,
)
def with_budget(answer: Any) -> str:
    papers, fetched = Papers(), []

    def fetch(paper_id: str) -> object:
        fetched.append(paper_id)
        return papers.fetch_paper(paper_id)

    for limit in (2, 3):
        limited = answer(fetch, limit)
        expect(callable(limited), "Return a function that takes a paper_id.")
        expect(
            _refusal(limited, "PAP-999") is not None, "An unknown id should still raise fetch's own error."
        )
        for paper_id in [f"PAP-{101 + n}" for n in range(limit)]:
            _reads(
                limited,
                papers,
                paper_id,
                f"It is within a new budget of {limit}, and a failed fetch is free.",
            )
            _reads(limited, papers, "PAP-101", "Reading a paper again is free.")
        words = _refusal(limited, "PAP-106")
        expect(words is not None, f"With a limit of {limit}, one paper more should raise tc.ToolError.")
        expect("PAP-106" not in fetched, "Refuse before calling fetch, or the paper has been read anyway.")
        expect(
            len(str(words).split()) >= 6, "Say more in the error: what happened, and what can still be done."
        )
        expect(_refusal(limited, "PAP-106") is not None, "Asking twice should not get round the budget.")
    return "The budget now holds whatever the model does. Make a new one for each question."


def _refusal(limited: Any, paper_id: str) -> str | None:
    try:
        limited(paper_id)
    except ToolError as error:
        return str(error)
    return None


def _reads(limited: Any, papers: Papers, paper_id: str, why: str) -> None:
    try:
        expect(limited(paper_id) == papers.fetch_paper(paper_id), "Return what fetch returns.")
    except ToolError:
        raise Incorrect(f"{paper_id} was refused. {why}") from None


@checked(
    hints=[
        "A call that needs nothing goes in turn 1. Any other goes one turn after the latest that it needs.",
        "Write turn(call), which calls itself. The answer comes one turn after the last call.",
    ],
    solution="""
        def fewest_turns(needs):
            def turn(call):
                return 1 + max(map(turn, needs[call]), default=0)

            return 1 + max(map(turn, needs), default=0)
    """,
)
def fewest_turns(answer: Any) -> str:
    for needs, turns, why in PLANS:
        given = answer({call: [*earlier] for call, earlier in needs.items()})
        expect(given == turns, f"fewest_turns({needs}) should be {turns}, not {given!r}: {why}.")
    return "The longest chain sets the number of turns, however many calls there are."
