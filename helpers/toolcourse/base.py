"""The few names that every layer shares."""

import gc
import hashlib
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any, TypeVar

Json = dict[str, Any]
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
CLAIM = "application/vnd.toolcourse.claim+json"


T = TypeVar("T")


def digest(text: str, length: int = 20) -> str:
    """A name for a text that is the same in every process."""
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def collect_garbage_rarely() -> None:
    """For a process that is ours. At Python's usual pace, collecting takes up to a fifth of a short run."""
    gc.set_threshold(100_000)


def in_background(work: Callable[[], T], into: Future[T] | None = None) -> Future[T]:
    """Begin `work` in a thread of its own, with the caller's context variables."""
    future: Future[T] = into or Future()
    future.set_running_or_notify_cancel()

    def settle() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    # Python cannot kill a thread. A daemon, unlike a pool's worker, at least lets the program exit.
    threading.Thread(target=copy_context().run, args=(settle,), daemon=True).start()
    return future


class CourseError(Exception):
    """A problem that the user can mend. Its message says how, so it is shown without a traceback."""

    def _render_traceback_(self) -> list[str]:
        return str(self).splitlines()


class InputError(CourseError):
    """A file or an argument cannot be used as it is."""


@dataclass(frozen=True)
class Source:
    """Who answered, and through which back end. Every result carries one."""

    model: str
    backend: str

    def __str__(self) -> str:
        return f"{self.model}, {'replayed' if self.backend == 'replay' else 'live'}"
