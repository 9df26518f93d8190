"""The regression test: does a measurement clear a threshold?"""

from dataclasses import dataclass

from toolcourse.base import Json
from toolcourse.evals.measurement import Measurement


@dataclass(frozen=True)
class Gate:
    """An error is left out of the rate, and so could hide a miss. Any error in the run fails the gate."""

    minimum: float
    hit_rate: float
    errors: int

    @classmethod
    def of(cls, minimum: float, measured: Measurement, *baselines: Measurement) -> "Gate":
        return cls(minimum, measured.hit_rate, sum(m.outcomes["error"] for m in (measured, *baselines)))

    @property
    def passed(self) -> bool:
        return not self.errors and self.hit_rate >= self.minimum - 1e-12  # a mean of thirds is inexact

    def to_json(self) -> Json:
        return {"min_hit_rate": self.minimum, "errors": self.errors, "passed": self.passed}

    def __str__(self) -> str:
        figures = f"the hit rate is {100 * self.hit_rate:.5g}%, and the minimum is {100 * self.minimum:.5g}%"
        errors = f" A run with errors never passes, and this one has {self.errors:,}." if self.errors else ""
        return f"Gate {'passed' if self.passed else 'FAILED'}: {figures}.{errors}"
