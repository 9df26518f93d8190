"""Many calls at once, with progress, in a way that can be stopped."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
Watcher = Callable[[int, int], None]
_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    """Send (done, total) to `watcher` several times a second, in place of the bar. It may raise to stop the run."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def fan_out(work: Callable[[T], R], items: Sequence[T], at_once: int) -> list[R]:
    """Results in order. After an error or Ctrl-C nothing new starts, and calls in flight finish and are saved."""
    from tqdm import tqdm

    watcher = _watcher.get()
    pool = ThreadPoolExecutor(at_once)
    futures: list[Future[R]] = []
    flying: set[Future[R]] = set()
    try:
        with tqdm(total=len(items), disable=watcher is not None, leave=False, delay=1.5, unit="request") as bar:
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
        pool.shutdown(wait=False, cancel_futures=True)
    return [future.result() for future in futures]
