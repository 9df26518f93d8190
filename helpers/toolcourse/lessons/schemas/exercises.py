"""Schemas."""

import json
from dataclasses import replace
from typing import Any

from toolcourse.api.quoting import shown
from toolcourse.api.rules import tool_errors
from toolcourse.api.schemas import argument_problems
from toolcourse.base import Json
from toolcourse.harness.dispatch import Toolbox
from toolcourse.harness.tools import Tool
from toolcourse.lessons.kit.checking import checked, expect

REFUND = {"order_id": "ORD-70003", "amount_pence": 1250, "reason": "damaged"}
GOOD_REFUNDS = [
    REFUND,
    REFUND | {"amount_pence": 50_000, "reason": "late"},
    REFUND | {"order_id": "ORD-09418", "amount_pence": 1, "reason": "unwanted"},
    REFUND | {"note": "The box was crushed."},
]
BAD_REFUNDS = [
    *(({k: v for k, v in REFUND.items() if k != name}, f"{name} is missing") for name in REFUND),
    (REFUND | {"order_id": "CUS-20481"}, "an order's id begins with ORD-"),
    (REFUND | {"order_id": 70003}, "the id is not a string"),
    (REFUND | {"order_id": "ORD-7003"}, "the id has four digits"),
    (REFUND | {"order_id": "ORD-7000A"}, "the id has a letter among its digits"),
    (REFUND | {"order_id": "ORD-700031"}, "the id has six digits. A pattern needs a $ at its end"),
    (REFUND | {"order_id": "my ORD-70003"}, "words come before the id. A pattern needs a ^ at its start"),
    (REFUND | {"amount_pence": "1250"}, "the amount is text"),
    (REFUND | {"amount_pence": 12.5}, "pence are whole. That is probably an amount in pounds"),
    (REFUND | {"amount_pence": 0}, "the amount must be at least 1"),
    (REFUND | {"amount_pence": -5}, "the amount is negative"),
    (REFUND | {"amount_pence": 50_001}, "the amount is over 50,000"),
    (REFUND | {"reason": "broken"}, "that is not one of the three reasons"),
    (REFUND | {"note": {"text": "Crushed"}}, "the note is not text"),
    (REFUND | {"note": 7}, "the note is not text"),
    (REFUND | {"currency": "EUR"}, "there is no such field, and the handler would pay in sterling"),
]
TOP_TEAMS = {"period_ref": "P-2026-0417", "limit": 2}


def _accepted(tool: Json) -> Json:
    """Its schema as the API would get it, where a tuple is a list."""
    sent = json.loads(json.dumps(tool))
    errors = tool_errors([sent])
    expect(not errors, "The API would refuse it. " + " ".join(error.message for error in errors))
    return dict(sent["input_schema"])


@checked(
    hints=[
        'Start from {"type": "object", "properties": {...}, "required": [...]}, and give each field a type.',
        "Use pattern, minimum, maximum, enum and additionalProperties.",
    ],
    solution="""
        refund_schema = {
            "type": "object",
            "properties": {
                "order_id": {"type": "string", "description": "As ORD-NNNNN.", "pattern": "^ORD-[0-9]{5}$"},
                "amount_pence": {"type": "integer", "minimum": 1, "maximum": 50_000},
                "reason": {"type": "string", "enum": ["damaged", "late", "unwanted"]},
                "note": {"type": "string", "description": "Anything else that the customer said."},
            },
            "required": ["order_id", "amount_pence", "reason"],
            "additionalProperties": False,
        }
    """,
)
def refund_schema(answer: Any) -> str:
    expect(isinstance(answer, dict) and "input_schema" not in answer, "Give just the schema, as a dict.")
    schema = _accepted({"name": "issue_refund", "input_schema": answer})
    for arguments in GOOD_REFUNDS:
        problems = argument_problems(schema, arguments)
        expect(not problems, f"{shown(arguments, 200)} is a good call, and was refused: {' '.join(problems)}")
    for arguments, why in BAD_REFUNDS:
        expect(argument_problems(schema, arguments), f"{shown(arguments, 200)} gets through, but {why}.")
    return "The rules stop malformed calls. The unit, which no rule can check, is in the field's name."


@checked(
    hints=[
        "Read tc.lint([definition]).errors. There are three faults: the object, the bounds and the example.",
        "With the bounds gone, either list the four values in an enum, or raise tc.ToolError in the handler.",
    ],
    solution="""
        definition = {
            "name": "overtime_top_teams",
            "description": "Lists the teams that worked the most overtime in one pay period.",
            "strict": True,
            "input_schema": {
                "type": "object",
                "properties": {
                    "period_ref": {"type": "string", "description": "In the form P-YYYY-NNNN."},
                    "limit": {"type": "integer", "description": "How many teams to list, from 1 to 4."},
                },
                "required": ["period_ref", "limit"],
                "additionalProperties": False,
            },
            "input_examples": [{"period_ref": "P-2026-0417", "limit": 2}],
        }

        def top_teams(period_ref, limit):
            if not 1 <= limit <= 4:
                raise tc.ToolError(f"limit must be from 1 to 4, but it was {limit}.")
            return ["warehouse", "drivers", "kitchen", "support"][:limit]

        strict_tool = tc.Tool.read(definition, top_teams)
    """,
)
def strict_tool(answer: Any) -> str:
    expect(
        isinstance(answer, Tool), "Give the definition with its handler: tc.Tool.read(definition, top_teams)."
    )
    expect(
        answer.definition.get("strict") is True,
        'Keep "strict": True, beside the name and outside the schema.',
    )
    schema = _accepted(answer.definition)
    toolbox = Toolbox([replace(answer, definition=answer.definition | {"input_schema": schema})])

    def result(limit: int) -> Json:
        return toolbox.dispatch([{"id": "call", "name": answer.name, "input": TOP_TEAMS | {"limit": limit}}])[
            0
        ]

    for limit in range(1, 5):
        got = result(limit)
        expect(
            not got.get("is_error"), f"A limit of {limit} is a good call, and got an error: {got['content']}"
        )
    for name, value in TOP_TEAMS.items():
        expect(argument_problems(schema, {name: value}), "Both fields must still be required.")
    expect(argument_problems(schema, TOP_TEAMS | {"limit": 2.5}), "limit must still be a whole number.")
    for limit in (0, 5, -1, 100):
        expect(
            result(limit).get("is_error"),
            f"A limit of {limit} gets a result with no is_error. A description enforces nothing: "
            "use an enum, or raise tc.ToolError in the handler.",
        )
    return "The API accepts it, and the bounds still hold. See that the model can read them too."
