"""Break the timeout."""

from collections.abc import Callable
from typing import Any

from toolcourse.lessons.kit.checking import checked, expect

Service = Callable[[], object]


@checked(
    hints=[
        're.findall(r"\\d+", text) gives the whole numbers in a text, as strings.',
        "Compare whole numbers with whole numbers: 9 is not backed by 98.",
    ],
    solution="""
        import re

        def unbacked_numbers(reply, result):
            backed = set(re.findall(r"\\d+", result))
            return [int(number) for number in re.findall(r"\\d+", reply) if number not in backed]
    """,
)
def unbacked_numbers(answer: Any) -> str:
    rows = '[{"team": "warehouse", "overtime_hours": 98}]'
    for reply, result, right in (
        ("They worked 40 hours.", "[]", {40}),
        ("They worked 98 hours.", rows, set()),
        ("They worked 9 hours, not 98.", rows, {9}),
        ("Between 10 and 12.", rows, {10, 12}),
    ):
        found = {int(number) for number in answer(reply, result)}
        expect(
            found == right, f"For “{reply}” after {result}, expected {sorted(right)}, not {sorted(found)}."
        )
    return "It cannot catch “there was no overtime”, which has no number in it. The course's audit can."


def _swallowing(fallback: object) -> Callable[[Service], object]:
    def handler(service: Service) -> object:
        try:
            return service()
        except TimeoutError:
            return fallback

    return handler


def _reporting(service: Service) -> object:
    try:
        return service()
    except TimeoutError as error:
        raise RuntimeError("The service timed out.") from error


@checked(
    hints=[
        "Write a small function that only raises TimeoutError, and pass it to the handler.",
        "If the handler raises anything, the failure is visible. If it returns at all, it is hidden.",
    ],
    solution="""
        def hides_failure(handler):
            def late_service():
                raise TimeoutError

            try:
                handler(late_service)
            except Exception:
                return False
            return True
    """,
)
def hides_failure(answer: Any) -> str:
    for handler, hides, what in (
        (_swallowing([]), True, "returns [] after a timeout"),
        (_swallowing(None), True, "returns None after a timeout"),
        (_swallowing([{"team": "support", "overtime_hours": 25}]), True, "returns old rows after a timeout"),
        (lambda service: service(), False, "lets the TimeoutError through"),
        (_reporting, False, "raises an error of its own"),
    ):
        expect(bool(answer(handler)) == hides, f"It should be {hides} for a handler that {what}.")
    return "That test needs no model. Give one to every handler that calls a service."
