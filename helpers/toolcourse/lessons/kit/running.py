"""The Run button, for work that is slow or paid for."""

import threading
from collections.abc import Callable
from contextvars import ContextVar

import ipywidgets as w

from toolcourse.client.errors import Stopped
from toolcourse.client.events import Event, Failed, Heard, Notice, Silent, Switched
from toolcourse.client.fanout import stoppable, watched_by
from toolcourse.lessons.kit.widgets import TO_REPLAY, Lab, Panel, row, shown
from toolcourse.views.markup import small

_current: "ContextVar[Runner | None]" = ContextVar("runner", default=None)


def in_a_lab() -> bool:
    """Whether this thread is working for a Run button, and not for a cell."""
    return _current.get() is not None


class Runner:
    """Run and Stop, with progress. `work` starts only on a click, in a thread, so that Stop can be heard.

    A change of back end stops it too, so that no result is made of two models' answers.
    """

    def __init__(self, lab: Lab, work: Callable[[], object], label: str = "Run") -> None:
        self._lab, self._work, self._stop = lab, work, threading.Event()
        self.thread: threading.Thread | None = None
        self.run, self.stop = lab.button(label, self._start, primary=True), lab.button("Stop", self._halt)
        self._bar, self.status = w.IntProgress(), w.Label()
        self.notices, self._said = Panel(), list[str]()
        self.widget = w.VBox([row(self.run, self.stop, self._bar, self.status), self.notices])
        self._busy(False)
        if lab.model:
            lab.model.listen(self._hear)

    def _busy(self, busy: bool) -> None:
        self.stop.disabled = not busy
        self._bar.value, self.status.value = 0, "Starting…" * busy
        shown(self._bar, busy)

    def _start(self) -> None:
        if self.stop.disabled:  # a double click must not pay twice
            self._said.clear()
            self.notices.show()
            self._busy(True)
            started = threading.Event()
            self.thread = threading.Thread(target=self._go, args=(started,), daemon=True)
            self.thread.start()
            started.wait()

    def _halt(self) -> None:
        self._stop.set()
        self.run.focus()

    def _go(self, started: threading.Event) -> None:
        _current.set(self)
        stopped = False
        with stoppable() as self._stop, watched_by(self._watch):
            started.set()
            with self._lab.guarded():
                try:
                    self._work()
                except Stopped:
                    stopped = True
        self._busy(False)
        self.status.value = "Stopped. The answers so far are saved." * stopped

    def _watch(self, done: int, total: int) -> None:
        self._bar.max, self._bar.value, self.status.value = total, done, f"{done} of {total}"

    def _hear(self, event: Event) -> bool:
        if isinstance(event, Switched):
            self._stop.set()
        elif isinstance(event, Heard):
            self.notices.show(*map(small, self._said))
        if _current.get() is not self:
            return False
        if isinstance(event, Failed):
            self._lab.explain(event.error)
        elif isinstance(event, Silent):
            self.notices.show(*map(small, self._said), event.text)
            self._lab.offer(TO_REPLAY)
        elif isinstance(event, Notice):
            self._said.append(event.text)
            self.notices.show(*map(small, self._said))
        return True
