"""Writes that are safe to retry."""

import copy
import functools
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from toolcourse.base import InputError
from toolcourse.harness.approval import fingerprint
from toolcourse.harness.deadline import aside, awaited
from toolcourse.harness.tools import ToolError

Write = TypeVar("Write", bound=Callable[..., Any])


@dataclass(frozen=True)
class _Attempt:
    owner: object  # Held so that its id() is never given to another object.
    arguments: str
    result: Future[Any] = field(default_factory=Future)


def idempotent(write: Write, key: str = "idempotency_key") -> Write:
    """`write`, run once for each value of its `key` parameter. A retry gets the first attempt's result.

    It can be a function or a method, plain or async. A method's keys belong to its object.
    """
    signature = inspect.signature(write)
    if key not in signature.parameters:
        raise InputError(f"An idempotent handler needs a parameter called {key}. Add one, or pass key=.")
    attempts: dict[tuple[int, str], _Attempt] = {}
    lock = threading.Lock()

    def once(*args: Any, **kwargs: Any) -> Any:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        arguments = dict(bound.arguments)
        owner, value = arguments.pop("self", arguments.pop("cls", None)), arguments[key]
        if not isinstance(value, str) or not value.strip():
            raise ToolError(f"Nothing was done: {key} must be some text that is unique to this operation.")
        mine = _Attempt(owner, fingerprint(arguments))
        with lock:  # The key is claimed before the work starts, so a retry cannot slip in beside it.
            first = attempts.setdefault((id(owner), value), mine)
        if mine.arguments != first.arguments:
            raise ToolError(
                f"Nothing was done: {key} {value!r} was already used with other arguments. "
                "A retry needs the same arguments, and a different operation needs a new key."
            )
        if first is mine:
            try:
                mine.result.set_result(awaited(write(*args, **kwargs)))
            except BaseException as error:
                # A ToolError says that nothing was done, so the key is free again.
                # After any other failure the write may have happened, and the key stays taken.
                if isinstance(error, ToolError):
                    with lock:
                        del attempts[id(owner), value]
                mine.result.set_exception(error)
        return copy.deepcopy(first.result.result())

    async def once_async(*args: Any, **kwargs: Any) -> Any:
        return await aside(lambda: once(*args, **kwargs))

    return cast(Write, functools.wraps(write)(once_async if inspect.iscoroutinefunction(write) else once))
