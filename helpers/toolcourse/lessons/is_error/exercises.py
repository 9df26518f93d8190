"""Add is_error."""

import json
from typing import Any

from toolcourse.base import Json
from toolcourse.lessons.kit.checking import Incorrect, checked, expect, trying
from toolcourse.lessons.kit.rubrics import rubric

ROWS = [{"team": "support", "overtime_hours": 25}]
ERROR_POINTS = [
    "It says what failed, and that the figures are therefore unknown.",
    "It says whether a retry may help, and when.",
    "It says whether the reference was at fault. If it shows the form, that is a pattern and not a sample.",
    "It states facts and options, and gives the model no order.",
]


def body_of(block: Json) -> str:
    """The text of a `tool_result`, whose content is a string or a list of text blocks."""
    match block.get("content", ""):
        case str(text):
            return text
        case [*parts] if parts and all(isinstance(p, dict) and p.get("type") == "text" for p in parts):
            return "".join(part["text"] for part in parts)
    raise Incorrect("A result's content must be text, and the API rejects anything else. Use json.dumps.")


def _late() -> None:
    raise TimeoutError


def _block(answer: Any, call_id: str, lookup: object, case: str) -> Json:
    escaped = "The timeout got out, so the call has no result and the conversation ends. Catch it."
    with trying(case, {TimeoutError: escaped}):
        block = answer(call_id, lookup)
    expect(
        isinstance(block, dict) and block.get("type") == "tool_result",
        f'For {case}, return a dict with "type": "tool_result".',
    )
    expect(block.get("tool_use_id") == call_id, f'For {case}, its "tool_use_id" must be the id of the call.')
    return dict(block)


def from_json(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        raise Incorrect(f"The content should be JSON, and {text!r} is not. Use json.dumps.") from None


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
    for rows, case in ((ROWS, "a lookup that finds rows"), ([], "a lookup that runs and finds nothing")):
        block = _block(answer, "toolu_1", rows.copy, case)
        expect(not block.get("is_error"), f"It marks {case} as an error, though nothing failed.")
        expect(
            from_json(body_of(block)) == rows, f"For {case}, the content should be what lookup() returned."
        )
    late = _block(answer, "toolu_2", _late, "a lookup that times out")
    expect(late.get("is_error") is True, 'After a timeout the block needs "is_error": True.')
    expect(
        any(map(str.isalpha, body_of(late))),
        "The error needs a body in words. A bare TimeoutError has no text, so write your own.",
    )
    return "A failure and an empty result now look different, which is all that the model has to go on."


maintenance_error = rubric(
    "maintenance_error",
    points=ERROR_POINTS,
    worked="The timesheet service is down for maintenance, so the overtime could not be retrieved and is "
    "unknown. The reference was valid. A retry will not help until tomorrow.",
    hints=[
        "Three facts: what failed, whether trying again may help, and whether the input was at fault.",
        "This is no timeout: a model that retries now will only fail again. Say so.",
    ],
)
