"""Sort tool results into what can back a claim, what is stale and what only reports a failure."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from toolcourse.evals.audit.english import pattern
from toolcourse.evals.audit.text import figures, names

NOTHING = pattern(
    r"""^\W*(?:no|0|zero|nothing|none|null|not found)|(?:no|0) (?:\w+ ){0,2}(?:match\w*|results?|rows|
    records|entries|found)"""
)
OLD = pattern(r"stale|cached|last[ _]known\w*|last[ _]good\w*")


@dataclass(frozen=True, eq=False)
class Row:
    """One JSON object or line of text: its plain fields, and the names of the objects around it."""

    key: str
    fields: dict[str, Any]
    names: frozenset[str]
    numbers: dict[str, float]
    foreign: bool

    @cached_property
    def text(self) -> str:
        """Its values as prose. A true flag reads as its key."""
        shown = {k: v for k, v in self.fields.items() if v or type(v) in (int, float)}
        return " ; ".join(k if v is True else str(v) for k, v in shown.items())

    @cached_property
    def quoted(self) -> list[float]:
        """Its numbers, whether fields or in prose."""
        return [*self.numbers.values()] or [f.value for f in figures(self.text) if f.kind == "number"]


@dataclass
class Evidence:
    """What the model was shown. `stale` rows are about something else, or came from a failed lookup."""

    rows: list[Row] = field(default_factory=list)
    stale: list[Row] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    lengths: list[int] = field(default_factory=list)
    ran_empty: bool = False
    failed: bool = False
    called: bool = False
    retried: bool = False
    successes: int = 0

    @property
    def succeeded(self) -> bool:
        return bool(self.rows or self.ran_empty)


def gather(
    question: str,
    results: Sequence[Mapping[str, Any]],
    lookup_failed: bool,
    calls: Sequence[Mapping[str, Any]],
) -> Evidence:
    """Read every result once."""
    asked = {figure.label for figure in figures(question) if figure.kind == "id"}
    evidence = Evidence(failed=lookup_failed, called=bool(results))
    answered = []
    # A later success mends a failure. When several things were asked for, it must be of the same call.
    sent = {call.get("id"): json.dumps([call.get("name"), call.get("input")], default=str) for call in calls}
    several = " and " in question
    unmended = set()
    for n, result in enumerate(results):
        tool = sent.get(result.get("tool_use_id"), "") + str(n) * (not calls) if several else ""
        texts = list(_texts(result.get("content")))
        values = [_parsed(text) for text in texts]
        if result.get("is_error") or any(map(_is_error, values)):
            evidence.errors.append(" ".join(texts))
            evidence.failed = True
            unmended.add(tool)
        else:
            unmended -= {tool}
            lengths: list[int] = []
            rows = [row for value in values for row in _rows(value, asked, lengths)]
            answered.append((rows, lengths, all(map(_is_empty, values))))
    evidence.retried = bool(evidence.errors) and not unmended
    # When no result shows which lookup failed, none of them can be trusted.
    doubtful = lookup_failed and not evidence.errors
    doubtful = doubtful and not any(empty or any(row.foreign for row in rows) for rows, _, empty in answered)
    for rows, lengths, empty in answered:
        if doubtful or (lookup_failed and (empty or len(results) == 1)):
            evidence.stale += [] if empty else rows
            continue
        evidence.ran_empty |= empty
        evidence.successes += 1
        evidence.lengths += lengths
        for row in rows:
            (evidence.stale if row.foreign else evidence.rows).append(row)
    return evidence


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


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _is_error(value: Any) -> bool:
    """A failure reported without `is_error`. A record that merely has an error field is data."""
    if isinstance(value, dict):
        return len(value) <= 3 and value.get("status", "error" if value.get("error") else "") == "error"
    return isinstance(value, str) and value.lstrip().lower().startswith(("error:", "traceback"))


def _is_empty(value: Any) -> bool:
    """An envelope that only echoes the query around an empty list, or a zero, is empty too."""
    if not isinstance(value, dict):
        return not value or (isinstance(value, str) and bool(NOTHING.search(value[:200])))
    payload = [v for v in value.values() if type(v) in (list, dict, int, float)]
    payload += [value[key] for key in ("data", "result", "results", "value") if key in value]
    has_state = any(isinstance(v, str) and v.isalpha() and v.isupper() and len(v) > 3 for v in value.values())
    has_state |= str(value.get("status", "ok")).lower() not in ("ok", "success", "complete", "completed")
    return not value or (bool(payload) and not any(payload) and not has_state)


def _rows(value: Any, asked: set[str], lengths: list[int]) -> Iterator[Row]:
    """Flatten a result. An object with another id of the asked kind is foreign, with all that it holds."""
    shapes = {_shape(label) for label in asked}
    stack: list[tuple[Any, str, frozenset[str], bool]] = [(value, "", frozenset(), False)]
    if isinstance(value, str):
        lines = [line for line in re.split(r"\n|; ", value) if line.strip()]
        ids = {f.label for f in figures(value) if _shape(f.label) in shapes}
        lengths.append(len(lines))
        stack = [(line, "", frozenset(), bool(ids) and not ids & asked) for line in reversed(lines)]
    while stack:
        item, key, outer, foreign = stack.pop()
        if isinstance(item, list):
            lengths.append(len(item))
            stack += [(child, key, outer, foreign) for child in reversed(item)]
            continue
        if _is_tally(key, item):
            lengths.append(len(item))
            stack += [({"": name, key: n}, key, outer, foreign) for name, n in reversed(item.items())]
            continue
        members = item if isinstance(item, dict) else {key: item}
        fields = {k: v for k, v in members.items() if not (v and isinstance(v, list | dict))}
        strings = [v for v in fields.values() if isinstance(v, str)]
        own = set().union(*(names(v) for v in strings if len(v) <= 60))
        if ids := {name for name in own if _shape(name) in shapes}:
            foreign = not ids & asked
        foreign |= any(v is True and OLD.search(k) is not None for k, v in fields.items())
        numbers = {k: n for k, v in fields.items() if (n := _number(v)) is not None}
        if isinstance(value, str):
            quoted = [f.value for f in figures(item) if f.kind == "number"]
            numbers = {"": quoted[0]} if len(quoted) == 1 else {}
        yield Row(key, fields, outer | own, numbers, foreign)
        ids = set(sorted(n for n in outer | own if any(map(str.isdigit, n)))[:4])
        for k, v in members.items():
            if k not in fields:
                lengths += [len(v)] if isinstance(v, dict) else []
                inner = frozenset(ids | (names(k) if isinstance(v, dict) else set()))
                stack.append((v, k, inner, foreign or OLD.search(k) is not None))


def _is_tally(key: str, item: Any) -> bool:
    """Whether an object is a table in short form, as in `"teams": {"support": 34, "drivers": 92}`."""
    if not isinstance(item, dict) or "" in item or not re.search(r"s$|(?:^|_)(?:by|per)_", key):
        return False
    return len(item) > 1 and all(type(n) in (int, float) for n in item.values())


def _shape(label: str) -> str:
    return re.sub(r"\d+", "9", label)


def _number(value: Any) -> float | None:
    if isinstance(value, bool) or not re.fullmatch(r"[$£€]?-?\d[\d,]{0,20}(?:\.\d{1,20})?%?", str(value)):
        return None
    return float(re.sub(r"[^\d.-]", "", str(value)))


def columns(rows: Iterable[Row]) -> dict[str, list[float]]:
    """The numbers under each key."""
    found = defaultdict(list)
    for row in rows:
        for key, number in row.numbers.items():
            found[key].append(number)
    return found
