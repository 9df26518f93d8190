"""Choosing the few tools worth sending, by BM25 over their definitions."""

from collections.abc import Sequence

from toolcourse.api.schemas import properties
from toolcourse.base import InputError, Json
from toolcourse.toolsets.descriptions import text_of
from toolcourse.toolsets.words import words


class ToolIndex:
    """A search over names, descriptions and parameters. It matches words, and knows no synonyms."""

    def __init__(self, tools: Sequence[Json]) -> None:
        import bm25s

        self.tools = list(tools)
        documents = [_document(tool) for tool in self.tools]
        self._vocabulary = {word for document in documents for word in document}
        self._index = bm25s.BM25()
        if self._vocabulary:
            self._index.index(documents, show_progress=False)

    def search(self, query: str, k: int = 5) -> list[Json]:
        """Up to `k` tools that share a word with the query, best first. Ties keep the set's order."""
        if k < 0:
            raise InputError(f"k is the number of tools to keep, so it cannot be {k}.")
        if not (known := [word for word in words(query) if word in self._vocabulary]):
            return []
        scores = self._index.get_scores(known)
        return [self.tools[n] for n in (-scores).argsort(kind="stable")[:k] if scores[n] > 0]


def _document(tool: Json) -> list[str]:
    fields = (f"{name} {text_of(field)}" for name, field in properties(tool.get("input_schema")).items())
    # The name goes in twice: it is short, and says most about the job.
    return words(" ".join([text_of(tool, "name"), text_of(tool, "name"), text_of(tool), *fields]))
