"""Many calls at once, with progress, in a way that can be stopped."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from toolcourse.base import in_background
from toolcourse.client.errors import Stopped

T = TypeVar("T")
R = TypeVar("R")
Watcher = Callable[[int, int], None]
TICK = 0.1  # seconds; no wait lasts longer without a look at whether it has been stopped
_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)
_stops: ContextVar[tuple[threading.Event, ...]] = ContextVar("stops", default=())


@contextmanager
def holding(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


@contextmanager
def stoppable() -> Iterator[threading.Event]:
    """Setting the event stops the work in this block, in every thread. So does leaving the block."""
    stop = threading.Event()
    try:
        with holding(_stops, (*_stops.get(), stop)):
            yield stop
    finally:
        stop.set()


def raise_if_stopped() -> None:
    if any(stop.is_set() for stop in _stops.get()):
        raise Stopped


def wait_until(ready: Callable[[float], object]) -> None:
    """`ready` waits for up to the seconds that it is given, and says whether the wait is over."""
    raise_if_stopped()
    while not ready(TICK):
        raise_if_stopped()


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    """Send (done, total) to `watcher` often, in place of the bar. It may raise to stop the run."""
    with holding(_watcher, watcher):
        yield


def fan_out(work: Callable[[T], R], items: Sequence[T], at_once: int) -> list[R]:
    """Results in order. After an error or Ctrl-C nothing more is sent, and calls in flight are saved."""
    results: dict[int, R] = {}
    places, taking = iter(range(len(items))), threading.Lock()

    def worker() -> None:
        while True:
            raise_if_stopped()
            with taking:
                place = next(places, None)
            if place is None:
                return
            results[place] = work(items[place])

    with _progress(len(items)) as show, stoppable(), watched_by(lambda done, total: None):
        show(0)
        working = {in_background(worker) for _ in range(min(at_once, len(items)))}
        while working:
            ended, working = wait(working, TICK, return_when="FIRST_EXCEPTION")
            for future in ended:
                future.result()
            raise_if_stopped()
            show(len(results))
    return [results[place] for place in range(len(items))]


@contextmanager
def _progress(total: int) -> Iterator[Callable[[int], object]]:
    if watcher := _watcher.get():
        yield lambda done: watcher(done, total)
        return
    from tqdm import tqdm

    with tqdm(total=total, leave=False, delay=1.5, mininterval=1, unit="request") as bar:
        yield lambda done: bar.update(done - bar.n)
