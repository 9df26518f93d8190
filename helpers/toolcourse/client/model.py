"""The handle on a model: the real SDK, over whichever back end was chosen."""

import json
import os
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast
from urllib.parse import quote

import httpx2
from anthropic.types import Message

from toolcourse.api.models import token_counts
from toolcourse.base import CourseError, InputError, Json, Source
from toolcourse.client.backends.protocol import FEATURES, LONE, Answering, Backend, Feature, Plan
from toolcourse.client.errors import BackendError, NotRecorded, RequestFailed
from toolcourse.client.events import Audience, Listener, Spending, Switched
from toolcourse.client.fanout import R, T, fan_out, holding, raise_if_stopped, stoppable
from toolcourse.client.live.budget import Purse
from toolcourse.client.sdk import client_over
from toolcourse.client.settings import RECORDING, Settings, own_cassettes
from toolcourse.client.switchboard import Switchboard
from toolcourse.client.wire import COUNT, MESSAGES, TAKE, Question, with_defaults
from toolcourse.paths import state_dir

USUAL_TURNS = 2  # of work whose size nobody has declared


class Reply(Message):
    """A message that knows who gave it."""

    __slots__ = ("_source",)  # not a field, so that it is neither sent back nor compared

    @property
    def source(self) -> Source:
        return cast(Source, object.__getattribute__(self, "_source"))


@dataclass(frozen=True)
class _Experiment:
    backend: Backend
    answering: Answering


class Model:
    """`client` is an ordinary `anthropic.Anthropic`. The methods are short cuts over it."""

    def __init__(self, settings: Settings, purse: Purse | None = None) -> None:
        self._audience = Audience()
        self._switchboard = Switchboard(settings, purse or Purse(), self._audience)
        self._experiment: ContextVar[_Experiment | None] = ContextVar("experiment", default=None)
        self._stops: set[threading.Event] = set()
        self.client = client_over(self._handle)

    @property
    def backend(self) -> Backend:
        """An experiment keeps the one that it began on."""
        experiment = self._experiment.get()
        return experiment.backend if experiment else self._switchboard.current

    @property
    def settings(self) -> Settings:
        return self.backend.settings

    @property
    def name(self) -> str:
        """The value for the SDK's `model` argument."""
        return self.backend.model

    @property
    def source(self) -> Source:
        """Who would be asked now. Each reply has its own `source`."""
        return Source(self.name, self.settings.backend)

    @property
    def live(self) -> bool:
        return self.settings.backend != "replay"

    @property
    def spending(self) -> Spending | None:
        return self.backend.spending

    @property
    def paid(self) -> bool:
        return self.spending is not None

    @property
    def sampled(self) -> bool:
        """Whether asking again is meant to give another answer."""
        return self.backend.traits.sampled

    def can(self, feature: Feature) -> bool:
        """Whether this feature can be asked for, live or from the recordings."""
        if feature not in FEATURES:
            raise InputError(
                f"There is no feature called {feature!r}. Choose from {', '.join(sorted(FEATURES))}."
            )
        return feature in self.backend.traits.features

    @property
    def patience(self) -> float | None:
        """Seconds with no answer after which a run gives up. None leaves it to the back end."""
        return self._switchboard.patience

    @patience.setter
    def patience(self, seconds: float | None) -> None:
        self._switchboard.set_patience(seconds)

    def __repr__(self) -> str:
        return f"Model({self.source})"

    def listen(self, listener: Listener) -> Callable[[], object]:
        """Send it each of `client.events`, from any thread, until the returned function is called."""
        return self._audience.add(listener)

    def check(self) -> None:
        """Raise if a request could not even be sent. It asks nothing, and loads no model."""
        self.backend.check()

    def stop(self) -> None:
        """From any thread: every run in flight raises `Stopped`. Replies that come later are still saved."""
        for stop in self._stops.copy():
            stop.set()

    def switch(self, backend: str, model: str | None = None, cassettes: str | Path | None = None) -> None:
        """Change back end in place. "replay" is the shipped set; "rehearsal" is your own live answers.

        It stops what is in flight. A switch that cannot work raises at once, and changes nothing.
        """
        chosen = self._switchboard.find(backend, model, cassettes)
        chosen.check()
        self.stop()
        self._switchboard.use(chosen)
        self._audience.tell(Switched(Source(chosen.model, chosen.settings.backend)))

    def experiment(
        self,
        label: str,
        requests: Sequence[Json] = (),
        turns: float = 1,
        batch: bool = False,
        subject: str = "",
    ) -> AbstractContextManager[None]:
        """Makes all that is asked in the block one run: one estimate, one back end, one folder of answers.

        `label` is the kind of work. `requests` are its first requests, and `turns` is how many it should
        make in all for each. `subject` is whatever else decides the later turns, such as canned results.
        Inside another such block, it is a part of that one.
        """
        name = self.name
        return self._within(
            Plan(label, lambda: (Question.of(name, **each) for each in requests), turns, batch, subject)
        )

    @contextmanager
    def _within(self, plan: Plan) -> Iterator[None]:
        if experiment := self._experiment.get():
            experiment.answering.expect(plan)
            yield
            return
        with stoppable() as stop:
            self._stops.add(stop)
            backend = self._switchboard.current
            try:
                with (
                    backend.begin(plan) as answering,
                    holding(self._experiment, _Experiment(backend, answering)),
                ):
                    answering.expect(plan)
                    yield
            finally:
                self._stops.discard(stop)

    def ask(self, *, take: str = "", **request: Any) -> Reply:
        """`messages.create`. Give repeats of one request different `take` labels, to record each apart."""
        headers = {**(request.pop("extra_headers", None) or {}), TAKE: quote(take)}
        raw = self.client.messages.with_raw_response.create(
            **with_defaults(self.name, request), extra_headers=headers
        )
        reply: Reply = raw.parse(to=Reply)
        object.__setattr__(reply, "_source", raw.http_response.extensions["source"])
        return reply

    def count_tokens(self, **request: Any) -> int:
        """Input tokens as this model counts them. A server that may not count is asked for one token."""
        if self.can("counting"):
            return self.client.messages.count_tokens(model=self.name, **request).input_tokens
        usage: Any = self.ask(**request, max_tokens=1).to_dict().get("usage")
        return sum(token_counts(usage or {})[:3])

    def map(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """`work` on each item, many at once when live."""
        listed = list(items)
        subject = json.dumps(listed, default=lambda item: type(item).__name__, skipkeys=True)
        with self._within(Plan("map", turns=USUAL_TURNS * len(listed), subject=subject)):
            return self._each(work, listed)

    def ask_all(self, requests: Sequence[Json], batch: bool = False) -> list[Reply | RequestFailed]:
        """One reply or failure for each request. Raises `Outage` if nothing is getting through."""

        def attempt(request: Json) -> Reply | RequestFailed:
            try:
                return self.ask(**request)
            except RequestFailed as failure:
                return failure

        with self.experiment("ask_all", requests, batch=batch):
            return self._each(attempt, requests)

    def _each(self, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
        at_once = self.backend.at_once
        return fan_out(work, items, at_once) if at_once > 1 else [work(item) for item in items]

    def from_recordings(self, work: "Callable[[Model], R]") -> R:
        """Run `work` on this model's recordings if they cover it, and otherwise on the shipped set.

        It costs nothing, except under `toolcourse record`: there it runs live, and so gets recorded.
        """
        if os.environ.get(RECORDING):
            return work(self)
        scope, folder = self.settings.scope, self.settings.cassettes or own_cassettes()
        with suppress(NotRecorded):
            return work(
                Model(Settings(model=self.name, cassettes=folder, scope=scope)) if self.live else self
            )
        return work(Model(Settings(scope=scope)))

    def _handle(self, request: httpx2.Request) -> httpx2.Response:
        if request.url.path not in (MESSAGES, COUNT):
            raise BackendError(f"This client sends messages and counts tokens, and not {request.url.path}.")
        question = Question(request.url.path, json.loads(request.content), request.headers.get(TAKE, ""))
        try:
            if self._experiment.get():
                return self._respond(question, request)
            with self._within(Plan(LONE, lambda: [question])):
                return self._respond(question, request)
        except BackendError:
            raise
        except CourseError as error:
            raise BackendError(str(error)) from None
        except Exception as error:  # the SDK would call it a connection error
            raise BackendError(f"The request could not be made. {type(error).__name__}: {error}") from error

    def _respond(self, question: Question, request: httpx2.Request) -> httpx2.Response:
        raise_if_stopped()
        answer = cast(_Experiment, self._experiment.get()).answering.answer(question, request)
        # A server may answer with another model than was asked for.
        source = Source(str(answer.message.get("model") or self.name), self.settings.backend)
        headers = {"content-type": answer.content_type}
        return httpx2.Response(200, content=answer.body, headers=headers, extensions={"source": source})


_purses: dict[Path, Purse] = defaultdict(Purse)  # by the user's folder
_connected: dict[Settings, Model] = {}  # the one most recently asked for is last


def connect(backend: str | None = None, **settings: Any) -> Model:
    """A model on the chosen back end. The other settings are the fields of `Settings`.

    All that a process spends counts toward the cap, however often it connects. An interactive session gets
    the same model again for the same settings, so running its code from the top does not undo a `switch`.
    """
    chosen = Settings.resolve(backend=backend, **settings)
    interactive = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    kept = _connected.pop(chosen, None)
    model = _connected[chosen] = kept if kept and interactive else Model(chosen, purse())
    model.backend.start_afresh()
    return model


def switch(backend: str, model: str | None = None, cassettes: str | Path | None = None) -> Model:
    """`Model.switch`, for the model that was last connected."""
    if not _connected:  # the next `connect()` must find this one
        chosen = Settings.resolve()
        _connected[chosen] = Model(replace(chosen, backend="replay", model=None, cassettes=None), purse())
    current = [*_connected.values()][-1]
    current.switch(backend, model, cassettes)
    return current


def purse() -> Purse:
    """What this process has spent."""
    return _purses[state_dir()]
