"""Before and after, request by request."""

from dataclasses import dataclass
from functools import cached_property

from toolcourse.base import InputError, Json, Source
from toolcourse.evals.attempt import Attempt
from toolcourse.evals.measurement import Measurement
from toolcourse.evals.report import Report, errors_of, source_with, warning_of
from toolcourse.evals.stats import LEVEL, Rate, counted, paired_p, show_p

HOLDS, NOT_SHOWN, CONTRADICTED = "holds", "not shown", "contradicted"


def one_source(*sources: Source) -> Source:
    """Results that stand side by side must come from one model. The errors of any are errors of the whole."""
    if len(models := sorted({source.model for source in sources})) > 1:
        raise InputError(
            f"These results come from different models ({' and '.join(models)}), so they cannot be compared. "
            "Measure both again on one."
        )
    errors = {id(row): row for source in sources for row in errors_of(source)}
    return source_with(sources[-1], errors.values())


@dataclass(frozen=True, repr=False)
class Comparison:
    """Two reports, request by request. A request that either side has no score for is left out."""

    before: Report
    after: Report

    def __post_init__(self) -> None:
        if not (isinstance(self.before, Report) and isinstance(self.after, Report)):
            raise InputError("A comparison takes two reports, as from evaluate(), measure() or ask_each().")
        one_source(self.before.source, self.after.source)
        asked = [[(n, request.text) for n, request in m.requests.items()] for m in (self.before, self.after)]
        if asked[0] != asked[1]:
            raise InputError("A comparison needs the same requests, in the same order, on both sides.")
        if self.before.lower_is_better != self.after.lower_is_better:
            raise InputError("Lower is better on only one side of this comparison. Score both in one way.")

    @property
    def source(self) -> Source:
        return one_source(self.before.source, self.after.source)

    @property
    def warning(self) -> str:
        """Empty, unless either side had errors."""
        return warning_of(self.source)

    @cached_property
    def strayed(self) -> set[int]:
        """Requests whose conversations opened alike, and yet got different first calls.

        They parted before the arms differed, so they say nothing about the change, and are left out.
        """
        earlier = {(row.index, row.trial): row for row in self.before.rows}
        pairs = ((earlier.get((row.index, row.trial), row), row) for row in self.after.rows)
        return {self.after.firsts[new.index] for old, new in pairs if _parted(old, new)}

    @cached_property
    def changes(self) -> dict[int, float]:
        """The improvement in each distinct request's score, by its place in the table."""
        before, sign = self.before.scores, -1 if self.after.lower_is_better else 1
        paired = before.keys() - self.strayed
        return {n: sign * (score - before[n]) for n, score in self.after.scores.items() if n in paired}

    @property
    def rates(self) -> tuple[Rate, Rate]:
        """Before and after, over the requests that both sides have a score for."""
        before, after = (
            Rate.of((side.scores[n] for n in self.changes), len(side.errors))
            for side in (self.before, self.after)
        )
        return before, after

    @property
    def fixed(self) -> list[int]:
        return [index for index, change in self.changes.items() if change > 0]

    @property
    def broken(self) -> list[int]:
        return [index for index, change in self.changes.items() if change < 0]

    @cached_property
    def broken_arguments(self) -> list[int]:
        """Of two measurements: the requests that chose their tool no worse, yet lost their arguments."""
        if not (isinstance(self.before, Measurement) and isinstance(self.after, Measurement)):
            return []
        return [n for n in Comparison(self.before.success, self.after.success).broken if self.changes[n] >= 0]

    @property
    def gain(self) -> float:
        """In percentage points. It is positive when `after` is the better."""
        return round(100 * sum(self.changes.values()) / max(1, len(self.changes)), 6)

    @cached_property
    def p_value(self) -> float:
        return paired_p(self.changes.values())

    @property
    def verdict(self) -> str | None:
        """On the claim that `after` beats `before`. A result with errors gets none."""
        if self.warning:
            return None
        return NOT_SHOWN if self.p_value >= LEVEL else HOLDS if self.gain > 0 else CONTRADICTED

    def to_json(self) -> Json:
        """What `toolcourse measure --against --json` prints."""
        return self.after.to_json() | {
            "against": self.before.to_json(),
            "fixed": len(self.fixed),
            "broken": len(self.broken),
            "p_value": self.p_value,
            "verdict": self.verdict,
            "fixed_requests": [self.after.requests[index].text for index in self.fixed],
            "broken_requests": [self.after.requests[index].text for index in self.broken],
            "broken_arguments": [self.after.requests[index].text for index in self.broken_arguments],
        }

    @property
    def summary(self) -> str:
        if not self.changes:
            return "No request was scored on both sides, so there is nothing to compare."
        before, after = self.rates
        moves = {round(abs(change), 9) for change in self.changes.values()} - {0}
        test = "paired permutation test" if len(moves) > 1 else "exact McNemar"
        # Where requests moved only part of the way, bare counts could point against the rates.
        gained, lost = (sum(abs(self.changes[n]) for n in side) for side in (self.fixed, self.broken))
        sizes = f", worth {gained:,.3g} and {lost:,.3g} whole requests" if moves - {1} else ""
        errors = before.errors + after.errors
        doubt = (
            f"no test, because of {counted(errors, 'error')}" if errors else f"{show_p(self.p_value)}, {test}"
        )
        apart = f" Left out, as their first turns were not shared: {len(self.strayed):,}." * bool(
            self.strayed
        )
        return (
            f"{before.percent} → {after.percent} on {counted(len(self.changes), 'request')}: "
            f"{len(self.fixed):,} fixed, {len(self.broken):,} broken{sizes} ({doubt}).{apart}"
        )

    def __repr__(self) -> str:
        return f"{self.summary} {self.source}. {self.warning}".strip()


def _parted(*pair: Attempt) -> bool:
    if not all(row.exchanges for row in pair) or all(row.turns == 1 for row in pair):
        return False
    old, new = (row.exchanges[0] for row in pair)
    calls = [[(b.name, b.input) for b in turn.reply.content if b.type == "tool_use"] for turn in (old, new)]
    return old.body == new.body and calls[0] != calls[1]
