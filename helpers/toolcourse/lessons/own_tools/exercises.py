"""Bring your own tools."""

from typing import Any

from toolcourse.api.schemas import argument_problems, properties
from toolcourse.lessons.kit.checking import checked, expect
from toolcourse.toolsets.lint import lint
from toolcourse.toolsets.tools import read_tools

RUNS = [
    (["hit"] * 4, 0.75, True, "every call was a hit"),
    (["hit"] * 3 + ["wrong_tool"], 0.75, True, "a rate equal to the minimum is not under it"),
    (["hit"] * 3 + ["no_call"], 0.75, True, "a no-call is one miss, and no worse"),
    (["hit"] * 3 + ["wrong_tool"], 0.8, False, "a wrong tool is a miss"),
    (["hit"] * 3 + ["no_call"], 0.8, False, "a no-call is a miss"),
    (["hit"] * 3 + ["error"], 0.5, False, "an error leaves the run unfinished, however good the rest is"),
    ([], 0.5, False, "a run with nothing in it has shown nothing"),
]
PARTS = ("brakes", "tyre", "chain", "other")


@checked(
    hints=[
        "Two kinds of run fail before any rate is worked out.",
        'Fail an empty run, and one with an "error". Otherwise compare the share of "hit" with the minimum.',
    ],
    solution="""
        def passes(outcomes, minimum):
            if not outcomes or "error" in outcomes:
                return False
            return outcomes.count("hit") / len(outcomes) >= minimum
    """,
)
def passes(answer: Any) -> str:
    for outcomes, minimum, right, why in RUNS:
        wanted = f"passes({outcomes}, {minimum}) should be {right}: {why}."
        try:
            expect(bool(answer([*outcomes], minimum)) == right, wanted)
        except ZeroDivisionError:
            expect(False, f"It divides by zero. {wanted}")
    return "That is the rule of --min-hit-rate. An outage cannot pass for a good score."


@checked(
    hints=[
        "Start from the dict that tc.read_tools gave, and run tc.lint([report_fault]) as you go.",
        "The description must say when to use the tool and what it returns. The parts belong in an enum.",
    ],
    solution="""
        report_fault = {
            "name": "report_fault",
            "description": (
                "Asks the workshop to collect and repair one bike. Use it when a rider says that a bike "
                "is broken or unsafe. Returns a ticket number, and no repair date."
            ),
            "input_schema": {
                "type": "object",
                "properties": {
                    "bike_id": {"type": "string", "description": "The number on the frame."},
                    "part": {"type": "string", "enum": ["brakes", "tyre", "chain", "other"]},
                },
                "required": ["bike_id", "part"],
            },
        }
    """,
)
def report_fault(answer: Any) -> str:
    expect(isinstance(answer, dict), "Give one definition: a dict with name, description and input_schema.")
    [tool] = read_tools([answer])
    expect(tool.get("name") == "report_fault", "Keep the name report_fault.")
    found = lint([tool])
    for finding in [*found.errors, *found.advice]:
        expect(False, f"Lint says: {finding.message}")
    schema = tool["input_schema"]
    expect({"bike_id", "part"} <= properties(schema).keys(), "Keep both fields, bike_id and part.")
    for part in PARTS:
        problems = argument_problems(schema, {"bike_id": "408", "part": part})
        expect(not problems, f"A report on the {part} of bike 408 is now refused: {'; '.join(problems)}")
    expect(
        argument_problems(schema, {"bike_id": "408", "part": "flux capacitor"}),
        "The schema still takes any text as a part. Taking the list out of the prose is half of the job.",
    )
    return "Lint has nothing left to say. Whether a model agrees is a matter for tc.measure."
