"""Measure the hit rate."""

from typing import Any

from toolcourse.evals.measurement import Row
from toolcourse.evals.stats import Rate
from toolcourse.lessons.kit.checking import checked, expect
from toolcourse.toolsets.requests import Request

TURNS = [
    (["status"], ["status"], "the expected tool was called"),
    (["status"], ["checks"], "another tool was called"),
    (["status"], [], "a tool was needed, and none was called"),
    (["status"], ["status", "checks"], "a wrong tool was called beside the right one"),
    (["status", "checks"], ["checks"], "either tool would do"),
    (["status"], ["status", "status"], "calling the right tool twice, for two runs, is fine"),
    ([], [], "no call was wanted, and none was made"),
    ([], ["status"], "no call was wanted"),
]


@checked(
    hints=[
        "There are two cases: the model called something, or it did not.",
        "If it called something, every name in called must be in expected. If not, expected must be empty.",
    ],
    solution="""
        def is_hit(expected, called):
            if not called:
                return not expected
            return set(called) <= set(expected)
    """,
)
def is_hit(answer: Any) -> str:
    for expected, called, why in TURNS:
        row = Row(Request("", tuple(expected)), 0, calls=tuple({"name": name} for name in called))
        right = row.outcome == "hit"
        expect(
            bool(answer([*expected], [*called])) == right,
            f"is_hit({expected}, {called}) should be {right}: {why}.",
        )
    return "That is the rule that tc.measure applies."


@checked(
    hints=[
        "For a size n, the count is 0.8 * n. Subtract the interval's low end from its high end.",
        "Try n = 20, 40, 60 and so on, until the width is 0.10 or less.",
    ],
    solution="""
        def width(n):
            low, high = tc.Rate(0.8 * n, n).interval
            return high - low

        requests_needed = next(n for n in range(20, 1000) if width(n) <= 0.10)
    """,
)
def requests_needed(answer: Any) -> str:
    expect(isinstance(answer, int | float) and answer >= 1, "Give a number of requests, such as 50.")
    low, high = Rate(0.8 * answer, round(answer)).interval
    width = f"With {answer:,} requests the interval is {100 * (high - low):.1f} points wide"
    expect(high - low <= 0.102, f"{width}. You need more.")
    expect(high - low >= 0.09, f"{width}. Fewer would do.")
    return f"{width}. Halving the width takes about four times the requests."
