"""What a model tells those who listen to it."""

import sys
from collections.abc import Callable
from dataclasses import dataclass

from toolcourse.base import Source
from toolcourse.client.errors import RequestFailed


@dataclass(frozen=True)
class Spending:
    """In dollars, or in tokens where that is the only cap."""

    spent: float
    cap: float
    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Switched:
    source: Source


@dataclass(frozen=True)
class Spent:
    spending: Spending


@dataclass(frozen=True)
class Notice:
    """Something that the user should read."""

    text: str


@dataclass(frozen=True)
class Estimate(Notice):
    """What a paid run that is about to start should cost."""


@dataclass(frozen=True)
class Silent(Notice):
    """The server has answered nothing for a while."""

    seconds: float


@dataclass(frozen=True)
class Heard:
    """The silence is over: an answer came, or nothing is waiting for one any more."""


@dataclass(frozen=True)
class Failed:
    """One request got no answer. Its caller may carry on without it."""

    error: RequestFailed


Event = Switched | Spent | Notice | Heard | Failed
Listener = Callable[[Event], object]


class Audience:
    """A notice goes to standard error unless a listener returns True, to say that it has shown it."""

    def __init__(self) -> None:
        self._listeners: dict[object, Listener] = {}

    def add(self, listener: Listener) -> Callable[[], object]:
        self._listeners[ticket := object()] = listener
        return lambda: self._listeners.pop(ticket, None)

    def tell(self, event: Event) -> None:
        shown = [listener(event) is True for listener in list(self._listeners.values())]
        if isinstance(event, Notice) and not any(shown):
            print(event.text, file=sys.stderr, flush=True)
