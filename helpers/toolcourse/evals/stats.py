"""A rate with its uncertainty, and the test for a paired change."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction

from toolcourse.base import Json

Z = 1.959963984540054  # 95% of a normal distribution lies within this many deviations
LEVEL = 0.05  # a change is shown when its p-value is under this
FINEST = 1000  # steps in the largest change: scores on a finer scale are rounded to these
MOST_STEPS = 3_000_000  # of the exact test, beyond which the normal curve is as good


@dataclass(frozen=True, repr=False)
class Rate:
    """`count` out of `n`. The count may be fractional, since a request's score is a mean over its repeats.

    `errors` counts the attempts that were left out because they ended in one.
    """

    count: float
    n: int
    errors: int = field(default=0, compare=False)

    @classmethod
    def of(cls, scores: Iterable[float], errors: int = 0) -> "Rate":
        """From one truth value, or one score between 0 and 1, for each case."""
        listed = list(scores)
        return cls(math.fsum(listed), len(listed), errors)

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
    def percent(self) -> str:
        return percent(self.value)

    @property
    def fraction(self) -> str:
        left_out = f", with {counted(self.errors, 'error')} left out" if self.errors else ""
        return f"{round(self.count, 2):,.12g} of {self.n:,}{left_out}"

    @property
    def brief(self) -> str:
        """Without the interval."""
        return f"{self.percent} ({self.fraction})" if self.n else repr(self)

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
            return f"no cases, and {counted(self.errors, 'error')}" if self.errors else "no cases"
        low, high = map(percent, self.interval)
        return f"{self.percent} ({self.fraction}; 95% interval {low} to {high})"


def percent(share: float) -> str:
    """In whole points, but with as many decimals as keep nearly all from all, and a few from none."""
    places = next((n for n in range(7) if round(100 * share, n) not in (0, 100)), 0)
    return f"{100 * share:.{places}f}%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def paired_p(changes: Iterable[float]) -> float:
    """The two-sided chance of a net change this large, if each request's change were as likely reversed.

    It tests the mean that is reported, and is McNemar's exact test when all the changes are of one size.
    """
    exact = [part for change in changes if change and (part := Fraction(change).limit_denominator(10_000))]
    unit = Fraction(math.gcd(*(c.numerator for c in exact)), math.lcm(*(c.denominator for c in exact)))
    unit = max(unit, max(map(abs, exact), default=unit) / FINEST)
    steps = [round(change / unit) for change in exact]
    sizes = [abs(step) for step in steps]
    lesser = (sum(sizes) - abs(sum(steps))) // 2  # the total of the gains or of the losses
    if len(sizes) * lesser > MOST_STEPS:
        return math.erfc(max(0, abs(sum(steps)) - 1) / math.sqrt(2 * sum(size**2 for size in sizes)))
    chances = [1.0] + [0.0] * lesser  # of each total up to that one, over every choice of signs
    for size in sizes:
        shifted = [0.0] * min(size, len(chances)) + chances
        chances = [(without + taken) / 2 for without, taken in zip(chances, shifted, strict=False)]
    return min(1.0, 2 * math.fsum(chances))


def show_p(p: float) -> str:
    """Never rounded up to the level, which would hide the side of it that p is on."""
    return "p < 0.001" if p < 0.001 else f"p = {min(p, LEVEL - 0.001) if p < LEVEL else p:.3f}"
