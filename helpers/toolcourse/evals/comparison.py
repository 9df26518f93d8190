"""Before and after, request by request."""

from dataclasses import dataclass
from functools import cached_property

from toolcourse.base import InputError, Json, Source
from toolcourse.evals.measurement import Measurement
from toolcourse.evals.stats import Rate, mcnemar, show_p


def one_source(*sources: Source) -> Source:
    """Results that stand side by side must come from one model."""
    if len(models := sorted({source.model for source in sources})) > 1:
        raise InputError(
            f"These results come from different models ({' and '.join(models)}), so they cannot be compared. "
            "Measure both again on one; in a notebook, use Run All."
        )
    return sources[-1]


@dataclass(frozen=True, repr=False)
class Comparison:
    """A request is fixed if its score rose, and broken if it fell. One that either side lacks is left out."""

    before: Measurement
    after: Measurement

    def __post_init__(self) -> None:
        one_source(self.before.source, self.after.source)
        asked = [[(n, request.text) for n, request in m.requests.items()] for m in (self.before, self.after)]
        if asked[0] != asked[1]:
            raise InputError("A comparison needs the same requests, in the same order, on both sides.")

    @property
    def source(self) -> Source:
        return self.after.source

    @cached_property
    def changes(self) -> dict[int, float]:
        """The change in each request's score, by its place in the table."""
        before = self.before.scores
        return {index: score - before[index] for index, score in self.after.scores.items() if index in before}

    @property
    def hit_rates(self) -> tuple[float, float]:
        """Before and after, over the requests that both sides answered."""
        before, after = (Rate.of(m.scores[n] for n in self.changes) for m in (self.before, self.after))
        return before.value, after.value

    @property
    def fixed(self) -> list[int]:
        return [index for index, change in self.changes.items() if change > 0]

    @property
    def broken(self) -> list[int]:
        return [index for index, change in self.changes.items() if change < 0]

    @property
    def gain(self) -> float:
        """In percentage points."""
        return round(100 * sum(self.changes.values()) / max(1, len(self.changes)), 6)

    @property
    def p_value(self) -> float:
        return mcnemar(len(self.fixed), len(self.broken))

    def to_json(self) -> Json:
        """What `toolcourse measure --against --json` prints."""
        return self.after.to_json() | {
            "against": self.before.to_json(),
            "fixed": len(self.fixed),
            "broken": len(self.broken),
            "p_value": self.p_value,
            "fixed_requests": [self.after.requests[index].text for index in self.fixed],
            "broken_requests": [self.after.requests[index].text for index in self.broken],
        }

    @property
    def summary(self) -> str:
        if not self.changes:
            return "No request was answered on both sides, so there is nothing to compare."
        before, after = self.hit_rates
        return (
            f"{before:.0%} → {after:.0%} on {len(self.changes):,} requests: "
            f"{len(self.fixed):,} fixed, {len(self.broken):,} broken ({show_p(self.p_value)}, exact McNemar)."
        )

    def __repr__(self) -> str:
        return f"{self.summary} {self.source}."
