"""Calling patterns."""

from typing import Any

from toolcourse.base import Json
from toolcourse.harness.tools import ToolError
from toolcourse.lessons.kit.checking import Incorrect, checked, expect, refusal_of, trying
from toolcourse.worlds.papers import Papers

STATUSES = {"ORD-70003": "delivered", "ORD-70012": "shipped", "ORD-70019": "cancelled"}
UNKNOWN = "There is no such order"
QUESTIONS = {
    "Has ORD-70003 come?": ["ORD-70003"],
    "Where are ORD-70012, and my older one (ORD-70019)?": ["ORD-70012", "ORD-70019"],
    "ORD-70019 is late. Please chase ORD-70019.": ["ORD-70019"],
    "Check ORD-99999 and ORD-70012.": ["ORD-99999", "ORD-70012"],
    "I am CUS-204817. What is an invoice?": [],
}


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

    for allowed in (["PAP-101", "PAP-102"], ["PAP-103", "PAP-104", "PAP-105"]):
        limit = len(allowed)
        with trying(f"a limit of {limit}"):
            limited = answer(fetch, limit)
        expect(callable(limited), "Return a function that takes a paper_id.")
        expect(
            _refusal(limited, "PAP-999") is not None, "An unknown id should still raise fetch's own error."
        )
        within = (
            f"It is within a new budget of {limit}. Each budget starts empty, a failed fetch is free, "
            "and a paper counts once however often it is read."
        )
        for paper_id in allowed:
            _reads(limited, papers, paper_id, within)
            _reads(limited, papers, allowed[0], "Reading a paper again is free.")
        words = _refusal(limited, "PAP-106")
        expect(words is not None, f"With a limit of {limit}, one paper more should raise tc.ToolError.")
        expect("PAP-106" not in fetched, "Refuse before calling fetch, or the paper has been read anyway.")
        expect(words, "Give the error a message. It is all that the model will see.")
        expect(_refusal(limited, "PAP-106") is not None, "Asking twice should not get round the budget.")
        _reads(limited, papers, allowed[-1], "Reading a paper again is free, even once the budget is spent.")
    return "The budget now holds whatever the model does. Make a new one for each question."


def _refusal(limited: Any, paper_id: str) -> str | None:
    with trying(paper_id, {Exception: "Only the words of a tc.ToolError reach the model."}):
        return refusal_of(lambda: limited(paper_id))


def _reads(limited: Any, papers: Papers, paper_id: str, why: str) -> None:
    try:
        expect(limited(paper_id) == papers.fetch_paper(paper_id), "Return what fetch returns.")
    except ToolError:
        raise Incorrect(f"{paper_id} was refused. {why}") from None


@checked(
    hints=[
        "In a regular expression, an order id is ORD-[0-9]{5}. dict.fromkeys(ids) drops the repeats.",
        "Put try and except tc.ToolError inside the loop, so that one bad id does not lose the others.",
    ],
    solution="""
        import re

        def with_orders(question, lookup):
            lines = [question]
            for order_id in dict.fromkeys(re.findall("ORD-[0-9]{5}", question)):
                try:
                    lines.append(f"Our record of {order_id}: {lookup(order_id)}")
                except tc.ToolError as error:
                    lines.append(f"Looking up {order_id} failed: {error}")
            return "\\n".join(lines)
    """,
)
def with_orders(answer: Any) -> str:
    asked = []

    def lookup(order_id: str) -> Json:
        asked.append(order_id)
        if order_id not in STATUSES:
            raise ToolError(UNKNOWN)
        return {"order_id": order_id, "status": STATUSES[order_id]}

    for question, ids in QUESTIONS.items():
        asked.clear()
        with trying(f"“{question}”", {ToolError: "Catch it, and pass its words on to the model."}):
            message = answer(question, lookup)
        expect(isinstance(message, str), f"For “{question}”, return the message as a string.")
        expect(question in message, f"The message must still hold the question, “{question}”")
        expect(
            sorted(asked) == sorted(ids),
            f"For “{question}” it looked up {asked}. Look up each order id once, and nothing else.",
        )
        for order_id in ids:
            expect(
                STATUSES.get(order_id, UNKNOWN) in message,
                f"For “{question}” the message leaves out what the lookup said of {order_id}, "
                "so the model can only guess.",
            )
    return "The facts are now there whether or not the model would have asked, and it takes one turn fewer."
