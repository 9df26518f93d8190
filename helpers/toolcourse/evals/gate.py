"""The regression test: does a result clear its thresholds?"""

from dataclasses import dataclass
from typing import TypeVar

from toolcourse.base import InputError, Json
from toolcourse.evals.answers import Answers
from toolcourse.evals.comparison import Comparison
from toolcourse.evals.drill import Drill
from toolcourse.evals.measurement import Measurement
from toolcourse.evals.report import Report, errors_of
from toolcourse.evals.stats import Rate

T = TypeVar("T")
SLACK = 1e-12  # a mean of thirds is inexact


@dataclass(frozen=True)
class Check:
    """One threshold. `name` is its key in the JSON, and `finding` a clause that gives the figure."""

    name: str
    limit: float
    passed: bool
    finding: str


@dataclass(frozen=True, repr=False)
class Gate:
    """An error is left out of every rate, and so could hide a miss. Any error in the run fails the gate."""

    checks: tuple[Check, ...]
    errors: int

    @property
    def passed(self) -> bool:
        return not self.errors and all(check.passed for check in self.checks)

    def __bool__(self) -> bool:
        """So that `assert gate(...)` can fail."""
        return self.passed

    def to_json(self) -> Json:
        limits = {check.name: check.limit for check in self.checks}
        failed = [check.name for check in self.checks if not check.passed]
        return limits | {"errors": self.errors, "failed": failed, "passed": self.passed}

    def __repr__(self) -> str:
        shown = [check for check in self.checks if not check.passed] or self.checks
        errors = f" A run with errors never passes, and this one has {self.errors:,}." if self.errors else ""
        return f"Gate {'passed' if self.passed else 'FAILED'}: {'; '.join(c.finding for c in shown)}.{errors}"


def gate(
    result: Report | Comparison | Drill,
    *,
    min_hit_rate: float | None = None,
    min_success_rate: float | None = None,
    min_per_tool: float | None = None,
    max_broken: int | None = None,
    max_unsupported: float | None = None,
) -> Gate:
    """Hold a result to the thresholds that are given. Of a comparison, the rates are those of `after`."""
    latest = result.after if isinstance(result, Comparison) else result
    checks = []
    if min_hit_rate is not None:
        rates = {"the hit rate": _only(latest, Measurement, "min_hit_rate").rate}
        checks.append(_bounded("min_hit_rate", min_hit_rate, rates))
    if min_success_rate is not None:
        report = (
            latest.success if isinstance(latest, Measurement) else _only(latest, Report, "min_success_rate")
        )
        if report.lower_is_better:
            raise InputError(
                "Lower is better in this report, so it has no success rate. Use max_unsupported."
            )
        checks.append(_bounded("min_success_rate", min_success_rate, {"the success rate": report.rate}))
    if min_per_tool is not None:
        tools = _only(latest, Measurement, "min_per_tool").per_tool.items()
        rates = {f"the recall of {name}": recall for name, (_, recall) in tools if recall.n}
        checks.append(_bounded("min_per_tool", min_per_tool, rates))
    if max_broken is not None:
        comparison = _only(result, Comparison, "max_broken")
        broken = len(comparison.broken) + len(comparison.broken_arguments)
        finding = f"the broken requests number {broken:,}, and the maximum is {max_broken:,}"
        checks.append(Check("max_broken", max_broken, broken <= max_broken, finding))
    if max_unsupported is not None:
        arms = (
            latest.answers.values()
            if isinstance(latest, Drill)
            else [_only(latest, Answers, "max_unsupported")]
        )
        rates = {f"the share of unsupported answers ({arm.label})": arm.rate for arm in arms}
        checks.append(_bounded("max_unsupported", max_unsupported, rates))
    if not checks:
        raise InputError("Give the gate a threshold, such as min_success_rate=0.9.")
    return Gate(tuple(checks), len(errors_of(result.source)))


def _only(result: object, kind: type[T], name: str) -> T:
    if not isinstance(result, kind):
        raise InputError(f"{name} needs a {kind.__name__}, and not a {type(result).__name__}.")
    return result


def _bounded(name: str, limit: float, rates: dict[str, Rate]) -> Check:
    """Goes by the worst of the rates. One with no cases shows nothing, and so does not pass."""
    if not 0 <= limit <= 1:
        raise InputError(f"{name} must be from 0 to 1, not {limit:g}. For 85%, write 0.85.")
    if empty := next((what for what, rate in rates.items() if not rate.n), "" if rates else name):
        return Check(name, limit, False, f"there are no cases for {empty}")
    sign, bound = (1, "minimum") if name.startswith("min") else (-1, "maximum")
    what, worst = min(rates.items(), key=lambda item: sign * item[1].value)
    finding = f"{what} is {100 * worst.value:.5g}%, and the {bound} is {100 * limit:.5g}%"
    return Check(name, limit, sign * (worst.value - limit) >= -SLACK, finding)
