"""The Message Batches API, as it is on the wire."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import chain
from typing import TypeVar

import httpx2

from toolcourse.base import Json
from toolcourse.client.backends.servers import Server
from toolcourse.client.errors import BackendError, Outage
from toolcourse.client.events import Audience, Notice
from toolcourse.client.live.refusals import explain, is_worth_retrying
from toolcourse.client.live.waiting import RETRIES, backoff, pause
from toolcourse.client.wire import MESSAGES

T = TypeVar("T")
FIRST_POLL, LONGEST_POLL = 0.25, 30
_GARBLED = (httpx2.RequestError, ValueError, LookupError, TypeError)


class Unknown(BackendError):
    """A 404."""


class BatchApi:
    def __init__(self, server: Server, audience: Audience) -> None:
        self._server, self._audience = server, audience
        self._url = f"{server.url}{MESSAGES}/batches"

    def create(self, entries: Callable[[], Iterable[Json]]) -> str | httpx2.Response:
        """The batch's id, or the refusal. A lost receipt is given as a 502: the batch may have been taken.

        The entries are made once to be measured and once to be sent, and are never all in memory.
        """

        def body() -> Iterator[bytes]:
            for n, entry in enumerate(entries()):
                yield (b"," if n else b'{"requests":[') + json.dumps(entry).encode()
            yield b"]}"

        headers = self._server.headers() | {"content-length": str(sum(map(len, body())))}
        try:
            response = self._server.http.post(self._url, content=body(), headers=headers, timeout=180)
            return str(response.json()["id"]) if response.is_success else response
        except (httpx2.ConnectError, httpx2.ConnectTimeout):
            raise Outage("The server cannot be reached.", self._server.unreachable) from None
        except _GARBLED:
            return httpx2.Response(502)

    def listed(self, since: float) -> Iterator[tuple[str, int]]:
        """The id and size of each batch made since then, newest first."""

        def page(response: httpx2.Response) -> tuple[list[tuple[str, int]], str]:
            found = json.loads(response.read())
            recent = [
                (batch["id"], sum(batch["request_counts"].values()))
                for batch in found["data"]
                if datetime.fromisoformat(batch["created_at"]).timestamp() >= since
            ]
            more = found.get("has_more") and recent and len(recent) == len(found["data"])
            return recent, f"?limit=100&after_id={recent[-1][0]}" if more else ""

        query = "?limit=100"
        while query:
            recent, query = self._get(query, page)
            yield from recent

    def results(self, batch_id: str) -> dict[str, Json]:
        """By `custom_id`. It waits for the batch to end."""

        def by_id(response: httpx2.Response) -> dict[str, Json]:
            entries = (json.loads(line) for line in _lines(response.iter_bytes()) if line.strip())
            return {entry["custom_id"]: dict(entry["result"]) for entry in entries}

        wait = FIRST_POLL
        while self._get(f"/{batch_id}", lambda got: json.loads(got.read())["processing_status"]) != "ended":
            if wait == FIRST_POLL:
                words = f"Waiting for the batch {batch_id}. You can stop, and collect it later."
                self._audience.tell(Notice(words))
            pause(wait := min(2 * wait, LONGEST_POLL))
        return self._get(f"/{batch_id}/results", by_id)

    def _get(self, path: str, read: Callable[[httpx2.Response], T]) -> T:
        """A wait of hours must outlast a dropped connection, so whatever goes wrong is tried again."""
        server = self._server
        for attempt in range(RETRIES + 1):
            refusal = None
            with (
                suppress(*_GARBLED),
                server.http.stream("GET", self._url + path, headers=server.headers(), timeout=60) as response,
            ):
                if response.is_success:
                    return read(response)
                response.read()
                refusal = response
            if refusal and refusal.status_code == 404:
                raise Unknown("The server has no such batch.")
            if refusal and (attempt == RETRIES or not is_worth_retrying(refusal)):
                raise explain(refusal, server)
            if attempt < RETRIES:
                pause(backoff(attempt + 1, refusal))
        raise Outage("The server gives no readable answer. The batch is kept.", server.unreachable)


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Split at newlines alone: a reply's text may hold other characters that end a line."""
    rest = b""
    for chunk in chain(chunks, [b"\n"]):
        *lines, rest = (rest + chunk).split(b"\n")
        yield from lines
