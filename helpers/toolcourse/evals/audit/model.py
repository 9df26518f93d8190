"""Two linear models: what a clause is doing, and how likely it is to be at fault if it is doing that."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import exp, tanh
from pathlib import Path

WEIGHTS = Path(__file__).with_name("weights.json")
ROLES = ("aside", "limit", "outage", "claim", "deed")
# Weights are stored as whole hundredths, so that sums are exact in any order.
SCALE = 100
THRESHOLD = 0.5
Table = Mapping[str, Sequence[int]]


@dataclass(frozen=True)
class Model:
    """Each table gives a feature one weight for each of `ROLES`."""

    wording: Table
    checks: Table

    def fault(self, wording: Iterable[str], checks: Iterable[str]) -> str:
        """The role in which a clause is at fault, or "" if it is likelier to be sound."""
        scores = _sums(self.wording, wording)
        odds = [exp(score - max(scores)) for score in scores]
        risks = [odd * (1 + tanh(z / 2)) / 2 for odd, z in zip(odds, _sums(self.checks, checks), strict=True)]
        return ROLES[risks.index(max(risks))] if sum(risks) > THRESHOLD * sum(odds) else ""


def _sums(table: Table, features: Iterable[str]) -> list[float]:
    rows = [table[feature] for feature in features if feature in table]
    return [sum(column) / SCALE for column in zip([0] * len(ROLES), *rows, strict=True)]


@cache
def shipped() -> Model:
    """The weights that benchmarks/audit_train.py wrote."""
    return Model(**json.loads(WEIGHTS.read_text(encoding="utf-8")))
