"""Answering a request: from a recording, or live while recording it."""

import sys
import threading
from collections.abc import Iterable
from contextlib import nullcontext

import httpx2

from toolcourse.client.branches import Branches
from toolcourse.client.budget import Budget, reported_usage
from toolcourse.client.cassettes import Answer, CassetteSet, Question, is_whole
from toolcourse.client.errors import CARRY_ON, GO_LIVE, BackendError, NotRecorded, RequestFailed
from toolcourse.client.fanout import raise_if_stopped
from toolcourse.client.nearest import explain_miss
from toolcourse.client.refusals import LONGEST_WAIT, asked_wait, explain, is_passing
from toolcourse.client.settings import Settings, own_cassettes
from toolcourse.client.throttle import Throttle
from toolcourse.client.upstream import Claude, Local

MESSAGES = "/v1/messages"
AT_ONCE = 20
RETRIES = 5  # the SDK does the waiting and resending; this module says when to give up
NETWORK_RETRIES = 2


class Replay:
    """Has no network beneath it."""

    def __init__(self, settings: Settings) -> None:
        self.cassettes = CassetteSet.find(settings.cassettes, settings.model)
        self.model = self.answered_by = self.cassettes.model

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
        self.model = self.answered_by = self.upstream.model
        self.budget = Budget(self.model, settings) if paid else None
        self.cassettes = CassetteSet.under(settings.cassettes or own_cassettes(), self.model)
        self.resume = settings.resume
        self.branches = Branches()
        self._throttle = Throttle(AT_ONCE)
        self._opening = threading.Lock()
        self._open = self._announced = False

    def open(self) -> None:
        """Fail now, before anything is paid for, if answers could not be had or saved."""
        with self._opening:
            if not self._open:
                self.upstream.check()
                self.cassettes.admit(self.upstream.about())
                self._open = True

    def saved(self, question: Question) -> Answer | None:
        """The recorded answer, if the model is not to be asked again."""
        return self.cassettes.load(question) if self._stands(question) else None

    def _stands(self, question: Question) -> bool:
        return self.resume or self.branches.is_built_on(question)

    def announce(self, questions: Iterable[Question], rate: float = 1) -> None:
        """Say what a paid run should cost."""
        unsaved = (q for q in questions if not (self._stands(q) and self.cassettes.path(q).exists()))
        if self.budget and (due := [self.budget.estimate([q]) for q in unsaved]):
            self.open()
            self._announced = True
            show, budget = self.budget.show, self.budget
            print(
                f"Paid run on {self.model}: an estimated {show(rate * sum(due))} "
                f"for {len(due):,} request{'s' * (len(due) > 1)}. "
                f"Spent so far: {show(budget.spent)}, of a cap of {show(budget.cap)}.",
                file=sys.stderr,
            )

    def respond(self, question: Question, request: httpx2.Request) -> Answer | httpx2.Response:
        """An answer, or a refusal that the SDK should retry."""
        if question.body.get("model") != self.model:
            raise BackendError(
                f"This client is set up for {self.model}. Pass model=model.name, or change it with --model."
            )
        self.open()
        with self.branches.turn(question) if self.resume or self.branches.side_by_side else nullcontext():
            outcome = self.saved(question) or self._ask(question, request)
            if isinstance(outcome, Answer):
                self.branches.note(question, outcome)
            return outcome

    def _ask(self, question: Question, request: httpx2.Request) -> Answer | httpx2.Response:
        if not self._announced and question.path == MESSAGES:
            self._announced = True
            self.announce([question])
        attempt = int(request.headers.get("x-stainless-retry-count", 0))
        try:
            outcome = self._send(question, request)
        except httpx2.RequestError as error:
            if attempt < NETWORK_RETRIES:
                raise
            raise RequestFailed(f"{self.upstream.unreachable} ({type(error).__name__})\n{CARRY_ON}") from None
        if isinstance(outcome, Answer):
            return outcome
        wait = asked_wait(outcome)
        if is_passing(outcome) and attempt < RETRIES and wait <= LONGEST_WAIT:
            return httpx2.Response(outcome.status_code, headers={"retry-after": str(wait)})
        raise explain(outcome, self.model, self.upstream.redact)

    def _send(self, question: Question, request: httpx2.Request) -> Answer | httpx2.Response:
        """Saves before it settles, so that every answer is on disk by the time that the cap stops a run."""
        budget = self.budget if question.path == MESSAGES else None
        with self._throttle.slot():
            reserved, spent = budget.ceiling(question) if budget else 0, 0.0
            if budget:
                budget.reserve(reserved)
            try:
                raise_if_stopped()
                spent = reserved  # until a reply says otherwise: a request that timed out may still be billed
                response = self.upstream.post(request.url.raw_path.decode(), request.content, request.headers)
                self._throttle.report(busy=response.status_code in (429, 529))
                if response.status_code != 200:
                    spent = 0
                    return response
                answer = Answer(response.content, response.headers.get("content-type", "application/json"))
                if not is_whole(answer):
                    remedy = "Try again, or check ANTHROPIC_BASE_URL."
                    raise RequestFailed(f"The reply is not a whole message. {remedy}\n{CARRY_ON}")
                if budget and (usage := reported_usage(answer)):
                    spent = budget.cost(usage)
                self.cassettes.save(question, answer)
                return answer
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                spent = 0
                raise
            finally:
                if budget:
                    budget.settle(reserved, spent)
