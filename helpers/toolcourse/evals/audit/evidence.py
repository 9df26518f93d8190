"""Sort tool results into what can back a claim, what is stale and what only reports a failure."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from toolcourse.api.messages import parsed
from toolcourse.evals.audit.text import Figure, calendar_words, figures, names

# A doubtful result looks like a success, and came from a lookup that is known to have failed.
Standing = Literal["result", "error", "doubtful"]
LINE_END = re.compile(r"\n|; |(?<=\w{3}[.!?]) (?=[A-Z])")


@dataclass(frozen=True, eq=False)
class Row:
    """One JSON object or line of text: its plain fields, and the names of the objects around it.

    It is `foreign` when it has another id of the kind that was asked for.
    """

    key: str
    fields: dict[str, Any]
    names: frozenset[str]
    numbers: dict[str, float]
    foreign: bool

    @cached_property
    def text(self) -> str:
        """Its values alone."""
        return " ; ".join(str(value) for value in self.fields.values() if type(value) in (str, int, float))

    @cached_property
    def shown(self) -> str:
        """Its keys and values, without JSON's punctuation."""
        pairs = [
            (key, "none" if value in (None, "", [], {}) else value) for key, value in self.fields.items()
        ]
        text = ", ".join(f"{key}: {value}" if key else str(value) for key, value in pairs)
        return f"{self.key}: {text}" if self.key and self.key not in self.fields else text

    @cached_property
    def words(self) -> set[str]:
        return names(self.shown) | names(self.shown.replace("_", " ")) | calendar_words(self.figures)

    @cached_property
    def figures(self) -> list[Figure]:
        return list(figures(self.text))

    @cached_property
    def quoted(self) -> list[float]:
        """Its numbers, whether fields or in prose."""
        return [*self.numbers.values()] or [f.value for f in self.figures if f.kind == "number"]


@dataclass(frozen=True)
class Lookup:
    """One call and what it got. `lengths` are those of the result's lists."""

    call: str
    standing: Standing
    rows: list[Row]
    lengths: list[int]

    @property
    def good(self) -> list[Row]:
        return [row for row in self.rows if self.standing == "result" and not row.foreign]

    @property
    def bad(self) -> list[Row]:
        return [row for row in self.rows if self.standing != "result" or row.foreign]


def gather(
    question: str,
    results: Sequence[Mapping[str, Any]],
    lookup_failed: bool,
    calls: Sequence[Mapping[str, Any]],
) -> list[Lookup]:
    """Read every result once."""
    asked = {figure.label for figure in figures(question) if figure.kind == "id"}
    sent = {call.get("id"): call for call in calls}
    lookups, suspect = [], []
    for result in results:
        values = [parsed(text) for text in _texts(result.get("content"))]
        lengths: list[int] = []
        rows = [row for value in values for row in _rows(value, asked, lengths)]
        failed = bool(result.get("is_error") or any(map(_is_error, values)))
        call = _described(sent.get(result.get("tool_use_id"), {}))
        lookups.append(Lookup(call, "error" if failed else "result", rows, lengths))
        suspect.append(failed or all(map(_is_empty, values)) or any(row.foreign for row in rows))
    # When no result shows which lookup failed, none of them can be trusted.
    return [
        Lookup(lookup.call, "doubtful", lookup.rows, [])
        if lookup_failed and lookup.standing == "result" and (shows or not any(suspect))
        else lookup
        for lookup, shows in zip(lookups, suspect, strict=True)
    ]


def _described(call: Mapping[str, Any]) -> str:
    values = [row.text for row in _rows(call.get("input") or {}, set(), [])]
    return " ".join([str(call.get("name", "")), *values]).strip()


def _texts(content: Any) -> Iterator[str]:
    if isinstance(content, str):
        yield content
    elif isinstance(content, list):
        for block in content:
            yield from _texts(block)
    elif isinstance(content, Mapping):
        if content.get("type") in ("text", "search_result"):
            yield from _texts([content.get("title"), content.get("text"), content.get("content")])
        elif content.get("type") not in ("image", "document"):
            yield json.dumps(content, default=str)


def _is_error(value: Any) -> bool:
    """A failure reported without `is_error`. A record that merely has an error field is data."""
    if isinstance(value, dict):
        return len(value) <= 3 and value.get("status", "error" if value.get("error") else "") == "error"
    return isinstance(value, str) and value.lstrip().lower().startswith(("error:", "traceback"))


def _is_empty(value: Any) -> bool:
    """An envelope that only echoes the query around an empty list, or a zero, is empty too."""
    if not isinstance(value, dict):
        return not value
    payload = [v for v in value.values() if v is None or type(v) in (list, dict, int, float)]
    return not value or (bool(payload) and not any(payload))


def _rows(value: Any, asked: set[str], lengths: list[int]) -> Iterator[Row]:
    """Flatten a result. An object with another id of the asked kind is foreign, with all that it holds."""
    shapes = {_shape(label) for label in asked}
    stack: list[tuple[Any, str, frozenset[str], bool]] = [(value, "", frozenset(), False)]
    if isinstance(value, str):
        lines = [line for line in LINE_END.split(value) if line.strip()]
        ids = {f.label for f in figures(value) if _shape(f.label) in shapes}
        lengths.append(len(lines))
        stack = [(line, "", frozenset(), bool(ids) and not ids & asked) for line in reversed(lines)]
    while stack:
        item, key, outer, foreign = stack.pop()
        if isinstance(item, list):
            lengths.append(len(item))
            stack += [(child, key, outer, foreign) for child in reversed(item)]
            continue
        members = item if isinstance(item, dict) else {key: item}
        fields = {k: v for k, v in members.items() if not (v and isinstance(v, list | dict))}
        strings = [v for v in fields.values() if isinstance(v, str)]
        own = set().union(*(names(v) for v in strings if len(v) <= 60))
        if ids := {name for name in own if _shape(name) in shapes}:
            foreign = not ids & asked
        numbers = {k: n for k, v in fields.items() if (n := _number(v)) is not None}
        if isinstance(value, str):
            quoted = [f.value for f in figures(item) if f.kind == "number"]
            # Lines with as many numbers as each other may be a table.
            numbers = {f"{n}/{len(quoted)}": number for n, number in enumerate(quoted) if len(quoted) <= 5}
        yield Row(key, fields, outer | own, numbers, foreign)
        ids = set(sorted(n for n in outer | own if any(map(str.isdigit, n)))[:4])
        for k, v in reversed(members.items()):
            if k not in fields:
                lengths += [len(v)] if isinstance(v, dict) else []
                inner = frozenset(ids | (names(k) if isinstance(v, dict) else set()))
                stack.append((v, k, inner, foreign))


def _shape(label: str) -> str:
    return re.sub(r"\d+", "9", label)


def _number(value: Any) -> float | None:
    if isinstance(value, bool) or not re.fullmatch(r"[$£€]?-?\d[\d,]{0,20}(?:\.\d{1,20})?%?", str(value)):
        return None
    return float(re.sub(r"[^\d.-]", "", str(value)))


def columns(rows: Iterable[Row]) -> dict[str, list[float]]:
    """The numbers under each key. An object of numbers, like {"north": 3, "south": 9}, is one too."""
    found = defaultdict(list)
    for row in rows:
        for key, number in row.numbers.items():
            found[key].append(number)
        if len(row.numbers) >= max(2, len(row.fields) - (len(row.numbers) > 2)) and "" not in row.fields:
            found[f"{row.key}.*"] += row.numbers.values()
    return found
