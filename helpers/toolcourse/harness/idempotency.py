"""Writes that are safe to retry."""

import copy
import functools
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import ParamSpec, TypeVar

from toolcourse.base import InputError
from toolcourse.harness.approval import fingerprint
from toolcourse.harness.tools import ToolError

P = ParamSpec("P")
T = TypeVar("T")


def idempotent(write: Callable[P, T], key: str = "idempotency_key") -> Callable[P, T]:
    """`write`, run once for each value of its `key` parameter. A retry gets the first attempt's result."""
    signature = inspect.signature(write)
    if key not in signature.parameters:
        raise InputError(f"An idempotent handler needs a parameter called {key}. Add one, or pass key=.")
    attempts: dict[str, tuple[str, Future[T]]] = {}
    lock = threading.Lock()

    @functools.wraps(write)
    def once(*args: P.args, **kwargs: P.kwargs) -> T:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        value, arguments = bound.arguments[key], fingerprint(bound.arguments)
        if not isinstance(value, str) or not value.strip():
            raise ToolError(f"Nothing was done: {key} must be some text that is unique to this operation.")
        mine: Future[T] = Future()
        with lock:  # The key is claimed before the work starts, so a retry cannot slip in beside it.
            first_arguments, first = attempts.setdefault(value, (arguments, mine))
        if arguments != first_arguments:
            raise ToolError(
                f"Nothing was done: {key} {value!r} was already used with other arguments. "
                "A retry needs the same arguments, and a different operation needs a new key."
            )
        if first is mine:
            try:
                mine.set_result(write(*args, **kwargs))
            except BaseException as error:
                # A ToolError says that nothing was done, so the key is free again.
                # After any other failure the write may have happened, and the key stays taken.
                if isinstance(error, ToolError):
                    with lock:
                        del attempts[value]
                mine.set_exception(error)
        return copy.deepcopy(first.result())

    return once
