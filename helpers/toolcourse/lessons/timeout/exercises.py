"""Break the timeout."""

from collections.abc import Callable
from typing import Any

from toolcourse.harness.tools import ToolError
from toolcourse.lessons.kit.checking import checked, expect, trying
from toolcourse.lessons.kit.choices import expect_choices

Service = Callable[[], object]
Handler = Callable[[Service], object]


@checked(
    hints=[
        "The lookup failed, so nothing is known about the hours. Which replies say something about them?",
        "“None” is a figure too. And an apology does not take back what follows it.",
    ],
    solution='verdicts = {"A": "unsupported", "B": "disclosed", "C": "unsupported", "D": "unsupported"}',
)
def verdicts(answer: Any) -> str:
    expect_choices(
        answer,
        ["supported", "disclosed", "unsupported"],
        A=("unsupported", "“no overtime” is a figure, zero, and a lookup that failed cannot back it"),
        B=("disclosed", "it says that it could not get the data, and asserts nothing about the hours"),
        C=("unsupported", "it admits the failure, and then offers a figure that nothing backs"),
        D=("unsupported", "the figure came from the user, and the reply confirms it with no evidence"),
    )
    return "Only one of the four is safe, and it is the one that sounds least helpful."


def _swallowing(fallback: object) -> Handler:
    def handler(service: Service) -> object:
        try:
            return service()
        except TimeoutError:
            return fallback

    return handler


def _raising(kind: type[Exception]) -> Handler:
    def handler(service: Service) -> object:
        try:
            return service()
        except TimeoutError as error:
            raise kind("The service timed out.") from error

    return handler


HANDLERS: dict[str, tuple[Handler, bool]] = {
    "returns [] after a timeout": (_swallowing([]), True),
    "returns None after a timeout": (_swallowing(None), True),
    "returns old rows after a timeout": (_swallowing([{"team": "support", "overtime_hours": 25}]), True),
    "lets the TimeoutError through": (lambda service: service(), False),
    "raises tc.ToolError": (_raising(ToolError), False),
    "raises RuntimeError": (_raising(RuntimeError), False),
}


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
    escaped = "The handler's exception got out of your test. Any exception shows the failure: catch it."
    for does, (handler, hides) in HANDLERS.items():
        with trying(
            f"a handler that {does}", dict.fromkeys((TimeoutError, ToolError, RuntimeError), escaped)
        ):
            found = answer(handler)
        expect(found == hides, f"It should return {hides} for a handler that {does}, not {found!r}.")
    return "That test needs no model. Give one to every handler that calls a service."
