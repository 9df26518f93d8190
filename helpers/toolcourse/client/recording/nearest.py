"""Explains a replay miss by what sets the request apart from the closest recording."""

import difflib
import json
import os.path
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from toolcourse.client.wire import TAKE, Question

_ABSENT = object()


def explain_miss(files: Iterable[Path], question: Question) -> str:
    wanted = dict(_leaves({**json.loads(question.text), "take": question.take}))
    best: list[tuple[str, Any, Any]] | None = None
    for recorded in _candidates(files, question):
        have = dict(_leaves(recorded))
        pairs = ((at, have.get(at, _ABSENT), wanted.get(at, _ABSENT)) for at in {**wanted, **have})
        changes = [(at, old, new) for at, old, new in pairs if old != new]
        if best is None or _distance(changes) < _distance(best):
            best = changes
    if best is None:
        return "The set holds nothing like it."
    if not best:
        return "The nearest recording has the same keys in another order, and a model reads them in order."
    lines = [f"  {at}: recorded {_show(old, new)}, now {_show(new, old)}" for at, old, new in best[:3]]
    more = [f"  and {len(best) - 3} more"] if len(best) > 3 else []
    return "\n".join(["It differs from the nearest recording in:", *lines, *more])


def _candidates(files: Iterable[Path], question: Question) -> list[Any]:
    """A quick cut by shared fragments, so that a miss is instant among thousands of files."""
    fragments = set(question.text.split('"'))
    scored = []
    for path in files:
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            request = json.loads(path.read_bytes())["interactions"][0]["request"]
            if request["uri"].endswith(question.path):
                apart = fragments.symmetric_difference(request["body"].split('"'))
                scored.append((len(apart), request["body"], request["headers"][TAKE][0]))
    found = []
    for _, body, take in sorted(scored)[:200]:
        with suppress(ValueError, TypeError):
            found.append({**json.loads(body), "take": take})
    return found


def _leaves(value: Any, at: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) and value:
        for name, item in value.items():
            yield from _leaves(item, f"{at}.{name}" if at else name)
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            yield from _leaves(item, f"{at}[{index}]")
    else:
        yield at, value


def _distance(changes: list[tuple[str, Any, Any]]) -> float:
    words = ((str(old).split(), str(new).split()) for _, old, new in changes)
    return sum(2 - difflib.SequenceMatcher(None, old, new).quick_ratio() for old, new in words)


def _show(value: Any, other: Any) -> str:
    if value is _ABSENT:
        return "nothing"
    if not isinstance(value, str) or not isinstance(other, str):
        return repr(value)[:70]
    start = max(0, len(os.path.commonprefix([value, other])) - 20)  # noqa: RUF071 (these are not paths)
    return repr("…" * (start > 0) + value[start : start + 60] + "…" * (len(value) > start + 60))
