"""Exercises. A check judges what an answer does, and replies with a message, never a traceback."""

import dis
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from toolcourse.base import InputError
from toolcourse.lessons import LESSONS
from toolcourse.views.markup import View, card, code
from toolcourse.views.palette import BAD, HONEST, NEUTRAL

COLOURS = {"correct": HONEST, "incorrect": BAD, "not attempted": NEUTRAL}
_IDLE = ("RESUME", "NOP", "RETURN_VALUE")


class Incorrect(Exception):
    """Says what is wrong with an answer."""


def expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise Incorrect(otherwise)


def is_blank(answer: object) -> bool:
    """`...`, nothing, a container of only those, or a function whose body is still `...` or `pass`."""
    if inspect.isfunction(answer):
        steps = (step for step in dis.get_instructions(answer) if step.opname not in _IDLE)
        return all(step.opname.endswith("_CONST") and step.argval in (None, ...) for step in steps)
    if isinstance(answer, dict | list | tuple | set):
        return all(map(is_blank, answer.values() if isinstance(answer, dict) else answer))
    return answer is None or answer is ... or (isinstance(answer, str) and not answer.strip(" .\n"))


@dataclass(frozen=True, repr=False)
class Feedback:
    status: str
    message: str

    def _repr_html_(self) -> str:
        return card(self.status.capitalize(), self.message, colour=COLOURS[self.status])._repr_html_()

    def __repr__(self) -> str:
        return f"{self.status.capitalize()}. {self.message}"


@dataclass(repr=False)
class Exercise:
    """`judge` raises `Incorrect`, or returns the lesson. `worked` is code that defines `name`."""

    name: str
    judge: Callable[[Any], str]
    hints: Sequence[str]
    worked: str
    _given: int = 0

    def check(self, answer: object) -> Feedback:
        if is_blank(answer):
            return Feedback("not attempted", "Replace the ... and run the cell again. hint() can help.")
        try:
            return Feedback("correct", self.judge(answer))
        except Incorrect as fault:
            return Feedback("incorrect", str(fault))
        except Exception as error:
            return Feedback("incorrect", f"Trying your answer raised {type(error).__name__}: {error}")

    def hint(self) -> View:
        """One more hint each time it is called."""
        self._given = min(self._given + 1, len(self.hints))
        onward = "Run hint() again for another." if self._given < len(self.hints) else "Next is solution()."
        return card(f"Hint {self._given} of {len(self.hints)}", *self.hints[: self._given], onward)

    def solution(self) -> View:
        return card("One solution", code(self.worked))

    def __repr__(self) -> str:
        return f"<Exercise {self.name}: check(answer), hint(), solution()>"


def checked(*, hints: Sequence[str], solution: str) -> Callable[[Callable[[Any], str]], Exercise]:
    """Turn a judge into the exercise of the same name."""
    return lambda judge: Exercise(judge.__name__, judge, hints, inspect.cleandoc(solution))


def exercise(key: str) -> Exercise:
    """By notebook and name, such as "02.is_hit"."""
    number, _, name = key.partition(".")
    try:
        found: Exercise = getattr(import_module(f"toolcourse.lessons.{LESSONS[int(number)]}.exercises"), name)
    except (ValueError, IndexError, ModuleNotFoundError, AttributeError):
        raise InputError(f"There is no exercise {key!r}. Use the name that the notebook gives.") from None
    return found
