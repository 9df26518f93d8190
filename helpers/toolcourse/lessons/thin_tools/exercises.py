"""Define thin tools."""

import json
from typing import Any

from toolcourse.api.rules import tool_errors
from toolcourse.api.schemas import argument_problems, properties
from toolcourse.lessons.kit.checking import checked, expect
from toolcourse.lessons.kit.choices import expect_choices

STATUS, CHECKS = "payroll_run_status", "payroll_run_checks"
ARGUMENTS = [
    ({"run_id": "PR-4471"}, True, "by_team is optional, so only run_id belongs under required"),
    ({"run_id": "PR-4480", "by_team": True}, True, "by_team is a boolean"),
    ({"run_id": "PR-4480", "by_team": False}, True, "by_team is a boolean"),
    ({"by_team": True}, False, 'run_id is required, so list it under "required"'),
    ({"run_id": 4471}, False, 'run_id needs "type": "string"'),
    ({"run_id": "PR-4471", "by_team": "yes"}, False, 'by_team needs "type": "boolean"'),
    ({"run_id": "PR-4471", "by_team": 1}, False, 'by_team needs "type": "boolean"'),
]


@checked(
    hints=[
        "A definition is a dict with three keys: name, description and input_schema.",
        'The schema has "type": "object", both fields under "properties", and run_id alone under "required".',
    ],
    solution="""
        totals_tool = {
            "name": "payroll_run_totals",
            "description": "Gives the gross and net pay of a payroll run.",
            "input_schema": {
                "type": "object",
                "properties": {"run_id": {"type": "string"}, "by_team": {"type": "boolean"}},
                "required": ["run_id"],
            },
        }
    """,
)
def totals_tool(answer: Any) -> str:
    expect(isinstance(answer, dict), "A tool definition is a dict.")
    answer = json.loads(json.dumps(answer))  # as the API gets it, with a list for each tuple
    expect(answer.get("name") == "payroll_run_totals", 'Its "name" should be payroll_run_totals.')
    expect("input_schema" in answer, 'The schema goes under the key "input_schema".')
    errors = tool_errors([answer])
    expect(not errors, f"The API would reject it: {errors[0].message}" if errors else "")
    expect(answer.get("description", "").strip(), "The API would accept it, but it has no description.")
    schema = answer["input_schema"]
    expect(
        properties(schema).keys() == {"run_id", "by_team"},
        'Under "properties" it should have run_id and by_team, and nothing else.',
    )
    for arguments, valid, why in ARGUMENTS:
        passed = not argument_problems(schema, arguments)
        expect(passed == valid, f"The schema should {'accept' if valid else 'refuse'} {arguments}: {why}.")
    return "The API would accept it, and its schema tells good arguments from bad."


@checked(
    hints=[
        "Look at what the two handlers returned, at the top of this notebook. Which result holds the answer?",
        "A request's words can point at the wrong tool's name. And some requests are about no run at all.",
    ],
    solution=f'labels = {{"A": "{CHECKS}", "B": "{STATUS}", "C": "none", "D": "{STATUS}"}}',
)
def labels(answer: Any) -> str:
    expect_choices(
        answer,
        [STATUS, CHECKS, "none"],
        A=(CHECKS, "it says “status”, but only the list of checks has a result for bank details"),
        B=(STATUS, "it says “check”, but the reviewer's note comes with the verdict"),
        C=("none", "it asks what a term means, and names no run to look up"),
        D=(STATUS, "the date of validation comes with the verdict"),
    )
    return "Label a request by the result that answers it, and never by its words."
