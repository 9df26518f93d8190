"""Keeps recorded conversations whole.

Two arms of an experiment often share a first turn and differ in the tool's result. A set holds one answer
to each request, and a follow-up quotes that answer, so asking again would orphan the first arm's recordings.
"""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from toolcourse.client.cassettes import Answer, Question

_CALL = re.compile(rb'"id":\s*"([^"]+)"')  # in a plain reply or a stream
_RESULT = re.compile(rb'"tool_use_id":"([^"]+)"')


class Branches:
    """Knows which of one back end's live answers a conversation is built on."""

    def __init__(self) -> None:
        self._calls: dict[str, set[bytes]] = {}  # by request, the ids in its latest answer
        self._continued: set[bytes] = set()
        self._groups: list[set[str]] = []  # for each `together` block now open, the requests answered in it
        self._twins: dict[str, threading.Lock] = {}

    def is_built_on(self, question: Question) -> bool:
        """Whether this request's answer must stand."""
        grouped = any(question.key in group for group in self._groups)
        return grouped or not self._continued.isdisjoint(self._calls.get(question.key, ()))

    def note(self, question: Question, answer: Answer) -> None:
        self._continued.update(_RESULT.findall(question.text.encode()))
        self._calls[question.key] = set(_CALL.findall(answer.body))
        if b'"tool_use"' in answer.body:
            for group in self._groups:
                group.add(question.key)

    @contextmanager
    def together(self) -> Iterator[None]:
        """For conversations that run side by side, where a follow-up may be on its way."""
        mine: set[str] = set()
        self._groups = [*self._groups, mine]
        try:
            yield
        finally:
            self._groups = [group for group in self._groups if group is not mine]

    @property
    def side_by_side(self) -> bool:
        return bool(self._groups)

    def turn(self, question: Question) -> threading.Lock:
        """Held while asking, so that an identical request can wait for the answer and share it."""
        return self._twins.setdefault(question.key, threading.Lock())
