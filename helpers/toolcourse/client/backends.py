"""Answering a request: from a recording, or live while recording it."""

import json
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress

import httpx2

from toolcourse.base import Json
from toolcourse.client.budget import Budget
from toolcourse.client.cassettes import Answer, CassetteSet, Question, is_whole
from toolcourse.client.errors import CARRY_ON, GO_LIVE, BackendError, NotRecorded, RequestFailed
from toolcourse.client.nearest import explain_miss
from toolcourse.client.settings import Settings, own_cassettes
from toolcourse.client.throttle import Throttle
from toolcourse.client.upstream import Claude, Local

MESSAGES = "/v1/messages"
AT_ONCE = 20
RETRIES = 5  # the SDK does the waiting and resending; this module says when to give up
NETWORK_RETRIES = 2
LONGEST_WAIT = 60  # seconds; the SDK would obey any retry-after


class Replay:
    """Has no network beneath it."""

    def __init__(self, settings: Settings) -> None:
        self.cassettes = CassetteSet.find(settings.cassettes, settings.model)
        self.model = self.cassettes.model

    def respond(self, question: Question, request: httpx2.Request) -> Answer:
        if answer := self.cassettes.load(question):
            return answer
        difference = explain_miss(self.cassettes, question)
        raise NotRecorded(f"This request is not recorded for {self.model}. {difference}\n{GO_LIVE}")


class Live:
    """Saves each answer before returning it."""

    def __init__(self, settings: Settings) -> None:
        paid = settings.backend == "claude"
        self.upstream = Claude(settings.model) if paid else Local(settings.model)
        self.model = self.upstream.model
        self.budget = Budget(self.model, settings) if paid else None
        self.cassettes = CassetteSet.under(settings.cassettes or own_cassettes(), self.model)
        self.resume = settings.resume
        self._throttle = Throttle(AT_ONCE)
        self._opening = threading.Lock()
        self._open = self._announced = False
        # With resume, twin requests in flight must share one answer, or a recorded follow-up could be orphaned.
        self._twins: dict[str, threading.Lock] = {}

    def open(self) -> None:
        """Fail now, before anything is paid for, if answers could not be had or saved."""
        with self._opening:
            if not self._open:
                if isinstance(self.upstream, Claude):
                    _ = self.upstream.key
                try:
                    self.cassettes.admit(self.upstream.about())
                except OSError as error:
                    raise BackendError(f"Answers cannot be saved: {error}. Choose --cassettes DIR.") from None
                self._open = True

    def saved(self, question: Question) -> Answer | None:
        return self.cassettes.load(question) if self.resume else None

    def announce(self, questions: Sequence[Question], rate: float = 1) -> None:
        """Say what a paid run should cost."""
        self._announced = True
        due = [q for q in questions if not (self.resume and self.cassettes.path(q).exists())]
        if self.budget and due:
            self.open()
            show, budget = self.budget.show, self.budget
            print(
                f"Paid run on {self.model}: an estimated {show(rate * budget.estimate(due))} for {len(due):,} "
                f"request{'s' * (len(due) > 1)}. Spent so far: {show(budget.spent)}, of a cap of {show(budget.cap)}.",
                file=sys.stderr,
            )

    def respond(self, question: Question, request: httpx2.Request) -> Answer | httpx2.Response:
        """An answer, or a refusal that the SDK should retry."""
        self.open()
        if self.budget and question.body.get("model") != self.model:
            raise BackendError(f"The cap and the recordings are set up for {self.model}. Change it with --model.")
        with self._twins.setdefault(question.key, threading.Lock()) if self.resume else suppress():
            if answer := self.saved(question):
                return answer
            if not self._announced:
                self.announce([question])
            attempt = int(request.headers.get("x-stainless-retry-count", 0))
            try:
                response = self._send(question, request)
            except httpx2.TransportError as error:
                if attempt < NETWORK_RETRIES:
                    raise
                reason = f"The server cannot be reached ({type(error).__name__}). Check the network."
                raise RequestFailed(f"{reason}\n{CARRY_ON}") from None
            if response.status_code != 200:
                return self._refused(response, attempt)
            answer = Answer(response.content, response.headers.get("content-type", "application/json"))
            if not is_whole(answer):
                raise RequestFailed(f"The reply is not a message. Check ANTHROPIC_BASE_URL.\n{CARRY_ON}")
            self.cassettes.save(question, answer)
            return answer

    def _send(self, question: Question, request: httpx2.Request) -> httpx2.Response:
        budget = self.budget if question.path == MESSAGES else None
        with self._throttle.slot():
            # Until the reply says otherwise, assume the worst: a request that timed out may still be billed.
            spent = reserved = budget.ceiling(question) if budget else 0
            if budget:
                budget.reserve(reserved)
            try:
                response = self.upstream.post(request.url.raw_path.decode(), request.content, request.headers)
                self._throttle.report(busy=response.status_code in (429, 529))
                if response.status_code != 200:
                    spent = 0
                elif budget and (usage := _field(response, "usage")):
                    spent = budget.cost(usage)
                return response
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                spent = 0
                raise
            finally:
                if budget:
                    budget.settle(reserved, spent)

    def _refused(self, response: httpx2.Response, attempt: int) -> httpx2.Response:
        status, wait = response.status_code, _wait(response.headers)
        if (status in (408, 409, 429) or status >= 500) and attempt < RETRIES and wait <= LONGEST_WAIT:
            return httpx2.Response(status, headers={"retry-after": str(wait)} if wait else {})
        detail = self.upstream.redact(str(_field(response, "error").get("message", response.reason_phrase)))
        raise explain_status(status, detail[:600], self.model)


def explain_status(status: int, detail: str, model: str) -> BackendError:
    if status in (401, 403):
        return BackendError(f"The server refused the key ({status}: {detail}). Check ANTHROPIC_API_KEY.\n{CARRY_ON}")
    if status == 404:
        return BackendError(
            f"The server does not know the model {model}; it may have been retired. "
            f"Set TOOLCOURSE_MODEL (or --model) to a current one.\n{CARRY_ON}"
        )
    if status == 429:
        return RequestFailed(f"The rate limit was reached (429). Wait, then run again with --resume.\n{CARRY_ON}")
    if status >= 500:
        return RequestFailed(f"The server failed ({status}: {detail}). Try again with --resume.\n{CARRY_ON}")
    return RequestFailed(f"The request was rejected ({status}): {detail}")


def _wait(headers: Mapping[str, str]) -> float:
    with suppress(ValueError):
        return float(headers.get("retry-after-ms", 0)) / 1000 or float(headers.get("retry-after", 0))
    return 0


def _field(response: httpx2.Response, name: str) -> Json:
    with suppress(ValueError, AttributeError):
        if isinstance(value := json.loads(response.content).get(name), dict):
            return value
    return {}
