"""What widgets share: a stand-in for readers with no kernel, errors shown in place, and a Run button."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import ipywidgets as w

from toolcourse.base import WIDGET_VIEW, CourseError
from toolcourse.client.errors import BackendError, NotRecorded
from toolcourse.client.fanout import watched_by
from toolcourse.client.model import Model
from toolcourse.views.markup import card, small, stack
from toolcourse.views.palette import BAD

TO_LOCAL, TO_REPLAY = "Switch to the local model", "Carry on from the recordings"


class Panel(w.HTML):  # type: ignore[misc]
    """A place to show views and results. Strings are shown as text."""

    def __init__(self, *parts: object) -> None:
        super().__init__()
        self.show(*parts)

    def show(self, *parts: object) -> None:
        self.view = stack(*parts)
        self.value = self.view._repr_html_() if self.view.markup else ""


def row(*children: Any) -> Any:
    return w.HBox(children, layout={"flex_flow": "row wrap", "align_items": "center", "grid_gap": "4px 8px"})


def editor(label: str, text: str, rows: int = 4) -> Any:
    """A box for the learner's own words. `label` is the course's text, never a user's."""
    return w.Textarea(
        text, description=label, rows=rows, layout={"width": "98%"}, style={"description_width": "175px"}
    )


def shown(widget: Any, visible: bool) -> None:
    widget.layout.display = None if visible else "none"


class Lab:
    """A titled widget. Subclasses call `arrange`, and say in `stand_in` what a reader with no kernel sees."""

    def __init__(self, title: str, model: Model | None = None) -> None:
        self.title, self.model = title, model
        self.problem = Panel()
        self._remedy = self.button("", self._mend)
        shown(self._remedy, False)
        frame = {"border": "1px solid #8886", "padding": "8px 12px", "max_width": "1010px"}
        self.widget = w.VBox(layout=frame)
        self.widget.add_class("tc-lab")

    def arrange(self, *children: Any) -> None:
        self.widget.children = (Panel(card(self.title)), *children, self.problem, self._remedy)

    def stand_in(self) -> object:
        raise NotImplementedError

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """An exception in a callback would otherwise vanish into the browser's log."""
        self.problem.show()
        shown(self._remedy, False)
        try:
            yield
        except Exception as error:
            words = str(error) if isinstance(error, CourseError) else f"{type(error).__name__}: {error}"
            self.problem.show(card("That did not work", *words.splitlines(), colour=BAD))
            if self.model and isinstance(error, BackendError):
                self.offer(TO_LOCAL if isinstance(error, NotRecorded) else TO_REPLAY)

    def offer(self, remedy: str) -> None:
        """Show the one step that gets the learner going again."""
        self._remedy.description = remedy
        shown(self._remedy, True)

    def _mend(self) -> None:
        assert self.model
        self.model.switch("local" if self._remedy.description == TO_LOCAL else "replay")
        self.problem.show(f"Now using {self.model.source}.")

    def callback(self, action: Callable[[], object]) -> Callable[[object], None]:
        def call(_: object) -> None:
            with self.guarded():
                action()

        return call

    def button(self, label: str, action: Callable[[], object], primary: bool = False) -> Any:
        button = w.Button(
            description=label, button_style="primary" * primary, layout={"width": "max-content"}
        )
        button.on_click(self.callback(action))
        return button

    def on_change(self, action: Callable[[], object], *controls: Any) -> None:
        for control in controls:
            control.observe(self.callback(action), "value")

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        still = stack(
            card(self.title), self.stand_in(), small("Run this cell in JupyterLab to use the controls.")
        )
        view = self.widget._repr_mimebundle_()[WIDGET_VIEW]
        return {WIDGET_VIEW: view, "text/html": still._repr_html_(), "text/plain": repr(self)}

    def __repr__(self) -> str:
        return f"<{self.title}>"


class _Stopped(CourseError):
    pass


class Runner:
    """Run and Stop, with progress. `work` starts only on a click, in a thread, so that Stop can be heard."""

    def __init__(self, lab: Lab, work: Callable[[], object], label: str = "Run") -> None:
        self._lab, self._work, self._stopping = lab, work, threading.Event()
        self.thread: threading.Thread | None = None
        self.run, self.stop = (
            lab.button(label, self._start, primary=True),
            lab.button("Stop", self._stopping.set),
        )
        self._bar, self._count = w.IntProgress(), w.Label()
        self.widget = row(self.run, self.stop, self._bar, self._count)
        self._busy(False)

    def _busy(self, busy: bool) -> None:
        self.run.disabled, self.stop.disabled = busy, not busy
        self._bar.value, self._count.value = 0, "Starting…" * busy
        shown(self._bar, busy)

    def _start(self) -> None:
        if not self.run.disabled:  # a double click must not pay twice
            self._stopping.clear()
            self._busy(True)
            self.thread = threading.Thread(target=self._go, daemon=True)
            self.thread.start()

    def _go(self) -> None:
        stopped = False
        with self._lab.guarded(), watched_by(self._watch):
            try:
                self._work()
            except _Stopped:
                stopped = True
        self._busy(False)
        self._count.value = "Stopped. The answers so far are saved." * stopped

    def _watch(self, done: int, total: int) -> None:
        if self._stopping.is_set():
            raise _Stopped
        self._bar.max, self._bar.value, self._count.value = total, done, f"{done} of {total}"
