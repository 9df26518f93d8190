"""Waiting for a function for only so long."""

import contextvars
import functools
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def within(deadline: float, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Call `fn`, raising TimeoutError after `deadline` seconds. The call itself carries on unwatched."""
    future: Future[T] = Future()

    def work() -> None:
        try:
            future.set_result(fn(*args, **kwargs))
        except BaseException as error:
            future.set_exception(error)

    # Python cannot kill a thread. A daemon, unlike a pool's worker, at least lets the program exit.
    thread = threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True)
    thread.start()
    thread.join(min(deadline, threading.TIMEOUT_MAX))
    if not future.done():
        raise TimeoutError(f"no reply within {deadline:g} s")
    return future.result()


def slow(fn: Callable[P, T], seconds: float) -> Callable[P, T]:
    """`fn` on a bad day: it waits, and then does its work whether or not anyone is still listening."""

    @functools.wraps(fn)
    def delayed(*args: P.args, **kwargs: P.kwargs) -> T:
        time.sleep(seconds)
        return fn(*args, **kwargs)

    return delayed
