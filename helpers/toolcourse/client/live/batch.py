"""Large runs through the Message Batches API, at half price. Each result is saved like any other answer.

A batch is paid for once it is sent, so a note of it is saved first. Each entry's id starts with the note's
tag, by which the batch can be recognised even if the server's word of it never arrived.
"""

import json
import time
import uuid
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import httpx2

from toolcourse.base import InputError, Json
from toolcourse.client.backends.protocol import Plan
from toolcourse.client.backends.servers import Server
from toolcourse.client.errors import BackendError, Outage, RequestFailed, RequestRejected
from toolcourse.client.events import Audience
from toolcourse.client.live.batch_api import BatchApi, Unknown
from toolcourse.client.live.budget import NOTHING, Amount, Budget, fetches
from toolcourse.client.live.refusals import explain, is_worth_retrying
from toolcourse.client.live.waiting import RETRIES, backoff, pause
from toolcourse.client.recording import cassettes
from toolcourse.client.recording.recorder import Recording
from toolcourse.client.wire import Answer, Question

MOST_REQUESTS, MOST_BYTES = 10_000, 100_000_000  # both well inside the API's limits
MOST_ROUNDS = 4  # that the cap may split a run into: each can take hours
CLOCK_SLACK = 3600  # seconds by which this computer's clock may differ from the server's


@dataclass
class _Note:
    path: Path
    facts: Json  # keys; id, once it is known; tag and sent, except in format 1

    def store(self) -> None:
        cassettes.store(self.path, self.facts)


class Batches:
    def __init__(self, server: Server, budget: Budget, recording: Recording, audience: Audience) -> None:
        self._server, self._budget, self._recording = server, budget, recording
        self._api = BatchApi(server, audience)

    def recover(self, plan: Plan) -> None:
        """Collect the batches that the runs being continued left waiting. What failed there is due again."""
        runs = [*self._recording.sources, *[self._recording.cassettes.flat()] * plan.batch]
        for path, facts in {path: facts for run in runs for path, facts in run.batches().items()}.items():
            note = _Note(path, facts)
            if not plan.keys.isdisjoint(note.facts["keys"]):
                if note.facts.get("id") or self._recognise(note):
                    self._collect(note, plan)
                else:
                    path.unlink()

    def send(self, plan: Plan, tried: Container[str]) -> dict[str, RequestFailed]:
        """Ask for whatever is neither saved nor tried. Returns the requests that failed, by key."""
        due, typical = self._due(plan, tried)
        worst, left = sum((most for most, _ in due.values()), NOTHING), self._budget.left
        if worst.exceeds(left) and (worst * (1 / MOST_ROUNDS) + typical).exceeds(left):
            cause = (
                "A batch cannot be stopped part-way, so the cap must cover every reply running to its full "
                f"length: {self._budget.show(worst)}. Nothing was sent. This applies only to --batch."
            )
            raise self._budget.refusal(cause, worst)
        failures: dict[str, RequestFailed] = {}
        for keys, ceiling in self._waves(due):
            hold = self._budget.reserve(ceiling)
            tag = uuid.uuid4().hex[:12]
            facts = {"format": cassettes.FORMAT, "tag": tag, "sent": time.time(), "keys": keys}
            note = _Note(self._recording.run.folder / f"{tag}.batch", facts)
            try:
                self._create(note, plan)
                spent, failed = self._collect(note, plan)
                hold.settle(spent)
                failures |= failed
            finally:
                hold.close(sent=note.path.exists())
        return failures

    def _due(self, plan: Plan, tried: Container[str]) -> tuple[dict[str, tuple[Amount, int]], Amount]:
        """By key, each request's ceiling and size; and what they should all cost."""
        due, typical = {}, NOTHING
        for question in plan.firsts():
            if question.key not in due and question.key not in tried and not self._recording.has(question):
                if fetches(question):
                    raise InputError(
                        "No cap can bound what server tools fetch in a batch. Run this without --batch."
                    )
                due[question.key] = self._budget.ceiling(question, batch=True), len(question.text)
                typical += self._budget.estimate(question, batch=True)
        return due, typical

    def _waves(self, due: dict[str, tuple[Amount, int]]) -> Iterator[tuple[list[str], Amount]]:
        """As many at a time as the cap could bear if every reply ran to max_tokens."""
        wave: list[str] = []
        ceiling, size = NOTHING, 0
        for key, (most, length) in due.items():
            full = len(wave) >= MOST_REQUESTS or size >= MOST_BYTES
            if wave and (full or (ceiling + most).exceeds(self._budget.left)):
                yield wave, ceiling
                wave, ceiling, size = [], NOTHING, 0
            wave.append(key)
            ceiling, size = ceiling + most, size + length
        if wave:
            yield wave, ceiling

    def _create(self, note: _Note, plan: Plan) -> None:
        """Never sent a second time, unless the server has said that it did not take the first."""

        def entries() -> Iterator[Json]:
            for question in _among(plan, note.facts["keys"]):
                yield {"custom_id": f"{note.facts['tag']}-{question.key}", "params": question.body}

        for attempt in range(RETRIES + 1):
            note.store()
            try:
                receipt = self._api.create(entries)
            except Outage:
                note.path.unlink()
                raise
            if isinstance(receipt, str):
                self._name(note, receipt)
                return
            if receipt.is_server_error and receipt.status_code != 529 and self._recognise(note):
                return
            note.path.unlink()
            if receipt.status_code == 404:
                raise BackendError("The server has no Message Batches API.", "Run again without --batch.")
            if attempt == RETRIES or not is_worth_retrying(receipt):
                raise explain(receipt, self._server)
            pause(backoff(attempt + 1, receipt))

    def _name(self, note: _Note, batch_id: str) -> None:
        note.facts["id"] = batch_id
        try:
            note.store()
        except BackendError as error:
            cause = f"{error.cause} The batch {batch_id} was sent, and the same run will find it."
            raise BackendError(cause, error.remedy) from None

    def _recognise(self, note: _Note) -> bool:
        """Look among the account's batches for one whose id was lost. Only its results can prove it."""
        try:
            for batch_id, size in self._api.listed(since=note.facts["sent"] - CLOCK_SLACK):
                entries = self._api.results(batch_id) if size == len(note.facts["keys"]) else {}
                if any(custom_id.startswith(note.facts["tag"]) for custom_id in entries):
                    self._name(note, batch_id)
                    return True
        except (Unknown, Outage):
            raise BackendError(
                "A batch may have been sent, and the server does not say. It has not been sent again.",
                f"Try again, or look in the Claude Console. To send it again, delete {note.path}.",
            ) from None
        return False

    def _collect(self, note: _Note, plan: Plan) -> tuple[Amount, dict[str, RequestFailed]]:
        try:
            tagged = self._api.results(note.facts["id"])
        except Unknown:
            raise BackendError(
                f"The server no longer has the batch {note.facts['id']}, or it belongs to another key.",
                f"To send its requests again, delete {note.path}.",
            ) from None
        results = {custom_id.rpartition("-")[2]: result for custom_id, result in tagged.items()}
        spent, failures = NOTHING, {}
        for question in _among(plan, note.facts["keys"]):
            result = results.get(question.key, {"type": "missing"})
            answer = Answer(json.dumps(result.get("message")).encode())
            if answer.usage:
                spent += self._budget.cost(answer.usage, batch=True)
            elif answer.message:
                spent += self._budget.ceiling(question, batch=True)
            if answer.suits(question):
                self._recording.save(question, answer)
            else:
                failures[question.key] = self._failure(result)
        if plan.keys.issuperset(note.facts["keys"]):
            note.path.unlink(missing_ok=True)
        return spent, failures

    def _failure(self, result: Json) -> RequestFailed:
        outer = result.get("error") or {}
        error = outer.get("error") or outer
        if error.get("type") == "invalid_request_error":
            reason = explain(httpx2.Response(400, json={"error": error}), self._server)
            return RequestRejected(reason.cause, reason.remedy)
        said = self._server.redact(str(error.get("message") or result.get("type")))
        return RequestFailed(f"The batch gave no answer to this request ({said[:600]!r}).")


def _among(plan: Plan, keys: Iterable[str]) -> Iterator[Question]:
    """The plan's requests that have these keys, each once."""
    wanted = set(keys)
    for question in plan.firsts():
        if question.key in wanted:
            wanted.remove(question.key)
            yield question
