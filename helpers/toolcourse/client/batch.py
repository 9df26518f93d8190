"""Large runs through the Message Batches API, at half price. Each result is saved like any other answer."""

import hashlib
import json
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import anthropic
import httpx2

from toolcourse.api.models import BATCH
from toolcourse.base import InputError
from toolcourse.client.backends import Live
from toolcourse.client.budget import Budget
from toolcourse.client.cassettes import FORMAT, Answer, Question
from toolcourse.client.errors import BackendError
from toolcourse.client.refusals import LONGEST_WAIT, asked_wait, explain
from toolcourse.client.upstream import Claude
from toolcourse.paths import write_atomically

MOST_REQUESTS, MOST_BYTES = 10_000, 100_000_000  # both well inside the API's limits
LONGEST_POLL = 30


def run_batches(live: Live, questions: Sequence[Question]) -> dict[str, Answer]:
    """Answers by key. A request that failed or expired has none."""
    if not isinstance(live.upstream, Claude) or not live.budget:
        raise InputError("--batch needs --backend claude.")
    live.open()
    live.announce(questions, BATCH)

    def refuse_long_waits(response: httpx2.Response) -> None:
        if response.is_error and asked_wait(response) > LONGEST_WAIT:
            response.read()
            raise explain(response, live.model, live.upstream.redact)

    http = anthropic.DefaultHttpxClient(event_hooks={"response": [refuse_long_waits]})
    try:
        with anthropic.Anthropic(
            api_key=live.upstream.key, base_url=live.upstream.url, http_client=http
        ) as client:
            return _Batches(live, live.budget, client.messages.batches, {q.key: q for q in questions}).run()
    except anthropic.NotFoundError:
        raise BackendError("The server has no Message Batches API. Run again without --batch.") from None
    except anthropic.APIStatusError as error:
        raise explain(error.response, live.model, live.upstream.redact) from None
    except anthropic.APIConnectionError:
        raise BackendError(
            "The server cannot be reached. Run again with --resume to collect the batch."
        ) from None


class _Batches:
    def __init__(self, live: Live, budget: Budget, api: Any, wanted: dict[str, Question]) -> None:
        self.live, self.budget, self.api, self.wanted = live, budget, api, wanted
        self.answers = {key: answer for key, q in wanted.items() if (answer := live.saved(q))}
        self.rate = BATCH if budget.price else 1

    def run(self) -> dict[str, Answer]:
        for note in sorted(self.live.cassettes.folder.glob("*.batch")):
            self._recover(note)
        for wave, ceiling in self._waves([q for key, q in self.wanted.items() if key not in self.answers]):
            self.budget.reserve(ceiling)
            spent, batch = ceiling, None
            try:
                batch = self.api.create(requests=[{"custom_id": q.key, "params": q.body} for q in wave])
                keys = [q.key for q in wave]
                name = hashlib.sha256("".join(keys).encode()).hexdigest()[:20]
                note = self.live.cassettes.folder / f"{name}.batch"
                write_atomically(note, json.dumps({"format": FORMAT, "id": batch.id, "keys": keys}))
                spent = self._collect(batch.id)
                note.unlink(missing_ok=True)
            except (anthropic.APIStatusError, BackendError):
                spent = ceiling if batch else 0
                raise
            finally:
                self.budget.settle(ceiling, spent)
        return self.answers

    def _recover(self, note: Path) -> None:
        """A batch left by an interrupted run is paid for, so the same run collects it even without resume."""
        try:
            left = json.loads(note.read_bytes())
            batch_id, keys = left["id"], set(left["keys"])
        except (ValueError, LookupError, TypeError):
            raise BackendError(f"The note of a batch, {note}, is damaged. Delete it and run again.") from None
        whole = keys <= self.wanted.keys()
        if whole or (self.live.resume and keys & (self.wanted.keys() - self.answers.keys())):
            try:
                self._collect(batch_id)
            except anthropic.NotFoundError:
                raise BackendError(
                    f"The server no longer has the batch {batch_id}, or it belongs to another key. "
                    f"To send its requests again, delete {note}."
                ) from None
            if whole:
                note.unlink(missing_ok=True)

    def _waves(self, due: list[Question]) -> Iterator[tuple[list[Question], float]]:
        """As many at a time as the cap could bear if every reply ran to max_tokens."""
        wave: list[Question] = []
        ceiling, size = 0.0, 0
        for question in due:
            most = self.rate * self.budget.ceiling(question)
            full = len(wave) >= MOST_REQUESTS or size >= MOST_BYTES
            if wave and (full or self.budget.spent + ceiling + most > self.budget.cap):
                yield wave, ceiling
                wave, ceiling, size = [], 0.0, 0
            wave.append(question)
            ceiling, size = ceiling + most, size + len(question.text)
        if wave:
            yield wave, ceiling

    def _collect(self, batch_id: str) -> float:
        print("Waiting for a batch. You can stop now, and collect it later with --resume.", file=sys.stderr)
        pause, spent = 0.25, 0.0
        while self.api.retrieve(batch_id).processing_status != "ended":
            time.sleep(pause := min(2 * pause, LONGEST_POLL))
        for entry in self.api.results(batch_id):
            if entry.result.type == "succeeded" and entry.custom_id in self.wanted:
                message = entry.result.message
                self.answers[entry.custom_id] = answer = Answer(message.to_json(indent=None).encode())
                self.live.cassettes.save(self.wanted[entry.custom_id], answer)
                spent += self.rate * self.budget.cost(message.usage.to_dict())
        return spent
