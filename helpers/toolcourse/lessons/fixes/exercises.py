"""Compare the fixes."""

from contextlib import suppress
from typing import Any

from toolcourse.harness.tools import ToolError
from toolcourse.lessons.kit.checking import checked, expect

FIXES = {
    "A": ("rewrite", "the two tools do different jobs, and their descriptions do not say where one ends"),
    "B": ("report the failure", "the model was shown a success, so no wording of the description can help"),
    "C": ("consolidate", "these tools are one job cut into many pieces, which is sprawl"),
}


@checked(
    hints=[
        "Ask when the fault happens: while the model chooses a tool, or after the tool has answered?",
        "If one sentence can say where a tool ends, write it. If none can, there are too many tools.",
    ],
    solution='diagnosis = {"A": "rewrite", "B": "report the failure", "C": "consolidate"}',
)
def diagnosis(answer: Any) -> str:
    expect(isinstance(answer, dict) and answer.keys() == FIXES.keys(), "Give one fix for each of A, B and C.")
    for case, (fix, why) in FIXES.items():
        expect(" ".join(str(answer[case]).lower().split()) == fix, f"Look at {case} again: {why}.")
    return "Each fault has its own fix, and none of the three mends the others."


class _Flaky:
    def __init__(self, failures: int) -> None:
        self.failures, self.calls = failures, 0

    def __call__(self) -> list[int]:
        self.calls += 1
        if self.calls <= min(self.failures, 50):  # so that an endless loop ends
            raise TimeoutError
        return [98]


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
    for failures in (0, 2):
        lookup, found = _Flaky(failures), None
        with suppress(ToolError):
            found = answer(lookup, 3)
        expect(found == [98], f"With 3 tries and {failures} timeouts, it should return the lookup's result.")
        expect(lookup.calls == failures + 1, "It should stop as soon as the lookup works.")
    for tries in (2, 3):
        down, body = _Flaky(50), None
        try:
            answer(down, tries)
        except ToolError as error:
            body = str(error)
        expect(down.calls == tries, f"With {tries} tries it called the lookup {down.calls} times.")
        expect(body is not None, "When every try fails it returns as if all were well. Raise tc.ToolError.")
        expect(body and body.strip(), "The error needs a body.")
    return "Retries make the failure rarer, and the error makes it safe. You need both."
