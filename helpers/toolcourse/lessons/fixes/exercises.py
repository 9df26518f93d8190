"""Compare the fixes."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from toolcourse.base import Json
from toolcourse.harness.tools import ToolError
from toolcourse.lessons.is_error.exercises import ROWS, body_of, from_json
from toolcourse.lessons.kit.checking import checked, expect, trying
from toolcourse.lessons.kit.choices import expect_choices

MOST_CALLS = 50


@checked(
    hints=[
        "Ask when the fault happens: while the model chooses a tool, or after the tool has answered?",
        "If one sentence can say where a tool ends, write it. If none can, there are too many tools.",
    ],
    solution='diagnosis = {"A": "rewrite", "B": "report the failure", "C": "consolidate"}',
)
def diagnosis(answer: Any) -> str:
    expect_choices(
        answer,
        ["rewrite", "consolidate", "report the failure"],
        A=("rewrite", "the two tools do different jobs, and their descriptions do not say where one ends"),
        B=("report the failure", "the model was shown a success, so no wording of a description can help"),
        C=("consolidate", "these tools are one job cut into many pieces, which is sprawl"),
    )
    return "Each fault has its own fix, and none of the three mends the others."


@dataclass
class _Flaky:
    """A lookup that fails so many times, and then finds `rows`."""

    failures: int
    rows: list[Json]
    fault: type[Exception] = TimeoutError
    calls: int = 0

    def __call__(self) -> list[Json]:
        self.calls += 1
        expect(self.calls < MOST_CALLS, "It never stops trying. Give up after `tries` calls.")
        if self.calls <= self.failures:
            raise self.fault
        return self.rows


def _told(answer: Any, lookup: _Flaky, tries: int, case: str) -> tuple[bool, object]:
    """Whether the model is told of an error, and what it is sent, in either form that the task allows."""
    escaped = "The timeout got out, and it has no words for the model. Catch it, and say what failed."
    with trying(case, {TimeoutError: escaped}):
        try:
            found = answer(lookup, tries)
        except ToolError as error:
            return True, str(error)
    if isinstance(found, dict) and found.keys() & {"content", "is_error"}:
        return found.get("is_error") is True, body_of(found)
    return False, found


@checked(
    hints=[
        "Loop `tries` times. Return from inside the loop as soon as lookup() works.",
        "The line after the loop runs only when every try failed. Raise tc.ToolError there.",
    ],
    solution="""
        def with_retries(lookup, tries):
            for _ in range(tries):
                try:
                    return lookup()
                except TimeoutError:
                    pass
            raise tc.ToolError(f"The service timed out {tries} times, so the figures are unknown.")
    """,
)
def with_retries(answer: Any) -> str:
    for lookup, case in (
        (_Flaky(0, ROWS), "a lookup that works at once"),
        (_Flaky(2, ROWS), "a lookup that works on the last of 3 tries"),
        (_Flaky(0, []), "a lookup that runs and finds nothing"),
    ):
        failed, sent = _told(answer, lookup, 3, case)
        expect(
            not failed and (from_json(sent) if isinstance(sent, str) else sent) == lookup.rows,
            f"For {case}, it should return the lookup's result.",
        )
        expect(lookup.calls == lookup.failures + 1, f"For {case}, it should stop once it has the result.")
    for tries in (3, 1):
        down = _Flaky(MOST_CALLS, ROWS)
        failed, sent = _told(answer, down, tries, "a lookup that always times out")
        expect(down.calls == tries, f"With tries={tries} it called the lookup {down.calls} times.")
        expect(failed, f"When every try fails, the model is sent {sent!r} as a success. Mark it as an error.")
        expect(any(map(str.isalpha, str(sent))), "The error needs a body in words.")
    forbidden = _Flaky(MOST_CALLS, ROWS, PermissionError)
    with suppress(Exception):
        answer(forbidden, 3)
    expect(
        forbidden.calls == 1, "It retries a PermissionError, which no retry can mend. Retry only timeouts."
    )
    return "Retries make the failure rarer, and the error makes it safe. You need both."
