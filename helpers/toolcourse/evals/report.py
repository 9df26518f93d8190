"""Scored attempts, and every figure that follows from them."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Any, Self, TypeVar

from toolcourse.api.models import BATCH, PRICES
from toolcourse.base import CourseError, InputError, Json, Source
from toolcourse.evals.attempt import Attempt, identity
from toolcourse.evals.scorers import Scorers, marker
from toolcourse.evals.stats import Rate, counted
from toolcourse.toolsets.requests import Request

K = TypeVar("K", bound=Hashable)


@dataclass(frozen=True, kw_only=True)
class Incomplete(Source):
    """The source of a result with errors. It says so in every caption that names who answered."""

    errors: tuple[Attempt, ...]

    def __str__(self) -> str:
        return f"{super().__str__()}, INCOMPLETE with {counted(len(self.errors), 'error')}"

    @property
    def warning(self) -> str:
        """The commonest cause, and the step that carries on."""
        [(cause, _)] = Counter(row.error for row in self.errors).most_common(1)
        step = (
            "To carry on, ask again once the server answers (what came so far is kept), or replay recordings."
            if any(row.failure and row.failure.step == "retry" for row in self.errors)
            else "To carry on, mend that cause or reword the request, and ask again."
        )
        return (
            f"{counted(len(self.errors), 'attempt')} ended in an error. Errors are left out of the rates, "
            f"so this result is incomplete and supports no claim. {cause.rstrip('.')}. {step}"
        )


def source_with(source: Source, errors: Iterable[Attempt]) -> Source:
    listed = tuple(errors)
    return Incomplete(source.model, source.backend, errors=listed) if listed else source


def errors_of(source: Source) -> tuple[Attempt, ...]:
    return source.errors if isinstance(source, Incomplete) else ()


def warning_of(source: Source | None) -> str:
    return source.warning if isinstance(source, Incomplete) else ""


def who_answered(rows: Sequence[Attempt]) -> Source:
    """As the replies name it, which may not be who was asked. A run of nothing but errors has no result."""
    if not (sources := {row.transcript.source for row in rows if not row.error}):
        kind = type(rows[0].failure) if rows[0].failure else CourseError
        raise kind(f"No request got a usable reply. {rows[0].error}")
    return Source(" and ".join(sorted(source.model for source in sources)), sources.pop().backend)


@dataclass(frozen=True, repr=False)
class Report:
    """Scored attempts. A request's score is the mean over its copies, trials and tool orders."""

    rows: tuple[Attempt, ...]
    answered_by: Source
    _: KW_ONLY
    label: str = ""
    measure: str = "Passed"
    lower_is_better: bool = False
    batch: bool = False

    @cached_property
    def errors(self) -> list[Attempt]:
        return [row for row in self.rows if row.error]

    @cached_property
    def answered(self) -> list[Attempt]:
        return [row for row in self.rows if not row.error]

    @property
    def source(self) -> Source:
        return source_with(self.answered_by, self.errors)

    @property
    def warning(self) -> str:
        """Empty, unless there were errors."""
        return warning_of(self.source)

    @cached_property
    def requests(self) -> dict[int, Request]:
        """By their place in the table."""
        return {row.index: row.request for row in self.rows}

    @cached_property
    def firsts(self) -> dict[int, int]:
        """For each place in the table, the place of that request's first copy."""
        seen: dict[str, int] = {}
        return {index: seen.setdefault(identity(request), index) for index, request in self.requests.items()}

    @cached_property
    def scores(self) -> dict[int, float]:
        """For each distinct request that has one, by the place of its first copy."""
        scores: dict[int, list[float]] = {}
        for row in self.rows:
            if row.score is not None:
                scores.setdefault(self.firsts[row.index], []).append(row.score)
        return {index: fmean(listed) for index, listed in scores.items()}

    @property
    def rate(self) -> Rate:
        return Rate.of(self.scores.values(), len(self.errors))

    @property
    def misses(self) -> list[Attempt]:
        """The attempts that fell short of the best score."""
        return [row for row in self.rows if row.score not in (None, 0 if self.lower_is_better else 1)]

    def scored(self, score: Scorers, *, lower_is_better: bool = False) -> "Report":
        """The same attempts under another scorer. No model is asked."""
        rows = marker(score)(self.rows)
        measure = measure_of(score)
        if lower_is_better:  # a failed check is then the good outcome, and needs no reason
            rows = tuple(replace(row, reasons=()) for row in rows)
        return Report(
            rows,
            self.answered_by,
            label=self.label,
            measure=measure,
            lower_is_better=lower_is_better,
            batch=self.batch,
        )

    def where(self, keep: Callable[[Attempt], object] | None = None, **tags: str) -> Self:
        """Some of the rows: `where(kind="clear")`, or `where(lambda run: run.swapped)`."""
        tagged = (row for row in self.rows if tags.items() <= row.tags.items())
        return replace(self, rows=tuple(filter(keep, tagged)))

    def by(self, key: str | Callable[[Attempt], Hashable]) -> dict[Any, Self]:
        """A report for each value of a tag, or of a function."""
        if isinstance(key, str) and not any(key in row.tags for row in self.rows):
            raise InputError(f"No request has the tag {key!r}.")
        groups = grouped(self.rows, (lambda row: row.tags.get(key, "")) if isinstance(key, str) else key)
        return {value: replace(self, rows=tuple(rows), label=str(value)) for value, rows in groups.items()}

    def tally(self, kind: Callable[[Attempt], str]) -> dict[str, int]:
        """How many attempts are of each kind. Errors are a kind of their own."""
        return dict(Counter("error" if row.error else kind(row) for row in self.rows))

    def mean(self, figure: Callable[[Attempt], float]) -> float:
        """Over the attempts that had no error."""
        return fmean(map(figure, self.answered)) if self.answered else 0.0

    @property
    def turns(self) -> float:
        return self.mean(lambda row: row.turns)

    @property
    def tokens(self) -> float:
        return self.mean(lambda row: row.tokens)

    @property
    def input_tokens(self) -> int:
        return sum(row.input_tokens for row in self.rows)

    @property
    def output_tokens(self) -> int:
        return sum(row.output_tokens for row in self.rows)

    @property
    def cost(self) -> float | None:
        """Dollars that these replies cost when they were made, if the model has a known price."""
        price = PRICES.get(self.answered_by.model)
        turns = (usage for row in self.rows for usage in row.transcript.usage)
        return sum(map(price.of, turns)) * (BATCH if self.batch else 1) if price else None

    def to_json(self) -> Json:
        """What `toolcourse evaluate --json` prints."""
        return self._figures() | {
            "tasks": len(self.requests),
            "success_rate": self.rate.value,
            "turns": self.turns,
            "rows": [
                {
                    "request": row.request.text,
                    "passed": None if row.score is None else row.passed,
                    "reasons": [row.error] if row.error else list(row.reasons),
                    "calls": [{"tool": call["name"], "arguments": call["input"]} for call in row.calls],
                    "turns": row.turns,
                    "answer": row.answer,
                    "trial": row.trial + 1,
                    **({"error": row.error} if row.error else {}),
                }
                for row in self.rows
            ],
        }

    def _figures(self) -> Json:
        return {
            "model": self.answered_by.model,
            "backend": self.answered_by.backend,
            "scored": self.rate.n,
            "errors": len(self.errors),
            "interval": list(self.rate.interval),
            "tokens": {"input": self.input_tokens, "output": self.output_tokens},
            "cost": self.cost,
        }

    @property
    def headline(self) -> str:
        return f"{self.label + ': ' if self.label else ''}{self.measure} {self.rate}."

    def __repr__(self) -> str:
        return f"{self.headline} {self.source}. {self.warning}".strip()


def measure_of(score: Scorers) -> str:
    """What to call the rate: the scorer's name in words, if there is one scorer and it has a name."""
    name = getattr(score, "__name__", "")
    return name.replace("_", " ").strip().capitalize() if name.isidentifier() else "Passed"


def grouped(rows: Iterable[Attempt], key: Callable[[Attempt], K]) -> dict[K, list[Attempt]]:
    groups: dict[K, list[Attempt]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups
