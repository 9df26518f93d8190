"""What the invented systems share: a private database, repeatable data, and a way to define tools."""

import hashlib
import re
import sqlite3
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TypeVar

from toolcourse.base import InputError, Json
from toolcourse.harness.tools import Tool

T = TypeVar("T")
FILLER = re.compile(r"a|an|and|are|can|do|does|for|how|i|in|is|it|my|of|on|s|the|to|what|where|with")


def pick(options: Sequence[T], *seed: object) -> T:
    """The same choice for the same seed on every Python version, which `random.choice` does not promise."""
    digest = hashlib.sha256("/".join(map(str, seed)).encode()).digest()
    return options[int.from_bytes(digest) % len(options)]


def text(description: str, **rules: object) -> Json:
    """The schema of a string parameter."""
    return {"type": "string", "description": description, **rules}


def define(name: str, description: str, /, *, optional: Sequence[str] = (), **properties: Json) -> Json:
    """A tool definition with a flat, closed schema."""
    schema = {
        "type": "object",
        "properties": properties,
        "required": [key for key in properties if key not in optional],
        "additionalProperties": False,
    }
    return {"name": name, "description": description, "input_schema": schema}


class World(ABC):
    """Each instance has its own in-memory database, so one experiment's writes never reach another."""

    def __init__(self, schema: str) -> None:
        self._db = sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None)
        self._db.row_factory = sqlite3.Row
        self._db.executescript(schema)
        self._lock = threading.RLock()
        weakref.finalize(self, self._db.close).atexit = False  # At exit, an overrun handler may be using it.

    @abstractmethod
    def _tools(self) -> list[Tool]: ...

    def tools(self, *names: str) -> list[Tool]:
        """The named tools in that order, or all of them, each with its definition, handler and band."""
        known = {tool.name: tool for tool in self._tools()}
        if unknown := [name for name in names if name not in known]:
            raise InputError(f"There is no tool called {unknown[0]}. Choose from {', '.join(known)}.")
        return [known[name] for name in names or known]

    def rows(self, sql: str, *values: object) -> list[Json]:
        """Run a statement of your own. A model's SQL belongs in `ReadOnlySQL`."""
        with self._lock:
            return [dict(row) for row in self._db.execute(sql, values)]

    def snapshot(self) -> sqlite3.Connection:
        """A connection to a copy of the data as it is now."""
        copy = sqlite3.connect(":memory:")
        with self._lock:
            self._db.backup(copy)
        return copy

    def _insert(self, table: str, rows: Iterable[Sequence[object]]) -> None:
        for row in rows:
            self.rows(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", *row)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: invented data>"


def trim(row: Json, fields: Iterable[str]) -> Json:
    """Only these fields of a row, and only those that hold something."""
    return {name: row[name] for name in fields if row[name] is not None}


def best_matches(query: str, rows: list[Json], *fields: str) -> list[Json]:
    """The rows whose fields share a word with the query, those that share most first."""
    wanted = _words(query)
    scored = [(len(wanted & _words(" ".join(row[name] for name in fields))), row) for row in rows]
    return [row for score, row in sorted(scored, key=lambda pair: -pair[0]) if score]


def search_result(matches: list[Json], searched: str, limit: int) -> Json:
    """A search's result says when it is cut short, and tells "nothing matched" from a failure."""
    result: Json = {"matches": len(matches), "results": matches[:limit]}
    if not matches:
        result["note"] = f"Nothing matched. The search did not fail: it covered {searched}."
    elif len(matches) > limit:
        result["note"] = f"Only the first {limit} of {len(matches)} are shown."
    return result


def _words(phrase: str) -> set[str]:
    """Not the linter's `words`, which may change: what a search returns is in people's recordings."""
    words = re.findall(r"\w+", phrase.casefold())
    return {word.removesuffix("s") for word in words if not FILLER.fullmatch(word)}
