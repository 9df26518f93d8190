"""Who must agree before a call runs."""

import json
import threading
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum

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
    return json.dumps(arguments, sort_keys=True, ensure_ascii=False)


@dataclass(frozen=True)
class Request:
    """One exact call that needs approval. The arguments are held as text, so nothing can alter them."""

    tool: str
    arguments_json: str
    band: Band

    @property
    def arguments(self) -> Json:
        return dict(json.loads(self.arguments_json))

    def __repr__(self) -> str:
        return f"<{self.band}: {self.tool} {self.arguments_json}>"


# Given a request, an approver returns the names of the people who agree to it. No names means no.
Approver = Callable[[Request], Iterable[str] | None]


def people(names: Iterable[str] | None) -> set[str]:
    """The different people in `names`: letter case, spaces and invisible characters make nobody new."""
    listed = [names] if isinstance(names, str) else names or []
    folded = (unicodedata.normalize("NFKC", name).casefold() for name in listed)
    return {"".join(c for c in name if c.isprintable() and not c.isspace()) for name in folded} - {""}


class Approvals:
    """An approver that never blocks: a call is refused and waits here; grant it, then dispatch it again."""

    def __init__(self) -> None:
        self._names: dict[Request, list[str]] = {}
        self._lock = threading.RLock()

    @property
    def pending(self) -> list[Request]:
        """The requests that still need somebody, oldest first."""
        with self._lock:
            return [request for request in self._names if self.missing(request)]

    def missing(self, request: Request) -> int:
        """How many more people must approve."""
        with self._lock:
            return max(0, request.band - len(people(self._names.get(request))))

    def grant(self, request: Request, by: str) -> int:
        """Add one person's approval, and say how many more are needed."""
        if not people(by):
            raise InputError("An approval needs a name. Say who is approving.")
        with self._lock:
            # Otherwise a second click on an old button would approve a call that nobody has seen yet.
            if request not in self._names:
                raise InputError(f"This {request.tool} call is not waiting for approval. Dispatch it first.")
            self._names[request].append(by)
            return self.missing(request)

    def deny(self, request: Request) -> None:
        """Drop the request, with any approvals that it has gathered."""
        with self._lock:
            self._names.pop(request, None)

    def __call__(self, request: Request) -> list[str]:
        """Hand over a complete approval, which uses it up; otherwise keep the request waiting."""
        with self._lock:
            self._names.setdefault(request, [])
            return [] if self.missing(request) else self._names.pop(request)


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
