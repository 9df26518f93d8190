"""Running a function, plain or async, and waiting for it for only so long."""

import asyncio
import contextvars
import functools
import inspect
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from typing import Any, ParamSpec, TypeVar, overload

from toolcourse.base import in_background

P = ParamSpec("P")
T = TypeVar("T")

_callers_loop: contextvars.ContextVar[asyncio.AbstractEventLoop] = contextvars.ContextVar("callers_loop")
_starting = threading.Lock()


def result_within(deadline: float, future: Future[T]) -> T:
    if not wait([future], min(deadline, threading.TIMEOUT_MAX)).done:
        raise TimeoutError(f"no reply within {deadline:g} s")
    return future.result()


@overload
def within(deadline: float, fn: Callable[P, Awaitable[T]], /, *args: P.args, **kwargs: P.kwargs) -> T: ...
@overload
def within(deadline: float, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T: ...
def within(deadline: float, fn: Callable[P, Any], /, *args: P.args, **kwargs: P.kwargs) -> Any:
    """Call `fn`, raising TimeoutError after `deadline` seconds. The call itself carries on unwatched."""
    return result_within(deadline, in_background(lambda: awaited(fn(*args, **kwargs))))


def awaited(value: Any) -> Any:
    """What an `async def` function's call comes to. Any other value is already that."""
    while inspect.isawaitable(value):
        with _starting:
            loop = _callers_loop.get(None) or _background_loop()
        value, error = asyncio.run_coroutine_threadsafe(_caught(value), loop).result()
        if error:
            raise error
    return value


async def aside(work: Callable[[], T]) -> T:
    """Run `work` without holding up this event loop. Whatever it has to await runs on this loop."""
    context = contextvars.copy_context()
    context.run(_callers_loop.set, asyncio.get_running_loop())
    return await asyncio.wrap_future(context.run(in_background, work))


async def _caught(work: Awaitable[Any]) -> tuple[Any, BaseException | None]:
    """A `SystemExit` that escaped would stop the loop for everyone."""
    try:
        return await work, None
    except BaseException as error:
        return None, error


@functools.cache
def _background_loop() -> asyncio.AbstractEventLoop:
    """One loop for the whole program, since a handler's client or pool belongs to the first that uses it."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def slow(fn: Callable[P, T], seconds: float) -> Callable[P, T]:
    """`fn` on a bad day: it waits, and then does its work whether or not anyone is still listening."""

    @functools.wraps(fn)
    def delayed(*args: P.args, **kwargs: P.kwargs) -> T:
        time.sleep(seconds)
        return fn(*args, **kwargs)

    return delayed
