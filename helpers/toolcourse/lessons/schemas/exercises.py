"""Schemas."""

import re
from typing import Any

from toolcourse.api.rules import tool_errors
from toolcourse.api.schemas import argument_problems, properties, shown
from toolcourse.base import Json
from toolcourse.lessons.kit.checking import checked, expect

REFUND = {"order_id": "ORD-70003", "amount": 12.5, "reason": "damaged"}
GOOD_REFUNDS = [
    REFUND,
    REFUND | {"amount": 500, "reason": "late"},
    REFUND | {"order_id": "ORD-09418", "amount": 0.01, "reason": "unwanted"},
    REFUND | {"note": "The box was crushed."},
]
BAD_REFUNDS = [
    *(({k: v for k, v in REFUND.items() if k != name}, f"{name} is missing") for name in REFUND),
    (REFUND | {"order_id": "CUS-204817"}, "that is a customer's id"),
    (REFUND | {"order_id": 70003}, "the id is not a string"),
    (REFUND | {"order_id": "ORD-7003"}, "the id has four digits"),
    (REFUND | {"order_id": "ORD-700031"}, "the id has six digits, so the pattern needs a $ at its end"),
    (REFUND | {"order_id": "my ORD-70003"}, "words come before the id, so the pattern needs a ^"),
    (REFUND | {"amount": "12.50"}, "the amount is text"),
    (REFUND | {"amount": 0}, "the amount must be more than 0"),
    (REFUND | {"amount": -5}, "the amount is negative"),
    (REFUND | {"amount": 500.01}, "the amount is over 500"),
    (REFUND | {"reason": "broken"}, "that is not one of the three reasons"),
    (REFUND | {"note": {"text": "Crushed"}}, "the note is not text"),
    (REFUND | {"currency": "EUR"}, "there is no such field, and the handler would pay in pounds"),
]


def _accepted(tool: Json) -> None:
    errors = tool_errors([tool])
    expect(not errors, "The API would refuse it. " + " ".join(error.message for error in errors))


def _passes(schema: Json, arguments: Json) -> None:
    problems = argument_problems(schema, arguments)
    expect(not problems, f"{shown(arguments, 200)} is a good call, and was refused: {' '.join(problems)}")


@checked(
    hints=[
        'Start from {"type": "object", "properties": {...}, "required": [...]}, and give each field a type.',
        "Use pattern, exclusiveMinimum, maximum, enum and additionalProperties. No rule can hold a unit.",
    ],
    solution="""
        refund_schema = {
            "type": "object",
            "properties": {
                "order_id": {"type": "string", "description": "As ORD-NNNNN.", "pattern": "^ORD-[0-9]{5}$"},
                "amount": {
                    "type": "number",
                    "description": "In pounds.",
                    "exclusiveMinimum": 0,
                    "maximum": 500,
                },
                "reason": {"type": "string", "enum": ["damaged", "late", "unwanted"]},
                "note": {"type": "string", "description": "Anything else that the customer said."},
            },
            "required": ["order_id", "amount", "reason"],
            "additionalProperties": False,
        }
    """,
)
def refund_schema(answer: Any) -> str:
    expect(isinstance(answer, dict) and "input_schema" not in answer, "Give just the schema, as a dict.")
    _accepted({"name": "issue_refund", "input_schema": answer})
    for arguments in GOOD_REFUNDS:
        _passes(answer, arguments)
    for arguments, why in BAD_REFUNDS:
        expect(argument_problems(answer, arguments), f"{shown(arguments, 200)} gets through, but {why}.")
    expect(
        re.search(r"pound|gbp|sterling|£", properties(answer)["amount"].get("description", "").lower()),
        "Is an amount of 450 in pounds or in pence? Both are valid, so put the unit in its description.",
    )
    return "The rules stop malformed calls, and the description carries the unit, which no rule can check."


@checked(
    hints=[
        "Copy the tool, then read tc.lint([strict_tool]).errors. There are three faults.",
        "Close the object, mend the example, and move the bounds to limit's description or to an enum.",
    ],
    solution="""
        strict_tool = {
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
        }
    """,
)
def strict_tool(answer: Any) -> str:
    expect(isinstance(answer, dict), "Give the whole tool, as a dict.")
    expect(answer.get("strict") is True, 'Keep "strict": True, beside the name and outside the schema.')
    _accepted(answer)
    schema, call = answer["input_schema"], {"period_ref": "P-2026-0417", "limit": 2}
    for limit in range(1, 5):
        _passes(schema, call | {"limit": limit})
    for name, value in call.items():
        expect(argument_problems(schema, {name: value}), "Both fields must still be required.")
    expect(argument_problems(schema, call | {"limit": 2.5}), "limit must still be a whole number.")
    if all(argument_problems(schema, call | {"limit": limit}) for limit in (0, 5)):
        return "A short range fits in an enum, which strict does enforce."
    words = f"{answer.get('description', '')} {properties(schema)['limit'].get('description', '')}".lower()
    expect(
        re.search(r"\b(1|one(?! pay))\b", words) and re.search(r"\b(4|four)\b", words),
        "The API accepts it, but the model can no longer tell that limit runs from 1 to 4. Say so.",
    )
    return "The model can read the bounds, but nothing enforces them now: check them in the handler."
