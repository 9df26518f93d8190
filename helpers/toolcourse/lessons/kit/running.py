"""The Run button, for work that is slow or paid for."""

import threading
from collections.abc import Callable

import ipywidgets as w

from toolcourse.base import CourseError
from toolcourse.client.fanout import watched_by
from toolcourse.lessons.kit.widgets import Lab, row, shown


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
