"""A rate with its uncertainty, and the test for a paired change."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from toolcourse.base import Json

Z = 1.959963984540054  # 95% of a normal distribution lies within this many deviations


@dataclass(frozen=True, repr=False)
class Rate:
    """`count` out of `n`. The count may be fractional, since a request's score is a mean over its repeats."""

    count: float
    n: int

    @classmethod
    def of(cls, scores: Iterable[float]) -> "Rate":
        """From one truth value, or one score between 0 and 1, for each case."""
        listed = list(scores)
        return cls(math.fsum(listed), len(listed))

    @property
    def value(self) -> float:
        return self.count / self.n if self.n else 0.0

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, by its formula: scipy's version takes whole counts only."""
        centre = self.count + Z**2 / 2
        spread = Z * math.sqrt(self.n * self.value * (1 - self.value) + Z**2 / 4)
        low, high = ((centre + sign * spread) / (self.n + Z**2) for sign in (-1, 1))
        return (low if self.count else 0.0), (high if self.count < self.n else 1.0)

    @property
    def fraction(self) -> str:
        return f"{round(self.count, 2):,.12g} of {self.n:,}"

    def to_json(self) -> Json:
        interval = [round(end, 6) for end in self.interval]
        return {
            "rate": self.value if self.n else None,
            "count": self.count,
            "n": self.n,
            "interval": interval,
        }

    def __repr__(self) -> str:
        if not self.n:
            return "no cases"
        low, high = self.interval
        return f"{self.value:.0%} ({self.fraction}; 95% interval {low:.0%} to {high:.0%})"


def mcnemar(fixed: int, broken: int) -> float:
    """The exact two-sided chance of a split this uneven, if the change made no difference."""
    from scipy.special import bdtr

    return min(1.0, 2 * float(bdtr(min(fixed, broken), fixed + broken, 0.5)))


def show_p(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
