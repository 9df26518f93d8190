"""Who must agree before a call runs."""

import json
import threading
import unicodedata
from collections.abc import Awaitable, Callable, Iterable, Iterator, MappingView
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from toolcourse.base import InputError, Json


class Band(IntEnum):
    """How much harm a call can do. The value is the number of different people who must approve it."""

    AUTOMATIC = 0
    CONFIRM = 1
    TWO_PARTY = 2

    def __str__(self) -> str:
        return self.name.lower().replace("_", "-")


def fingerprint(arguments: object) -> str:
    """The same text for the same arguments in any key order. Unlike `==`, it tells 1 from True."""
    return json.dumps(arguments, sort_keys=True, ensure_ascii=False, default=repr)


@dataclass(frozen=True)
class PendingCall:
    """One exact call that needs approval. The arguments are held as text, so nothing can alter them."""

    tool: str
    arguments_json: str
    band: Band

    @property
    def arguments(self) -> Json:
        return dict(json.loads(self.arguments_json))

    def __repr__(self) -> str:
        return f"<{self.band}: {self.tool} {self.arguments_json}>"


Request = PendingCall  # The name that programs written from the first manual import.

# Given a call, an approver returns a list of the names of the people who agree to it. No names means no.
Approver = Callable[[PendingCall], Iterable[str] | Awaitable[Iterable[str] | None] | None]


def people(names: Any) -> list[str]:
    """The different people in a list of names, each as first written.

    Nothing else is read as names: "no", or a dict or record that holds a verdict, would count as somebody.
    """
    listed = type(names) in (list, tuple, set, frozenset) or isinstance(names, Iterator | MappingView)
    given = list(names) if listed else [names] if names else []
    if given and not (listed and all(isinstance(name, str) for name in given)):
        raise InputError(f"An approver must return a list of the names of those who agree, not {names!r}.")
    first = {_person(name): name.strip() for name in reversed(given)}
    return [first[person] for person in sorted(first) if person]


def _person(name: str) -> str:
    """Letter case, spaces and invisible characters make nobody new."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(char for char in folded if char.isprintable() and not char.isspace())


class Approvals:
    """An approver that never blocks: a call is refused and waits here; grant it, then dispatch it again."""

    def __init__(self) -> None:
        self._names: dict[PendingCall, list[str]] = {}
        self._lock = threading.RLock()

    @property
    def pending(self) -> list[PendingCall]:
        """The calls that still need somebody, oldest first."""
        with self._lock:
            return [call for call in self._names if self.missing(call)]

    def missing(self, call: PendingCall) -> int:
        """How many more people must approve."""
        with self._lock:
            return max(0, call.band - len(people(self._names.get(call))))

    def grant(self, call: PendingCall, by: str) -> int:
        """Add one person's approval, and say how many more are needed."""
        if not people([by]):
            raise InputError("An approval needs a name. Say who is approving.")
        with self._lock:
            # Otherwise a second click on an old button would approve a call that nobody has seen yet.
            if call not in self._names:
                raise InputError(f"This {call.tool} call is not waiting for approval. Dispatch it first.")
            self._names[call].append(by)
            return self.missing(call)

    def deny(self, call: PendingCall) -> None:
        """Drop the call, with any approvals that it has gathered."""
        with self._lock:
            self._names.pop(call, None)

    def __call__(self, call: PendingCall) -> list[str]:
        """Hand over a complete approval, which uses it up; otherwise keep the call waiting."""
        with self._lock:
            self._names.setdefault(call, [])
            return [] if self.missing(call) else self._names.pop(call)


def band_from_hints(hints: Json | None, *, vetted: bool = False, band: Band | None = None) -> Band:
    """The band of an MCP tool: your own `band`, or else its annotations, if you have vetted the server."""
    if band is not None:
        return band
    if vetted and hints:
        if hints.get("readOnlyHint") is True:
            return Band.AUTOMATIC
        if hints.get("destructiveHint") is False:
            return Band.CONFIRM
    return Band.TWO_PARTY
