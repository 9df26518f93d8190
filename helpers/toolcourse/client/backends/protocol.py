"""What a back end is."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Protocol, get_args

import httpx2

from toolcourse.base import digest
from toolcourse.client.events import Spending
from toolcourse.client.settings import Settings
from toolcourse.client.wire import Answer, Question

Feature = Literal[
    "strict",
    "server_tools",
    "tool_search",
    "programmatic",
    "caching",
    "thinking",
    "batches",
    "forced_choice",
    "input_examples",
    "citations",
    "counting",
]
FEATURES = frozenset(get_args(Feature))
LONE = "ask"  # the label of a request that is part of no larger work


@dataclass(frozen=True)
class Traits:
    features: frozenset[str]
    sampled: bool


# By the name of the live back end. A replay has the traits of the one that was recorded.
TRAITS = {
    "claude": Traits(FEATURES, sampled=True),
    "local": Traits(frozenset({"input_examples", "forced_choice", "counting"}), sampled=False),
    "server": Traits(frozenset(), sampled=True),
}


@dataclass(frozen=True)
class Plan:
    """What is known of a piece of work before it starts."""

    label: str
    # Made afresh each time: each holds a copy of the tools, and a large run's would fill the memory.
    firsts: Callable[[], Iterable[Question]] = tuple
    turns: float = 1  # the requests expected in all, for each of `firsts`
    batch: bool = False
    subject: str = ""  # tells work apart where its first requests do not

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(question.key for question in self.firsts())

    def work(self, scope: str) -> str:
        """The same for every attempt at this plan."""
        return digest("\n".join([scope, self.label, self.subject, *sorted(self.keys)]))


class Answering(Protocol):
    """A back end at work on one plan."""

    def expect(self, plan: Plan) -> None:
        """Called as each part of the work begins. It may refuse the part, or fetch its answers in bulk."""

    def answer(self, question: Question, request: httpx2.Request) -> Answer: ...


class Backend(Protocol):
    settings: Settings
    model: str
    traits: Traits
    at_once: int  # how many requests are worth having in flight

    @property
    def spending(self) -> Spending | None:
        """None if it is free."""

    def check(self) -> None:
        """Raise if a request could not even be sent. Ask nothing, and load no model."""

    def start_afresh(self) -> None:
        """Forget what has been asked so far."""

    def begin(self, plan: Plan) -> AbstractContextManager[Answering]: ...
