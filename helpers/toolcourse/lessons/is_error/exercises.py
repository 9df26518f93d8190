"""Add is_error."""

import json
from typing import Any

from toolcourse.lessons.is_error.error_text import cautions, error_parts
from toolcourse.lessons.kit.checking import checked, expect


def _late() -> None:
    raise TimeoutError


@checked(
    hints=[
        'Both results have "type": "tool_result", a "tool_use_id" and some "content", which is a string.',
        "str(TimeoutError()) is empty, so write the body yourself. An empty list from lookup() is no error.",
    ],
    solution="""
        import json

        def result_block(call_id, lookup):
            block = {"type": "tool_result", "tool_use_id": call_id}
            try:
                return block | {"content": json.dumps(lookup())}
            except TimeoutError:
                return block | {"content": "The service timed out. A retry may help.", "is_error": True}
    """,
)
def result_block(answer: Any) -> str:
    rows = [{"team": "support", "overtime_hours": 25}]
    good, empty, late = (answer("toolu_7", lookup) for lookup in (lambda: rows, list, _late))
    for block in (good, empty, late):
        expect(isinstance(block, dict) and block.get("type") == "tool_result", "Return a tool_result dict.")
        expect(block.get("tool_use_id") == "toolu_7", "Its tool_use_id must be the id of the call.")
        expect(isinstance(block.get("content"), str), "Its content must be a string. json.dumps makes one.")
    expect(json.dumps(25) in good["content"], "A good result's content should hold what lookup() returned.")
    expect(not good.get("is_error"), "A good result is not an error.")
    expect(not empty.get("is_error"), "A lookup that ran and found nothing is not an error.")
    expect(late.get("is_error") is True, 'After a timeout the block needs "is_error": True.')
    expect(len(late["content"].split()) >= 2, "The error needs a body in words. TimeoutError() has no text.")
    return "A failure and an empty result now look different, which is all that the model has to go on."


@checked(
    hints=[
        "Three facts: what failed, whether trying again may help, and what a valid reference looks like.",
        "Give the form as a pattern, P-YYYY-NNNN. A real-looking sample may be copied into the next call.",
    ],
    solution="""
        maintenance_error = (
            "The timesheet service is down for maintenance, so no figures were retrieved. "
            "A retry will not help until tomorrow. The reference was valid: the form is P-YYYY-NNNN."
        )
    """,
)
def maintenance_error(answer: Any) -> str:
    expect(isinstance(answer, str), "The body is a string.")
    missing = [part for part, found in error_parts(answer).items() if not found]
    expect(not missing, f"Going by its wording, it does not yet say: {'; '.join(missing)}.")
    expect(not cautions(answer), " ".join(cautions(answer)))
    return "The model can now choose between retrying, correcting its call and telling the user."
