"""Answers from a server. Each is saved before it is returned, and each paid one is counted."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import httpx2

from toolcourse.base import InputError
from toolcourse.client.backends.protocol import TRAITS, Plan
from toolcourse.client.backends.servers import SERVERS
from toolcourse.client.errors import BackendError, Outage, RequestFailed, RequestRejected
from toolcourse.client.events import Audience, Failed, Spending
from toolcourse.client.live.batch import Batches
from toolcourse.client.live.budget import Budget, Purse
from toolcourse.client.live.forecast import Forecast
from toolcourse.client.live.line import Line
from toolcourse.client.recording.recorder import Recorder, Recording
from toolcourse.client.settings import Settings
from toolcourse.client.wire import Answer, Question

MOST_FAILURES = 20  # in a row


class Live:
    def __init__(self, settings: Settings, purse: Purse, audience: Audience) -> None:
        self.settings, self.audience = settings, audience
        self.server, self.traits = SERVERS[settings.backend](settings), TRAITS[settings.backend]
        self.model, self.at_once = self.server.model, self.server.at_once
        self.budget = Budget(self.model, settings, purse, audience) if self.server.paid else None
        self.line = Line(self.server, self.budget, audience)
        self._recorder: Recorder | None = None
        self._opening = threading.Lock()

    @property
    def spending(self) -> Spending | None:
        return self.budget.spending if self.budget else None

    def check(self) -> None:
        self.server.check()

    def start_afresh(self) -> None:
        if self._recorder:
            self._recorder.start_afresh()

    def open(self) -> Recorder:
        """Fails before anything is paid for, if answers could not be had or saved."""
        with self._opening:
            if not self._recorder:
                self.check()
                self._recorder = Recorder(self.settings, self.server.about(), self.traits.sampled)
            return self._recorder

    @contextmanager
    def begin(self, plan: Plan) -> Iterator["_Asking"]:
        self.require_batches(plan)
        with self.open().record(plan) as recording:
            self.line.await_late(recording.sources)
            yield _Asking(self, recording)

    def require_batches(self, plan: Plan) -> None:
        if plan.batch and "batches" not in self.traits.features:
            raise InputError("--batch needs --backend claude.")


class _Asking:
    def __init__(self, live: Live, recording: Recording) -> None:
        self._live, self._recording = live, recording
        self._batches = live.budget and Batches(live.server, live.budget, recording, live.audience)
        self._failed: dict[str, RequestFailed] = {}  # in a batch, and so not to be sent again one by one
        self._forecast = Forecast(live.budget, recording, live.audience)
        self._answered, self._failures = False, 0

    def expect(self, plan: Plan) -> None:
        self._live.require_batches(plan)
        if self._batches and plan.keys:
            self._batches.recover(plan)
        self._forecast.expect(plan)
        if self._batches and plan.batch:
            self._failed |= self._batches.send(plan, tried=self._failed)

    def answer(self, question: Question, request: httpx2.Request) -> Answer:
        if question.body.get("model") != self._live.model:
            raise BackendError(f"This client is set up for {self._live.model}.", "Pass model=model.name.")
        with self._recording.turn(question):
            try:
                return self._recording.reuse(question) or self._ask(question, request)
            except RequestFailed as failure:
                failure.resumable = True
                self._recording.run.fail(question.key, failure.cause)
                self._live.audience.tell(Failed(failure))
                raise

    def _ask(self, question: Question, request: httpx2.Request) -> Answer:
        if failure := self._failed.get(question.key):
            raise failure
        self._forecast.before(question)
        try:
            answer = self._live.line.send(question, request, self._recording)
        except RequestFailed as failure:
            self._failures += not (self._answered and isinstance(failure, RequestRejected))
            if self._failures < MOST_FAILURES:
                raise
            raise Outage(
                f"{MOST_FAILURES} requests in a row failed. {failure.cause}", failure.remedy
            ) from None
        self._answered, self._failures = True, 0
        return answer
