"""Waits between tries, which a stop cuts short."""

import random
import time
from collections.abc import Callable

import httpx2

from toolcourse.client.fanout import wait_until
from toolcourse.client.live.refusals import asked_wait

RETRIES = 5
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 8  # seconds between tries, when the server names none


def pause(seconds: float, meanwhile: Callable[[], None] = lambda: None) -> None:
    end = time.monotonic() + seconds

    def is_over(most: float) -> bool:
        time.sleep(max(0, min(most, end - time.monotonic())))
        meanwhile()
        return time.monotonic() >= end

    wait_until(is_over)


def backoff(failures: float, refusal: httpx2.Response | None = None) -> float:
    """Seconds before the next try: what the server asked for, or else longer after each failure."""
    usual = min(FIRST_PAUSE * 2 ** (failures - 1), LONGEST_PAUSE) * random.uniform(0.75, 1)
    return float((refusal and asked_wait(refusal)) or usual)
