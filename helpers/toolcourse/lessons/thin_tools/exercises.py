"""Define thin tools."""

import re
from typing import Any

from toolcourse.api.rules import tool_errors
from toolcourse.api.schemas import argument_problems
from toolcourse.lessons.kit.checking import checked, expect

NAME_WORDS = {"payroll_run_status": "status", "payroll_run_checks": "check"}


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
    errors = tool_errors([answer])
    expect(not errors, f"The API would reject it: {errors[0].message}" if errors else "")
    expect(
        str(answer.get("description") or "").strip(), "The API would accept it, but it has no description."
    )
    for arguments, valid in (
        ({"run_id": "PR-4471"}, True),
        ({"run_id": "PR-4471", "by_team": True}, True),
        ({"by_team": True}, False),
        ({"run_id": 4471}, False),
        ({"run_id": "PR-4471", "by_team": "yes"}, False),
    ):
        passed = not argument_problems(answer["input_schema"], arguments)
        expect(passed == valid, f"The schema should {'accept' if valid else 'refuse'} {arguments}.")
    return "The API would accept it, and its schema tells good arguments from bad."


@checked(
    hints=[
        "Think of what the administrator is worried about, and not of what the system calls it.",
        "For the checks tool, ask about one person's bank account or tax. For status, ask if the run can go.",
    ],
    solution="""
        hard_requests = {
            "payroll_run_status": "Can I send PR-4480 to the bank?",
            "payroll_run_checks": "Has anyone in PR-4480 changed bank account?",
        }
    """,
)
def hard_requests(answer: Any) -> str:
    expect(isinstance(answer, dict) and answer.keys() == NAME_WORDS.keys(), "Keep one request for each tool.")
    for name, word in NAME_WORDS.items():
        text = answer[name]
        expect(isinstance(text, str) and len(text.split()) >= 3, f"Write a whole request for {name}.")
        expect(
            re.search(r"PR-\d{4}", text, re.IGNORECASE),
            f"The request for {name} needs a run id, like PR-4480.",
        )
        expect(word not in text.lower(), f"The request for {name} says “{word}”, so the name gives it away.")
    expect(
        len({text.strip().lower() for text in answer.values()}) == 2, "One request cannot expect both tools."
    )
    return "Neither names its tool. This check cannot tell if your labels are right: ask a colleague."
