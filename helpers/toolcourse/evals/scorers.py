"""A scorer is a function of an attempt, and perhaps of its world. Here are the ready-made ones."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, SupportsFloat

from toolcourse.api.quoting import shown
from toolcourse.base import InputError, Json
from toolcourse.evals.attempt import Attempt


@dataclass(frozen=True, init=False)
class Miss:
    """What a scorer returns in place of False, to say why."""

    reasons: tuple[str, ...]

    def __init__(self, *reasons: str) -> None:
        object.__setattr__(self, "reasons", reasons)

    def __bool__(self) -> bool:
        return False


Mark = bool | float | Miss | None
Scorer = Callable[[Attempt], Mark] | Callable[[Attempt, Any], Mark]
Scorers = Scorer | Sequence[Scorer]


def arity(function: Callable[..., object]) -> int:
    """How many arguments it cannot do without."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # dict, list and other built-in types
        return 0
    return sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)


def marker(score: Scorers) -> Callable[[Sequence[Attempt]], tuple[Attempt, ...]]:
    """A function that gives attempts their scores. With several scorers, the lowest score stands."""
    listed: list[Any] = list(score) if isinstance(score, Sequence) else [score]
    if not listed or not all(callable(scorer) and arity(scorer) <= 2 for scorer in listed):
        raise InputError("A scorer is a function of (run) or of (run, world). Pass it without calling it.")
    scorers = [(scorer, max(1, arity(scorer))) for scorer in listed]

    def mark(row: Attempt) -> Attempt:
        scores: list[float] = []
        reasons: list[str] = []
        for scorer, takes in () if row.error else scorers:
            name = getattr(scorer, "__name__", "<scorer>")
            try:
                given = scorer(*(row, row.world)[:takes])
                if given is not None:
                    scores.append(_score(given))
            except Exception as error:
                fault = f"The scorer {name} failed. {type(error).__name__}: {error}"
                return replace(row, error=fault, score=None, reasons=())
            if isinstance(given, Miss):
                reasons += given.reasons
            elif given is not None and scores[-1] < 1 and name.isidentifier():
                reasons.append(f"Failed the check: {name.replace('_', ' ').strip()}.")
        return replace(row, score=min(scores, default=None), reasons=tuple(reasons))

    def mark_all(rows: Sequence[Attempt]) -> tuple[Attempt, ...]:
        marked = tuple(map(mark, rows))
        tried = [after for before, after in zip(rows, marked, strict=True) if not before.error]
        if tried and all(row.error for row in tried):  # that is a mistake to mend, and not a result
            raise InputError(tried[0].error)
        return marked

    return mark_all


def _score(given: object) -> float:
    """Text and lists are refused: a reason, or a list of faults, would otherwise pass for success."""
    if isinstance(given, Miss):
        return 0.0
    if isinstance(given, SupportsFloat) and 0 <= float(given) <= 1:
        return float(given)
    raise TypeError(f"it returned {shown(given)}, and not True, False, a Miss, None or a number from 0 to 1.")


def unless(faults: Iterable[str]) -> bool | Miss:
    """A pass, unless there are faults."""
    return Miss(*listed) if (listed := list(faults)) else True


def hit(run: Attempt) -> bool | Miss:
    """It called only expected tools or, where none was expected, nothing."""
    did = f"Called {', '.join(run.called)}" if run.calls else "Made no call"
    return run.outcome == "hit" or Miss(f"{did}, where {run.expected} was expected.")


def succeeded(run: Attempt) -> bool | Miss:
    """A hit whose arguments are valid, and hold the expected ones."""
    invalid = (f"{call['name']}: {problem}" for call, problems in run.checked for problem in problems)
    return hit(run) and unless([*invalid, *wrong_fields(run.calls, run.request.arguments).values()])


def called_a_tool(run: Attempt) -> bool | Miss:
    return bool(run.calls) or Miss("Made no call.")


def wrong_fields(calls: Iterable[Json], expected: Json | None) -> dict[str, str]:
    """What the nearest of these calls lacks of the expected arguments: a sentence for each `tool.field`."""
    each = (dict(_differences(call["name"], call["input"], expected or {})) for call in calls)
    return min(each, key=len, default={})


def _differences(path: str, given: object, expected: object) -> Iterator[tuple[str, str]]:
    if isinstance(expected, dict) and isinstance(given, dict):
        for key, value in expected.items():
            if key in given:
                yield from _differences(f"{path}.{key}", given[key], value)
            else:
                yield f"{path}.{key}", f"{path}.{key} is missing, where {shown(value)} was expected."
    elif not _holds(given, expected):
        yield path, f"{path} is {shown(given)}, where {shown(expected)} was expected."


def _holds(given: object, expected: object) -> bool:
    if isinstance(expected, dict) and isinstance(given, dict):
        return not any(_differences("", given, expected))
    if isinstance(expected, list) and isinstance(given, list):
        return len(given) == len(expected) and all(map(_holds, given, expected))
    return given == expected and isinstance(given, bool) == isinstance(expected, bool)
