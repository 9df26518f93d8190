"""A claim stands beside its experiment, as a record that `toolcourse verify` collects."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from toolcourse.base import CLAIM, Json, Source
from toolcourse.evals.stats import Rate
from toolcourse.views.markup import answered_by, card
from toolcourse.views.palette import HONEST, NEUTRAL, WARN

VERDICTS = {True: ("Holds", HONEST), False: ("Not shown here", WARN), None: ("Not tested here", NEUTRAL)}


@dataclass(frozen=True, repr=False)
class Claim:
    statement: str
    holds: bool | None
    figures: Mapping[str, object]
    source: Source | None
    otherwise: str
    required: bool

    def to_json(self) -> Json:
        plain = int | float | str | None
        figures = {
            name: value if isinstance(value, plain) else str(value) for name, value in self.figures.items()
        }
        return {"claim": self.statement, "holds": self.holds, "figures": figures, "required": self.required}

    def _repr_mimebundle_(self, **_: Any) -> Json:
        verdict, colour = VERDICTS[self.holds]
        figures = " · ".join(f"{name}: {_brief(value)}" for name, value in self.figures.items())
        body = (figures, "" if self.holds else self.otherwise, answered_by(self.source))
        shown = card(f"{verdict}: {self.statement}", *body, colour=colour)
        return {CLAIM: self.to_json(), "text/html": shown._repr_html_(), "text/plain": repr(self)}

    def __repr__(self) -> str:
        return f"{VERDICTS[self.holds][0]}: {self.statement}"


def claim(
    statement: str,
    holds: bool | None,
    figures: Mapping[str, object],
    source: Source | None = None,
    *,
    otherwise: str = "",
    required: bool = True,
) -> Claim:
    """`holds` is None where this back end cannot test it. `otherwise` is what to tell a learner if it fails.

    A claim that a small model may not show is `required=False`: `verify` reports it, and still passes.
    """
    rounded = {
        name: round(value, 4) if isinstance(value, float) else value for name, value in figures.items()
    }
    return Claim(statement, None if holds is None else bool(holds), rounded, source, otherwise, required)


def _brief(value: object) -> str:
    if isinstance(value, Rate) and value.n:
        return f"{value.value:.0%} ({value.fraction})"
    return f"{value:,g}" if isinstance(value, float) else f"{value:,}" if type(value) is int else str(value)
