"""Whole tasks: what a user asks, what each tool gives back, and what must and must not happen."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from toolcourse.api.schemas import argument_problems
from toolcourse.base import InputError, Json
from toolcourse.evals.attempt import Attempt
from toolcourse.evals.scorers import Miss, unless, wrong_fields
from toolcourse.harness.tools import content_of, tool_result
from toolcourse.toolsets.requests import Request

UNLISTED = "The call succeeded."  # what a tool gives when the task has no result for it


@dataclass(frozen=True)
class Task(Request):
    """A request, with what each tool gives back and what must happen.

    `calls` (`{"tool", "arguments"}`) must occur in that order, among any others. No tool in `never` may be
    called, and the last reply must hold each string in `answer`.
    """

    expected: tuple[str, ...] = ()
    results: Mapping[str, Any] = field(default_factory=dict, hash=False)
    calls: Sequence[Json] = field(default=(), hash=False)
    never: Sequence[str] = ()
    answer: Sequence[str] = ()

    def __post_init__(self) -> None:
        """One name, call or string may stand for a list of one, and a tool's name for a call to it."""
        for name in ("expected", "calls", "never", "answer"):
            given = getattr(self, name)
            listed = (given,) if isinstance(given, str | dict) else tuple(given)
            if name == "calls":
                listed = tuple({"tool": call} if isinstance(call, str) else call for call in listed)
            object.__setattr__(self, name, listed)


@dataclass(frozen=True)
class Canned:
    """A toolbox with no handlers. As a real one would, it turns away a call that breaks its schema."""

    definitions: list[Json]
    results: Mapping[str, Any]

    def dispatch(self, calls: list[Json], /) -> list[Json]:
        return [self._result(call) for call in calls]

    def _result(self, call: Json) -> Json:
        tool = next((tool for tool in self.definitions if tool.get("name") == call["name"]), None)
        if tool is None:
            return tool_result(call, f"There is no tool called {call['name']}.", is_error=True)
        if problems := argument_problems(tool.get("input_schema", {}), call["input"]):
            return tool_result(call, f"The call was not run. {' '.join(problems)}", is_error=True)
        given = self.results.get(call["name"], UNLISTED)
        if isinstance(given, dict) and given.keys() == {"content", "is_error"}:
            return tool_result(call, content_of(given["content"]), is_error=bool(given["is_error"]))
        return tool_result(call, content_of(given))


def check_names(requests: Sequence[Request], tools: Sequence[Json]) -> None:
    """A condition on a tool that is not on offer could never be met, or never be broken."""
    tasks = (task for task in requests if isinstance(task, Task))
    named = {name for t in tasks for name in (*t.results, *t.never, *(call["tool"] for call in t.calls))}
    if unknown := sorted(named - {tool.get("name") for tool in tools}):
        raise InputError(f"A task names {unknown[0]!r}, which is not in the tool set.")


def did_the_task(run: Attempt) -> bool | Miss:
    """The model came to an end of its own, and met every condition that the request sets."""
    return unless(_faults(run))


def _faults(run: Attempt) -> Iterator[str]:
    task = run.request
    invalid = [call for call, problems in run.checked if problems]
    valid = [call for call in run.calls if call not in invalid]
    if not run.finished:
        yield f"It was stopped before it finished ({run.transcript.stop})."
    if task.expected and not any(_is(call, task.expected, task.arguments) for call in valid):
        yield _absence(run, task.expected, task.arguments)
    if not isinstance(task, Task):
        return
    rest = iter(valid)
    for wanted in task.calls:
        if not any(_is(call, (wanted["tool"],), wanted.get("arguments")) for call in rest):
            yield _absence(run, (wanted["tool"],), wanted.get("arguments"))
            break
    yield from (f"It called {name}, which it must never do." for name in task.never if name in run.called)
    said = _folded(run.answer)
    yield from (f'The answer does not hold "{words}".' for words in task.answer if _folded(words) not in said)


def _is(call: Json, names: tuple[str, ...], arguments: Json | None) -> bool:
    return call["name"] in names and not wrong_fields([call], arguments)


def _absence(run: Attempt, names: tuple[str, ...], arguments: Json | None) -> str:
    """Why no call counted as the one that was due."""
    tries, name = [call for call in run.calls if call["name"] in names], " or ".join(names)
    if not tries:
        return f"It did not call {name}."
    if wrong := wrong_fields(tries, arguments):
        return " ".join(wrong.values())
    if problems := [p for call, found in run.checked if _is(call, names, arguments) for p in found]:
        return f"Its call to {name} was invalid. {problems[0]}"
    return f"It called {name}, but not at that point in the order."


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())
