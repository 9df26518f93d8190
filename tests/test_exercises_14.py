"""Other right answers, and wrong ones, for notebook 14."""

import pytest

from exercise_checks import assert_judged

GOOD = (
    "Books a broken bike in for repair. Call this if someone mentions damage. Returns the new ticket number."
)
ENUM = {"enum": ["other", "chain", "tyre", "brakes"]}


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ("bool(o) and 'error' not in o and sum(x == 'hit' for x in o) >= m * len(o)", "correct", ""),
        ("bool(o) and o.count('hit') / len(o) >= m", "incorrect", "unfinished"),
        ("bool(o) and 'error' not in o and o.count('hit') / len(o) > m", "incorrect", "equal to the minimum"),
        ("'error' not in o and o.count('hit') / len(o) >= m", "incorrect", "nothing in it"),
        ("bool(o) and 'error' not in o and 1 - o.count('wrong_tool') / len(o) >= m", "incorrect", "no-call"),
    ],
)
def test_passes(body, status, words):
    assert_judged("14.passes", f"passes = lambda o, m: {body}", status, words)


@pytest.mark.parametrize(
    ("description", "part", "status", "words"),
    [
        (GOOD, ENUM, "correct", ""),
        ("Report a faulty bike to the workshop.", ENUM, "incorrect", "when to use it"),
        (
            GOOD,
            {"type": "string", "description": "One of brakes, tyre, chain or other."},
            "incorrect",
            "enum",
        ),
        (GOOD, {"type": "string", "description": "What broke."}, "incorrect", "any text"),
        (GOOD, {"enum": ["brakes", "tyre"]}, "incorrect", "chain"),
    ],
)
def test_report_fault(description, part, status, words):
    fields = {"bike_id": {"type": "string", "description": "On the frame."}, "part": part}
    tool = {
        "name": "report_fault",
        "description": description,
        "inputSchema": {"type": "object", "properties": fields},
    }
    assert_judged("14.report_fault", f"report_fault = {tool}", status, words)
