"""Fewer requests at once while a server says that it is busy."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Throttle:
    """Halves the number in flight when refused, and lets it creep back as answers come."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._limit = float(most)
        self._flying = 0
        self._changed = threading.Condition()

    @contextmanager
    def slot(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: self._flying < int(self._limit))
            self._flying += 1
        try:
            yield
        finally:
            with self._changed:
                self._flying -= 1
                self._changed.notify_all()

    def report(self, busy: bool) -> None:
        with self._changed:
            self._limit = max(1.0, self._limit / 2) if busy else min(self._most, self._limit + 0.5)
