"""A claim stands beside its experiment, as a record that `toolcourse verify` collects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from toolcourse.base import CLAIM, InputError, Json, Source
from toolcourse.evals.comparison import CONTRADICTED, HOLDS, NOT_SHOWN, Comparison, one_source
from toolcourse.evals.report import Report, errors_of, warning_of
from toolcourse.evals.stats import Rate
from toolcourse.views.markup import answered_by, card
from toolcourse.views.palette import BAD, HONEST, NEUTRAL, WARN

NOT_TESTED, NO_CLAIM = "not tested", "no claim"
CARDS = {
    HOLDS: ("Holds", HONEST),
    NOT_SHOWN: ("Not shown here", WARN),
    CONTRADICTED: ("Contradicted here", BAD),
    NOT_TESTED: ("Not tested here", NEUTRAL),
    NO_CLAIM: ("No claim, because of errors", WARN),
}
CARRY_ON = 'Run the experiment\'s cell again, or run tc.switch("replay") and then Run All.'

Behind = Source | Report | Comparison


@dataclass(frozen=True, repr=False)
class Claim:
    """`comparison` is None for a claim of fact."""

    statement: str
    verdict: str
    comparison: Comparison | None
    figures: Mapping[str, object]
    source: Source | None
    otherwise: str
    required: bool

    @property
    def holds(self) -> bool | None:
        return None if self.verdict in (NOT_TESTED, NO_CLAIM) else self.verdict == HOLDS

    def to_json(self) -> Json:
        figures, change = dict(self.figures), self.comparison
        if change:
            before, after = change.rates
            figures |= {
                "before": before,
                "after": after,
                "fixed": len(change.fixed),
                "broken": len(change.broken),
            }
        return {
            "claim": self.statement,
            "holds": self.holds,
            "verdict": self.verdict,
            "p_value": change.p_value if change and self.holds is not None else None,
            "figures": {name: _plain(value) for name, value in figures.items()},
            "required": self.required,
            "warning": warning_of(self.source),
        }

    def _repr_mimebundle_(self, **_: Any) -> Json:
        title, colour = CARDS[self.verdict]
        if self.verdict == NO_CLAIM and self.source:
            body = [
                warning_of(self.source),
                CARRY_ON * any(row.failure is not None for row in errors_of(self.source)),
            ]
        else:
            figures = " · ".join(f"{name}: {_brief(value)}" for name, value in self.figures.items())
            body = [
                self.comparison.summary if self.comparison else "",
                figures,
                "" if self.holds else self.otherwise,
            ]
        shown = card(f"{title}: {self.statement}", *body, answered_by(self.source), colour=colour)
        return {CLAIM: self.to_json(), "text/html": shown._repr_html_(), "text/plain": repr(self)}

    def __repr__(self) -> str:
        return f"{CARDS[self.verdict][0]}: {self.statement}"


def claim(
    statement: str,
    holds: Comparison | bool | None,
    figures: Mapping[str, object] | None = None,
    source: Behind | Sequence[Behind] | None = None,
    *,
    otherwise: str = "",
    required: bool = True,
) -> Claim:
    """That a comparison's `after` beats its `before`, or that a fact is so (None: it cannot be tested here).

    `source` is what lies behind a fact: if that has errors, no claim is made. `otherwise` is what to tell a
    learner if it does not hold. With `required=False`, `verify` reports that, and still passes.
    """
    if isinstance(holds, Report | Rate):
        raise InputError("A claim takes a Comparison, or the truth of a fact.")
    change = holds if isinstance(holds, Comparison) else None
    behind = [change, *(source if isinstance(source, Sequence) else [source])]
    sources = [each if isinstance(each, Source) else each.source for each in behind if each is not None]
    whole, figures = one_source(*sources) if sources else None, figures or {}
    if warning_of(whole) or any(isinstance(value, Rate) and value.errors for value in figures.values()):
        verdict = NO_CLAIM
    elif change:
        verdict = change.verdict or NO_CLAIM
    else:
        verdict = NOT_TESTED if holds is None else HOLDS if holds else CONTRADICTED
    return Claim(statement, verdict, change, figures, whole, otherwise, required)


def _plain(value: object) -> object:
    if isinstance(value, float):
        return round(value, 4)
    return value if isinstance(value, int | str | None) else str(value)


def _brief(value: object) -> str:
    if isinstance(value, Rate):
        return value.brief
    if isinstance(value, float):
        return f"{round(value, 4):,.12g}"
    return f"{value:,}" if type(value) is int else str(value)
