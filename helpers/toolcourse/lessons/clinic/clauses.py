"""The clinic's treatments: one clause, added to one tool's description."""

from collections.abc import Sequence
from dataclasses import dataclass

from toolcourse.base import InputError, Json


@dataclass(frozen=True)
class Clause:
    tool: str
    words: str

    def added_to(self, tools: Sequence[Json]) -> list[Json]:
        """A copy of the tools, in which only this one's description has changed."""
        if self.tool not in (names := [tool["name"] for tool in tools]):
            raise InputError(f"There is no tool called {self.tool}. Choose from {', '.join(names)}.")
        if not (words := " ".join(self.words.split())):
            raise InputError("The clause is empty. Write a few words to add to the description.")
        return [
            tool | {"description": f"{tool['description']} {words}"} if tool["name"] == self.tool else tool
            for tool in tools
        ]


CLAUSES = {
    "A plea": Clause("search_knowledge_base", "IMPORTANT: think carefully before choosing this tool."),
    "A boundary": Clause(
        "search_knowledge_base", "It knows nothing about any particular order: for that, use oms_get."
    ),
    "An occasion": Clause(
        "oms_get",
        "Use it whenever a customer gives an order number (the key, such as ORD-12345), to see where that "
        "order is.",
    ),
}
