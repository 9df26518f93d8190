"""Large runs through the Message Batches API, at half price. Each result is saved like any other answer."""

import json
import sys
import time
from collections.abc import Iterator, Sequence
from typing import Any

import anthropic

from toolcourse.api.models import BATCH
from toolcourse.base import InputError
from toolcourse.client.backends import Live, explain_status
from toolcourse.client.budget import Budget
from toolcourse.client.cassettes import FORMAT, Answer, Question
from toolcourse.client.errors import BackendError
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
    client = anthropic.Anthropic(api_key=live.upstream.key, base_url=live.upstream.url)
    batches = _Batches(live, live.budget, client.messages.batches, {q.key: q for q in questions})
    try:
        return batches.run()
    except anthropic.APIStatusError as error:
        raise explain_status(error.status_code, live.upstream.redact(error.message), live.model) from None
    except anthropic.APIConnectionError:
        raise BackendError("The server cannot be reached. Run again with --resume to collect the batch.") from None


class _Batches:
    def __init__(self, live: Live, budget: Budget, api: Any, wanted: dict[str, Question]) -> None:
        self.live, self.budget, self.api, self.wanted = live, budget, api, wanted
        self.answers = {key: answer for key, q in wanted.items() if (answer := live.saved(q))}
        self.rate = BATCH if budget.price else 1

    def run(self) -> dict[str, Answer]:
        # A batch that an interrupted run left behind is paid for, so it is collected with or without resume.
        for note in sorted(self.live.cassettes.folder.glob("*.batch")):
            left = json.loads(note.read_bytes())
            if self.wanted.keys() >= set(left["keys"]):
                self._collect(left["id"])
                note.unlink()
        for wave, ceiling in self._waves([q for key, q in self.wanted.items() if key not in self.answers]):
            self.budget.reserve(ceiling)
            spent = ceiling
            try:
                batch = self.api.create(requests=[{"custom_id": q.key, "params": q.body} for q in wave])
                note = self.live.cassettes.path(wave[0]).with_suffix(".batch")
                write_atomically(note, json.dumps({"format": FORMAT, "id": batch.id, "keys": [q.key for q in wave]}))
                spent = self._collect(batch.id)
                note.unlink()
            finally:
                self.budget.settle(ceiling, spent)
        return self.answers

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
