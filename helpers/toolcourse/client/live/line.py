"""Getting one answer from a server: retries, the cap, and never a wait that cannot be left."""

import atexit
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress

import httpx2

from toolcourse.base import in_background
from toolcourse.client.backends.servers import Server
from toolcourse.client.errors import Outage, RequestFailed, Stopped
from toolcourse.client.events import Audience, Heard, Silent
from toolcourse.client.fanout import raise_if_stopped, wait_until
from toolcourse.client.live.budget import NOTHING, Budget, Hold
from toolcourse.client.live.refusals import explain, is_worth_retrying
from toolcourse.client.live.throttle import Throttle
from toolcourse.client.live.waiting import RETRIES, backoff, pause
from toolcourse.client.recording.recorder import Recording
from toolcourse.client.recording.runs import Run
from toolcourse.client.wire import MESSAGES, Answer, Question

NETWORK_RETRIES = 2
SLOWEST = 25  # tokens a second: a reply that may be very long is given longer
GRACE = 5  # seconds for which a reply is still awaited, once its run has stopped

Flight = Future[Answer | httpx2.Response]
_paid_for: set[Flight] = set()


@atexit.register
def _await_what_is_paid_for() -> None:
    with suppress(KeyboardInterrupt):
        wait(_paid_for.copy(), GRACE)


class Line:
    def __init__(self, server: Server, budget: Budget | None, audience: Audience) -> None:
        self._server, self._budget, self._audience = server, budget, audience
        self._throttle = Throttle(server.at_once)
        self._heard = 0.0  # when an answer last came
        self._slowest = 0.0  # seconds, of the answers so far
        self._flights: dict[Flight, tuple[str, float]] = {}  # for which run each set out, and when
        self._waiting, self._silent, self._changing = 0, False, threading.Lock()
        self.patience: float | None = None  # in place of the server's own

    def await_late(self, runs: Sequence[Run]) -> None:
        """Lets the replies that these runs abandoned arrive, so that they are not paid for again.

        One that has been out for much longer than any answer took is taken for lost.
        """
        ids, longest = {run.id for run in runs}, min(max(GRACE, 2 * self._slowest), self._server.quiet)
        if late := {flight: sent for flight, (run, sent) in self._flights.copy().items() if run in ids}:
            end = max(late.values()) + longest
            wait_until(lambda seconds: time.monotonic() > end or not wait(late, seconds).not_done)

    def send(self, question: Question, request: httpx2.Request, recording: Recording) -> Answer:
        """The recording gets the answer even if it comes after the caller has stopped waiting."""
        with self._listening(question) as listen:
            refusals, dropped = 0.0, 0
            while True:
                heard = self._heard
                try:
                    outcome = self._try(question, request, recording, listen)
                except httpx2.RequestError as error:
                    if (dropped := dropped + 1) > NETWORK_RETRIES:
                        cause = f"The server cannot be reached ({type(error).__name__})."
                        raise RequestFailed(cause, self._server.unreachable) from None
                    pause(backoff(dropped), listen)
                    continue
                if isinstance(outcome, Answer):
                    return outcome
                # Being told to queue, while others are answered, is hardly a failure.
                refusals += 0.2 if outcome.status_code == 429 and self._heard > heard else 1
                if refusals > RETRIES or not is_worth_retrying(outcome):
                    raise explain(outcome, self._server)
                pause(backoff(refusals, outcome), listen)

    def _try(
        self, question: Question, request: httpx2.Request, recording: Recording, listen: Callable[[], None]
    ) -> Answer | httpx2.Response:
        budget = self._budget if question.path == MESSAGES else None
        with self._throttle.slot() as report:
            hold = budget.reserve_for(question) if budget else None
            # Listed before the last look for a stop, so that whoever stopped the run sees all that is sent.
            flight: Flight = Future()
            self._flights[flight] = recording.run.id, time.monotonic()
            flight.add_done_callback(self._flights.pop)
            if hold:
                _paid_for.add(flight)
                flight.add_done_callback(_paid_for.discard)

            def has_landed(seconds: float) -> bool:
                if not (landed := bool(wait([flight], seconds).done)):
                    listen()
                return landed

            try:
                in_background(lambda: self._exchange(question, request, recording, hold), flight)
                wait_until(has_landed)
            finally:
                if hold:
                    hold.close(sent=True)
            outcome = flight.result()
            report(not isinstance(outcome, Answer) and outcome.status_code in (429, 529))
            return outcome

    def _exchange(
        self, question: Question, request: httpx2.Request, recording: Recording, hold: Hold | None
    ) -> Answer | httpx2.Response:
        """Saves before it settles, so that every answer is on disk by the time that the cap stops a run."""
        spent = None  # unknown: a request whose reply was lost may still be billed
        sent = time.monotonic()
        try:
            raise_if_stopped()
            response = self._server.post(request.url.raw_path.decode(), request.content, request.headers)
            if response.status_code != 200:
                spent = NOTHING
                return response
            answer = Answer(response.content, response.headers.get("content-type", "application/json"))
            if self._budget and answer.usage:
                spent = self._budget.cost(answer.usage)
            if not answer.suits(question):
                remedy = f"If it happens again, check {self._server.address_setting}."
                raise RequestFailed("The reply is not a whole, well-formed message.", remedy)
            recording.save(question, answer)
            self._heard = time.monotonic()
            self._slowest = max(self._slowest, self._heard - sent)
            return answer
        except (Stopped, httpx2.ConnectError, httpx2.ConnectTimeout):
            spent = NOTHING
            raise
        finally:
            if hold and spent is not None:
                hold.settle(spent)

    @contextmanager
    def _listening(self, question: Question) -> Iterator[Callable[[], None]]:
        """Gives a function to call while waiting. A reply that drips counts as silence until it is whole."""
        began, usual = time.monotonic(), self._server.patience
        usual = usual and max(usual, question.body.get("max_tokens", 0) / SLOWEST)

        def listen() -> None:
            seconds = time.monotonic() - max(began, self._heard)
            if seconds > (self.patience or usual or seconds):
                cause = f"The server has answered nothing for {seconds:.0f} seconds."
                raise Outage(cause, self._server.unreachable)
            if seconds > self._server.quiet and self._set_silent(True):
                text = f"No answer from {self._server.model} for {seconds:.0f} seconds. Still waiting."
                self._audience.tell(Silent(text, seconds))

        with self._changing:
            self._waiting += 1
        try:
            yield listen
        finally:
            with self._changing:
                self._waiting -= 1
            answered = time.monotonic() - self._heard < self._server.quiet
            if (answered or not self._waiting) and self._set_silent(False):
                self._audience.tell(Heard())

    def _set_silent(self, silent: bool) -> bool:
        """Whether that is a change."""
        with self._changing:
            changed, self._silent = self._silent != silent, silent
            return changed
