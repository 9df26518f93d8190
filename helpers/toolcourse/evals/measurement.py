"""The result of measuring tool selection, and every figure that follows from it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import TypeVar

from toolcourse.api.models import BATCH, PRICES, token_counts
from toolcourse.api.schemas import argument_problems
from toolcourse.base import Json, Source
from toolcourse.evals.stats import Rate
from toolcourse.toolsets.requests import NONE, Request

OUTCOMES = ("hit", "wrong_tool", "no_call", "error")
K = TypeVar("K", bound=Hashable)


@dataclass(frozen=True)
class Row:
    """One call to the model. `index` is the request's place in its table."""

    request: Request
    index: int
    swapped: bool = False
    trial: int = 0
    calls: tuple[Json, ...] = ()
    said: str = ""
    error: str = ""
    usage: Json = field(default_factory=dict)

    @property
    def called(self) -> list[str]:
        return [call["name"] for call in self.calls]

    @property
    def expected(self) -> str:
        return "|".join(self.request.expected) or NONE

    @property
    def outcome(self) -> str:
        if self.error:
            return "error"
        if self.calls:
            return "hit" if set(self.called) <= set(self.request.expected) else "wrong_tool"
        return "no_call" if self.request.expected else "hit"

    @property
    def cell(self) -> tuple[str, str]:
        """Its place in the confusion matrix. The two names are the same exactly when it is a hit."""
        wanted = self.request.expected
        chosen = next((name for name in self.called if name not in wanted), (self.called or [NONE])[0])
        return chosen if chosen in wanted else (wanted or [NONE])[0], chosen

    def to_json(self) -> Json:
        return {
            "request": self.request.text,
            "expected": self.expected,
            "called": self.called,
            "outcome": self.outcome,
            "order": "reversed" if self.swapped else "given",
            "trial": self.trial + 1,
            "arguments": [call.get("input") for call in self.calls],
            **({"error": self.error} if self.error else {}),
        }


@dataclass(frozen=True, repr=False)
class Measurement:
    """The unit is the request: its score is the mean over its repeats and tool orders, errors left out."""

    tools: tuple[Json, ...]
    rows: tuple[Row, ...]
    source: Source
    greedy: bool = False
    batch: bool = False

    @cached_property
    def answered(self) -> list[Row]:
        return [row for row in self.rows if not row.error]

    @cached_property
    def requests(self) -> dict[int, Request]:
        """By their place in the table."""
        return {row.index: row.request for row in self.rows}

    @cached_property
    def scores(self) -> dict[int, float]:
        groups = _grouped(self.answered, lambda row: row.index)
        return {index: fmean(row.outcome == "hit" for row in rows) for index, rows in groups.items()}

    @property
    def rate(self) -> Rate:
        return Rate.of(self.scores.values())

    @property
    def hit_rate(self) -> float:
        return self.rate.value

    @property
    def outcomes(self) -> dict[str, int]:
        """How many calls ended each way."""
        counts = Counter(row.outcome for row in self.rows)
        return {outcome: counts[outcome] for outcome in OUTCOMES}

    @property
    def misses(self) -> list[Row]:
        return [row for row in self.answered if row.outcome != "hit"]

    @property
    def confusion(self) -> dict[tuple[str, str], list[Row]]:
        """Rows by (expected, called)."""
        return _grouped(self.answered, lambda row: row.cell)

    @property
    def labels(self) -> list[str]:
        """The names in the confusion matrix, in the tools' order."""
        used = dict.fromkeys(name for cell in self.confusion for name in cell)
        order = dict.fromkeys([*(tool.get("name") for tool in self.tools), *used])
        return [*(name for name in order if name in used and name != NONE), NONE]

    def where(self, keep: Callable[[Row], bool] | None = None, **tags: str) -> "Measurement":
        """Some of the rows: `where(kind="clear")`, or `where(lambda row: row.swapped)`."""
        tagged = (row for row in self.rows if tags.items() <= row.request.tags.items())
        return replace(self, rows=tuple(filter(keep, tagged)))

    @property
    def baseline(self) -> tuple[str, Rate]:
        """The best that always calling one tool would score, or never calling if no request wants one."""
        wanted = (dict.fromkeys(self.requests[index].expected or [NONE]) for index in self.scores)
        counts = Counter(name for names in wanted for name in names)
        tools = [pair for pair in counts.most_common() if pair[0] != NONE]
        name, count = (tools or [(NONE, counts[NONE])])[0]
        return name, Rate(count, len(self.scores))

    @property
    def per_tool(self) -> dict[str, tuple[Rate, Rate]]:
        """Precision (of the turns that called it, those where it was expected) and recall, for each tool."""
        rightly, found = defaultdict(list), defaultdict(list)
        for row in self.answered:
            for name in set(row.called):
                rightly[name].append(name in row.request.expected)
            # Where any of several tools would do, calling one is no failure to find the others.
            for name in set(row.called) & set(row.request.expected) or row.request.expected:
                found[name].append(name in row.called)
        names = dict.fromkeys([*(tool.get("name", "") for tool in self.tools), *rightly])
        return {name: (Rate.of(rightly[name]), Rate.of(found[name])) for name in names}

    @cached_property
    def invalid(self) -> list[tuple[Row, Json, list[str]]]:
        """Each call whose arguments fail its tool's schema, with the reasons."""
        checked = ((row, call, argument_problems(schema, call["input"])) for row, call, schema in self._typed)
        return [entry for entry in checked if entry[2]]

    @property
    def valid_arguments(self) -> Rate:
        return Rate(len(self._typed) - len(self.invalid), len(self._typed))

    @cached_property
    def _typed(self) -> list[tuple[Row, Json, Json]]:
        schemas = {tool["name"]: tool["input_schema"] for tool in self.tools if "input_schema" in tool}
        return [(r, c, schemas[c["name"]]) for r in self.answered for c in r.calls if c["name"] in schemas]

    @property
    def stability(self) -> Rate | None:
        """Requests with the same choice in every trial. None for greedy decoding, which can only repeat."""
        changed = self._changes(lambda row: row.swapped)
        return Rate.of(not flag for flag in changed) if changed and not self.greedy else None

    @property
    def order_sensitivity(self) -> Rate | None:
        """Requests whose choice changed with the tools' order. A model that samples adds its own noise."""
        changed = self._changes(lambda row: row.trial)
        return Rate.of(changed) if changed else None

    def _changes(self, held: Callable[[Row], Hashable]) -> list[bool]:
        """For each request that was repeated with `held` fixed, whether the repeats disagreed."""
        changed: dict[int, bool] = {}
        for (index, _), rows in _grouped(self.answered, lambda row: (row.index, held(row))).items():
            if len(rows) > 1:
                changed[index] = changed.get(index, False) or len({frozenset(r.called) for r in rows}) > 1
        return list(changed.values())

    @property
    def input_tokens(self) -> int:
        return sum(sum(token_counts(row.usage)[:3]) for row in self.rows)

    @property
    def output_tokens(self) -> int:
        return sum(token_counts(row.usage)[3] for row in self.rows)

    @property
    def cost(self) -> float | None:
        """Dollars that these replies cost when they were made, if the model has a known price."""
        price = PRICES.get(self.source.model)
        return sum(price.of(row.usage) for row in self.rows) * (BATCH if self.batch else 1) if price else None

    def to_json(self) -> Json:
        """What `toolcourse measure --json` prints."""
        always, baseline = self.baseline
        stability, order = self.stability, self.order_sensitivity
        return {
            "model": self.source.model,
            "backend": self.source.backend,
            "requests": len(self.requests),
            "scored": self.rate.n,
            "hit_rate": self.hit_rate,
            "interval": list(self.rate.interval),
            "outcomes": self.outcomes,
            "baseline": {"always": always, "hit_rate": baseline.value},
            "confusion": [
                {"expected": e, "called": c, "count": len(r)} for (e, c), r in self.confusion.items()
            ],
            "per_tool": {
                n: {"precision": p.to_json(), "recall": r.to_json()} for n, (p, r) in self.per_tool.items()
            },
            "valid_arguments": self.valid_arguments.to_json(),
            "stability": stability and stability.to_json(),
            "order_sensitivity": order and order.to_json(),
            "tokens": {"input": self.input_tokens, "output": self.output_tokens},
            "cost": self.cost,
            "rows": [row.to_json() for row in self.rows],
        }

    def __repr__(self) -> str:
        counts = ", ".join(
            f"{count} {name.replace('_', ' ')}" for name, count in self.outcomes.items() if count
        )
        return f"Hit rate {self.rate}. Calls: {counts}. {self.source}."


def _grouped(rows: Iterable[Row], key: Callable[[Row], K]) -> dict[K, list[Row]]:
    groups: dict[K, list[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups
