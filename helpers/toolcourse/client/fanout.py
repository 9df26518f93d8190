"""Many calls at once, with progress, in a way that can be stopped."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from toolcourse.base import CourseError

T = TypeVar("T")
R = TypeVar("R")
Watcher = Callable[[int, int], None]
_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)
_stops: ContextVar[tuple[threading.Event, ...]] = ContextVar("stops", default=())


def raise_if_stopped() -> None:
    """Lets a worker that is part-way through a conversation, or waiting its turn, send nothing more."""
    if any(stop.is_set() for stop in _stops.get()):
        raise CourseError("The run was stopped.")


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    """Send (done, total) to `watcher` often, in place of the bar. It may raise to stop the run."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def fan_out(work: Callable[[T], R], items: Sequence[T], at_once: int) -> list[R]:
    """Results in order. After an error or Ctrl-C nothing more is sent, and calls in flight are saved."""
    from tqdm import tqdm

    watcher = _watcher.get()
    stop = threading.Event()
    pool = ThreadPoolExecutor(at_once, initializer=_stops.set, initargs=((*_stops.get(), stop),))
    futures: list[Future[R]] = []
    flying: set[Future[R]] = set()
    try:
        with tqdm(
            total=len(items),
            disable=watcher is not None,
            leave=False,
            delay=1.5,
            mininterval=1,
            unit="request",
        ) as bar:
            while flying or len(futures) < len(items):
                if watcher:
                    watcher(len(futures) - len(flying), len(items))
                while len(flying) < at_once and len(futures) < len(items):
                    futures.append(pool.submit(work, items[len(futures)]))
                    flying.add(futures[-1])
                finished, flying = wait(flying, timeout=0.2, return_when=FIRST_COMPLETED)
                for future in finished:
                    future.result()
                bar.update(len(finished))
    finally:
        stop.set()
        pool.shutdown(wait=False, cancel_futures=True)
    return [future.result() for future in futures]
