"""Fewer requests at once while a server says that it is busy."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from toolcourse.client.fanout import wait_until


class Throttle:
    """Halves the number in flight when refused, and lets it creep back as answers come."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._limit = float(most)
        self._flying = self._cuts = 0
        self._changed = threading.Condition()

    @contextmanager
    def slot(self) -> Iterator[Callable[[bool], None]]:
        """Gives a function, to be told whether the server was busy."""
        with self._changed:
            wait_until(partial(self._changed.wait_for, lambda: self._flying < int(self._limit)))
            self._flying += 1
            cuts = self._cuts
        try:
            yield partial(self._report, cuts)
        finally:
            with self._changed:
                self._flying -= 1
                self._changed.notify(2)

    def _report(self, cuts: int, busy: bool) -> None:
        with self._changed:
            if not busy:
                self._limit = min(self._most, self._limit + max(0.1, 1 / self._limit))
            elif cuts == self._cuts:  # requests that set out together count as one refusal
                self._limit, self._cuts = max(1.0, self._limit / 2), cuts + 1
