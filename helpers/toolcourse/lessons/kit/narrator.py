"""Shows in a running cell what its model has to say: an estimate, a silence, a failure."""

import os
import time
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from types import TracebackType
from typing import Any, cast

from IPython.display import DisplayHandle, display

from toolcourse.base import Json
from toolcourse.client import fanout
from toolcourse.client.errors import BackendError, Stopped
from toolcourse.client.events import Event, Failed, Heard, Notice, Silent
from toolcourse.client.model import Model
from toolcourse.client.settings import RECORDING
from toolcourse.lessons.kit.banner import Banner, WayOut
from toolcourse.lessons.kit.running import in_a_lab
from toolcourse.lessons.kit.widgets import advice
from toolcourse.views.markup import View, fill, html, small, stack

show: Any = display
_WAYS = "Wait, or press a button below. If nothing happens, choose Kernel → Interrupt Kernel."
RELAYED = {"toolcourse.notice": True}  # the runner passes such an output's text on to the terminal
# Those of the cell that began the work. A request may fail after its cell is over, and is no later cell's.
_failures: ContextVar[list[BackendError]] = ContextVar("failures")


class Narrator:
    def __init__(self, shell: Any) -> None:
        self._models: list[Model] = []  # the one last connected is last
        self._waiting: list[Any] = []  # handles on the outputs that tell of a silence
        self._cell = ExitStack()
        self._before_cell(None)  # the one that is running
        shell.events.register("pre_run_cell", self._before_cell)
        shell.events.register("post_run_cell", self._after_cell)
        shell.set_custom_exc((KeyboardInterrupt,), _interrupted)
        formatter = shell.display_formatter
        formatter.mimebundle_formatter.for_type(Model, lambda model: Banner(model)._repr_mimebundle_())
        for kind in html.registry:
            if kind.__module__.startswith(("toolcourse.evals", "toolcourse.harness")):
                formatter.formatters["text/html"].for_type(kind, lambda result: stack(result)._repr_html_())

    def follow(self, model: Model) -> None:
        if model in self._models:
            self._models.remove(model)
        else:
            model.listen(lambda event: self._hear(model, event))
        self._models.append(model)

    def _hear(self, model: Model, event: Event) -> bool:
        if isinstance(event, Heard):
            while self._waiting:
                self._waiting.pop().update({"text/plain": ""}, raw=True)
        if in_a_lab():
            return False
        if isinstance(event, Failed):
            _failures.get(self._failures).append(event.error)
        elif isinstance(event, Silent):
            self._waiting.append(_announce(WayOut(model, _WAYS, event.text)._repr_mimebundle_(), event))
        elif isinstance(event, Notice):
            _announce({"text/html": _notice(event.text)._repr_html_()}, event)
        return True

    def _before_cell(self, _: object) -> None:
        self._failures: list[BackendError] = []
        self._cell.enter_context(fanout.holding(_failures, self._failures))
        if RECORDING not in os.environ:  # the runner passes the usual bar on to its terminal
            self._cell.enter_context(_progress_line())

    def _after_cell(self, result: Any) -> None:
        with suppress(ValueError):  # a cell that awaits has ended its own context
            self._cell.close()
        model = self._models[-1]
        if isinstance(error := _as_told(result.error_in_exec), BackendError):  # its message is just above
            show(WayOut(model, advice(error, model)))
        elif self._failures:
            failure = self._failures[-1]
            show(WayOut(model, advice(failure, model), f"This cell's result is incomplete. {failure}"))


def _as_told(error: BaseException | None) -> BaseException | None:
    """An interrupted wait for a model is a stopped run. The learner's own endless loop is not."""
    if isinstance(error, KeyboardInterrupt):
        frames = traceback.walk_tb(error.__traceback__)
        if any(frame.f_globals is vars(fanout) for frame, _ in frames):
            return Stopped()
    return error


def _interrupted(shell: Any, kind: type, error: BaseException, trace: TracebackType, **_: object) -> None:
    told = _as_told(error)
    shell.showtraceback((type(told), told, trace))


@contextmanager
def _progress_line() -> Iterator[None]:
    """In place of the usual bar, which Jupyter colours like an error. A quick run shows none."""
    line, due = cast(Any, DisplayHandle)(), time.monotonic() + 1.5
    shown = False

    def watch(done: int, total: int) -> None:
        nonlocal due, shown
        if time.monotonic() > due or (shown and done == total):
            words = _notice(f"Answered: {done:,} of {total:,}.")
            (line.update if shown else line.display)(words)
            due, shown = time.monotonic() + 0.5, True

    with fanout.watched_by(watch):
        yield


def _notice(words: str) -> View:
    return View(fill('<div class="tc-notice">{}</div>', small(words)))


def _announce(bundle: Json, notice: Notice) -> Any:
    return show(bundle | {"text/plain": notice.text}, raw=True, metadata=RELAYED, display_id=True)


_narrator = cache(Narrator)


def narrate(shell: Any, model: Model) -> None:
    _narrator(shell).follow(model)
