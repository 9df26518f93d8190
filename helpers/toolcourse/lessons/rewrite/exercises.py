"""Rewrite the descriptions."""

from typing import Any

from toolcourse.lessons.kit.checking import checked, expect
from toolcourse.toolsets.descriptions import PARTS, description_parts

SCHEMA = {"type": "object", "properties": {"run_id": {"type": "string"}}}
NEIGHBOURS = [{"name": "payroll_run_status"}, {"name": "payroll_run_checks"}]


@checked(
    hints=[
        "Write five sentences: its job, when to use it, what run_id is, what comes back, and the boundary.",
        "The boundary names the other tool: “Do not use it to …; use payroll_run_status for that.”",
    ],
    solution="""
        totals_description = (
            "Adds up the gross pay, deductions and net pay of one payroll run. "
            "Use it when asked how much a run costs or will pay out. "
            "run_id is the run's id, in the form PR-NNNN. "
            "Returns three amounts in pounds, and nothing about individuals. "
            "Do not use it to find out whether a run is ready; use payroll_run_status for that."
        )
    """,
)
def totals_description(answer: Any) -> str:
    expect(isinstance(answer, str), "The description is a string.")
    tool = {"name": "payroll_run_totals", "description": answer, "input_schema": SCHEMA}
    missing = [PARTS[part] for part, found in description_parts(tool, NEIGHBOURS).items() if not found]
    expect(not missing, f"Going by its wording, it does not yet say: {'; '.join(missing)}.")
    return "All five parts are there. The other tool now needs a boundary that points back at this one."


@checked(
    hints=[
        "zip(before, after) gives each request's two scores.",
        "Count the pairs where the second is greater, and those where it is smaller.",
    ],
    solution="""
        def fixed_and_broken(before, after):
            pairs = list(zip(before, after))
            return sum(b > a for a, b in pairs), sum(b < a for a, b in pairs)
    """,
)
def fixed_and_broken(answer: Any) -> str:
    for before, after, right, why in (
        ([0, 1, 1], [1, 1, 1], (1, 0), "one score rose"),
        ([0, 1], [1, 0], (1, 1), "the rate is unchanged, but one rose and one fell"),
        ([0, 0.5, 1, 0.5], [0.5, 1, 0.5, 0.5], (2, 1), "a rise or fall of a half counts"),
    ):
        found = answer([*before], [*after])
        expect(isinstance(found, tuple | list), "Return two numbers: (fixed, broken).")
        expect(tuple(found) == right, f"From {before} to {after} it should be {right}, not {found}: {why}.")
    return "Two equal rates can hide a set of requests that traded places. The pairs show it."
