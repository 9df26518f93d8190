"""A report on first turns, with the figures that belong to the choice of tool."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from toolcourse.base import Json, Source
from toolcourse.evals.attempt import OUTCOMES, Attempt
from toolcourse.evals.report import Report, grouped
from toolcourse.evals.scorers import hit, marker, succeeded, wrong_fields
from toolcourse.evals.stats import Rate
from toolcourse.toolsets.requests import NONE


@dataclass(frozen=True, repr=False, kw_only=True)
class Measurement(Report):
    """A report on first turns. Its rate looks at the tool's name alone, and `success` at arguments too."""

    tools: tuple[Json, ...]
    servers: Mapping[str, str] = field(default_factory=dict)
    greedy: bool = False
    measure: str = "Hit rate"

    @classmethod
    def of(
        cls, tools: Sequence[Json], rows: Sequence[Attempt], source: Source, **facts: Any
    ) -> "Measurement":
        return cls(marker(hit)(rows), source, tools=tuple(tools), **facts)

    @property
    def hit_rate(self) -> float:
        return self.rate.value

    @cached_property
    def success(self) -> Report:
        """Hits whose arguments are also valid, and hold the expected ones."""
        return self.scored(succeeded)

    @property
    def success_rate(self) -> float:
        return self.success.rate.value

    @cached_property
    def wrong_arguments(self) -> list[tuple[Attempt, dict[str, str]]]:
        """Each hit that lacks an expected argument, with what is wrong in each `tool.field`."""
        hits = (row for row in self.rows if row.passed and row.request.arguments)
        return [(row, wrong) for row in hits if (wrong := wrong_fields(row.calls, row.request.arguments))]

    @property
    def misses_by_field(self) -> dict[str, int]:
        return dict(Counter(name for _, wrong in self.wrong_arguments for name in wrong).most_common())

    @property
    def across_servers(self) -> list[tuple[Attempt, str, str]]:
        """Each call to another server than any that was expected, with the two servers."""
        found = []
        for row in self.misses:
            wanted = [self.servers[name] for name in row.request.expected if name in self.servers]
            called = (self.servers[name] for name in row.called if name in self.servers)
            if wanted and (stray := next((server for server in called if server not in wanted), None)):
                found.append((row, wanted[0], stray))
        return found

    @property
    def outcomes(self) -> dict[str, int]:
        """How many calls ended each way."""
        counts = Counter(row.outcome for row in self.rows)
        return {outcome: counts[outcome] for outcome in OUTCOMES}

    @property
    def confusion(self) -> dict[tuple[str, str], list[Attempt]]:
        """Rows by (expected, called)."""
        return grouped(self.answered, lambda row: row.cell)

    @property
    def labels(self) -> list[str]:
        """The names in the confusion matrix, in the tools' order."""
        used = dict.fromkeys(name for cell in self.confusion for name in cell)
        order = dict.fromkeys([*(tool.get("name") for tool in self.tools), *used])
        return [*(name for name in order if name in used and name != NONE), NONE]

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

    @property
    def invalid(self) -> list[tuple[Attempt, Json, list[str]]]:
        """Each call whose arguments fail its tool's schema, with the reasons."""
        return [(row, call, problems) for row in self.answered for call, problems in row.checked if problems]

    @property
    def valid_arguments(self) -> Rate:
        return Rate.of(not problems for row in self.answered for _, problems in row.checked)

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

    def _changes(self, held: Callable[[Attempt], Hashable]) -> list[bool]:
        """For each request that was repeated with `held` fixed, whether the repeats disagreed."""
        changed: dict[int, bool] = {}
        for (index, _), rows in grouped(self.answered, lambda row: (row.index, held(row))).items():
            if len(rows) > 1:
                changed[index] = changed.get(index, False) or len({frozenset(r.called) for r in rows}) > 1
        return list(changed.values())

    def to_json(self) -> Json:
        """What `toolcourse measure --json` prints."""
        always, baseline = self.baseline
        stability, order = self.stability, self.order_sensitivity
        crossed = Counter((expected, called) for _, expected, called in self.across_servers)
        return self._figures() | {
            "requests": len(self.requests),
            "hit_rate": self.hit_rate,
            "success_rate": self.success_rate,
            "success_interval": list(self.success.rate.interval),
            "misses_by_field": self.misses_by_field,
            "outcomes": self.outcomes,
            "baseline": {"always": always, "hit_rate": baseline.value},
            "confusion": [
                {"expected": e, "called": c, "count": len(r)} for (e, c), r in self.confusion.items()
            ],
            "across_servers": [{"expected": e, "called": c, "count": n} for (e, c), n in crossed.items()],
            "per_tool": {
                n: {"precision": p.to_json(), "recall": r.to_json()} for n, (p, r) in self.per_tool.items()
            },
            "valid_arguments": self.valid_arguments.to_json(),
            "stability": stability and stability.to_json(),
            "order_sensitivity": order and order.to_json(),
            "rows": [_row_json(row) for row in self.success.rows],
        }

    def __repr__(self) -> str:
        counts = ", ".join(
            f"{count} {name.replace('_', ' ')}" for name, count in self.outcomes.items() if count
        )
        return f"{self.headline} Tries: {counts}. {self.source}. {self.warning}".strip()


def _row_json(row: Attempt) -> Json:
    return {
        "request": row.request.text,
        "expected": row.expected,
        "called": row.called,
        "outcome": row.outcome,
        "order": "reversed" if row.swapped else "given",
        "trial": row.trial + 1,
        "arguments": [call.get("input") for call in row.calls],
        "success": None if row.error else row.passed,
        "reasons": list(row.reasons),
        **({"error": row.error} if row.error else {}),
    }
