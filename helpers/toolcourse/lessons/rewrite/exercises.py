"""Rewrite the descriptions."""

from typing import Any

from toolcourse.base import Source
from toolcourse.evals.attempt import Attempt
from toolcourse.evals.comparison import Comparison
from toolcourse.evals.report import Report
from toolcourse.lessons.kit.checking import checked, expect, trying
from toolcourse.lessons.kit.rubrics import rubric
from toolcourse.lessons.rewrite.parts import PARTS
from toolcourse.toolsets.requests import Request

totals_description = rubric(
    "totals_description",
    points=list(PARTS.values()),
    worked="Adds up the gross pay, deductions and net pay of one payroll run. "
    "Use it when asked how much a run costs or will pay out. "
    "run_id is the run's id, in the form PR-NNNN. "
    "Returns three amounts in pounds, and nothing about individuals. "
    "Do not use it to find out whether a run is ready; use payroll_run_status for that.",
    hints=[
        "Write five sentences: its job, when to use it, what run_id is, what comes back, and the boundary.",
        "Which request might tempt a model here, and belongs to another tool? The boundary names that tool.",
    ],
)


def _change(fixed: int, broken: int) -> Comparison:
    """Scripted scores for forty requests: the broken rows come first, and then the fixed ones."""

    def report(missed: range) -> Report:
        rows = (Attempt(Request(f"Request {n}", ()), n, score=float(n not in missed)) for n in range(40))
        return Report(tuple(rows), Source("a script", "replay"))

    return Comparison(report(range(broken, broken + fixed)), report(range(broken)))


# Requests fixed and broken, the critical rows, whether it may ship, and why.
CHANGES = [
    (12, 0, [], True, "it is a clear gain"),
    (12, 0, [3, 39], True, "its critical rows were fixed or left alone"),
    (20, 1, [39], True, "the row that it broke is not a critical one"),
    (20, 1, [0], False, "it broke a critical row"),
    (20, 2, [39, 1], False, "it broke one of the critical rows"),
    (5, 0, [], False, "p is 0.06, so the gain could be luck"),
    (0, 0, [], False, "nothing changed"),
    (0, 12, [39], False, "p is small, but the change is for the worse"),
]


@checked(
    hints=[
        "There are three conditions. A small p says only that something changed, and not which way.",
        "set(change.broken) & set(critical) is empty when no critical request broke.",
    ],
    solution="""
        def may_ship(change, critical):
            better = change.gain > 0 and change.p_value < 0.05
            return better and not set(change.broken) & set(critical)
    """,
)
def may_ship(answer: Any) -> str:
    for fixed, broken, critical, ships, why in CHANGES:
        case = f"a rewrite that fixed {fixed} requests and broke {broken}"
        with trying(case):
            found = answer(_change(fixed, broken), [*critical])
        expect(bool(found) == ships, f"It should return {ships} for {case}: {why}.")
    return "That is a gate for a pull request. toolcourse measure --against --max-broken is a ready-made one."
