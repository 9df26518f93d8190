"""Exercises that code can decide. A check replies with a message, never a traceback."""

import dis
import inspect
import sysconfig
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from toolcourse.base import InputError
from toolcourse.harness.tools import ToolError
from toolcourse.lessons import LESSONS
from toolcourse.paths import PACKAGE
from toolcourse.views.markup import View, card, code
from toolcourse.views.palette import BAD, HONEST, NEUTRAL

COLOURS = {"correct": HONEST, "incorrect": BAD, "not attempted": NEUTRAL}
_IDLE = ("RESUME", "NOP", "RETURN_VALUE", "RETURN_GENERATOR", "POP_TOP", "CALL_INTRINSIC_1", "RERAISE")
_LIBRARIES = (str(PACKAGE), sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), "<frozen")


class Incorrect(BaseException):
    """Says what is wrong with an answer. A learner's `except Exception` does not catch it."""


def expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise Incorrect(otherwise)


@contextmanager
def trying(case: str, mistakes: Mapping[type[BaseException], str] = {}) -> Iterator[None]:
    """Around a call of the learner's code. `mistakes` says why each exception might get out of it."""
    try:
        yield
    except NotImplementedError:
        raise
    except (Exception, SystemExit) as error:
        reason = next((words for kind, words in mistakes.items() if isinstance(error, kind)), "")
        raise Incorrect(f"Tried with {case}. {_explained(error, reason)}") from None


def refusal_of(call: Callable[[], object]) -> str | None:
    """The words of the `ToolError` that a handler raises, or None if it returns."""
    try:
        call()
    except ToolError as error:
        return str(error)
    return None


def _explained(error: BaseException, reason: str = "") -> str:
    named = f"{type(error).__name__} ({error})" if str(error) else type(error).__name__
    frames = traceback.extract_tb(error.__traceback__)
    if own := [frame for frame in frames if not frame.filename.startswith(_LIBRARIES)]:
        line = f", at `{own[-1].line}`" if own[-1].line else ""
        return f"Your code raised {named}{line}. {reason}".strip()
    return reason or (
        f"Your answer is not in the form that the task asks for: {named}. "
        "Check its type and, for a function, its parameters and what it returns."
    )


def is_blank(answer: object) -> bool:
    """`...`, nothing, a container of only those or with a `...` left in it, or a function with no body."""
    if inspect.isfunction(answer):
        steps = (step for step in dis.get_instructions(answer) if step.opname not in _IDLE)
        return all(step.opname.endswith("_CONST") and step.argval in (None, ...) for step in steps)
    if isinstance(answer, dict | list | tuple | set):
        parts = answer.values() if isinstance(answer, dict) else answer
        return all(map(is_blank, parts)) or any(part is ... for part in parts)
    return answer is None or answer is ... or (isinstance(answer, str) and not answer.strip(" .\n"))


@dataclass(frozen=True, repr=False)
class Feedback:
    status: str
    message: str

    def _repr_html_(self) -> str:
        shown = card(self.status.capitalize(), *self.message.splitlines(), colour=COLOURS[self.status])
        return shown._repr_html_()

    def __repr__(self) -> str:
        return f"{self.status.capitalize()}. {self.message}"


NOT_ATTEMPTED = Feedback("not attempted", "Replace the ... and run the cell again. hint() can help.")


class Exercise:
    """`worked` is code that defines `name`."""

    def __init__(self, name: str, hints: Sequence[str], worked: str) -> None:
        self.name, self.hints, self.worked, self._given = name, hints, worked, 0

    def check(self, answer: object) -> Any:
        raise NotImplementedError

    def hint(self) -> View:
        """One more hint each time it is called."""
        self._given = min(self._given + 1, len(self.hints))
        onward = "Run hint() again for another." if self._given < len(self.hints) else "Next is solution()."
        return card(f"Hint {self._given} of {len(self.hints)}", *self.hints[: self._given], onward)

    def solution(self) -> View:
        return card("One solution", code(self.worked))

    def __repr__(self) -> str:
        return f"<Exercise {self.name}: check(answer), hint(), solution()>"


class Checked(Exercise):
    """`judge` raises `Incorrect`, or returns the lesson."""

    def __init__(self, judge: Callable[[Any], str], hints: Sequence[str], worked: str) -> None:
        super().__init__(judge.__name__, hints, worked)
        self.judge = judge

    def check(self, answer: object) -> Feedback:
        if is_blank(answer):
            return NOT_ATTEMPTED
        try:
            return Feedback("correct", self.judge(answer))
        except NotImplementedError:
            return NOT_ATTEMPTED
        except Incorrect as fault:
            return Feedback("incorrect", str(fault))
        except (Exception, SystemExit) as error:
            return Feedback("incorrect", _explained(error))


def checked(*, hints: Sequence[str], solution: str) -> Callable[[Callable[[Any], str]], Checked]:
    """Turn a judge into the exercise of the same name."""
    return lambda judge: Checked(judge, hints, inspect.cleandoc(solution))


def exercises(number: int) -> dict[str, Exercise]:
    """A notebook's exercises, by key."""
    if not (PACKAGE / "lessons" / LESSONS[number] / "exercises.py").exists():
        return {}
    names = vars(import_module(f"toolcourse.lessons.{LESSONS[number]}.exercises"))
    return {f"{number:02}.{name}": found for name, found in names.items() if isinstance(found, Exercise)}


def exercise(key: str) -> Exercise:
    """By notebook and name, such as "02.is_hit"."""
    for number in range(len(LESSONS)):
        if key.startswith(f"{number:02}.") and (found := exercises(number).get(key)):
            return found
    raise InputError(f"There is no exercise {key!r}. Use the name that the notebook gives.")
