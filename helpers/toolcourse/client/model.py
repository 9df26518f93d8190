"""The handle on a model: the real SDK, over whichever back end was chosen."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import quote

import anthropic
import httpx2
from anthropic.types import Message

from toolcourse.base import Json, Source
from toolcourse.client.backends import AT_ONCE, MESSAGES, RETRIES, Live, Replay
from toolcourse.client.cassettes import ORIGIN, TAKE, Answer, Question
from toolcourse.client.errors import BackendError, NotRecorded, RequestFailed
from toolcourse.client.fanout import R, T, fan_out
from toolcourse.client.settings import Settings

MAX_TOKENS = 4096  # thinking counts toward it
RECORDING = "TOOLCOURSE_RECORDING"  # set by `toolcourse record`


class Model:
    """`client` is an ordinary `anthropic.Anthropic`. The methods are short cuts over it."""

    def __init__(self, settings: Settings) -> None:
        self._backends: dict[Settings, Replay | Live] = {}
        self.watchers: list[Callable[[], None]] = []
        self._use(settings)
        # The key and the host are placeholders, so the SDK never looks for real ones.
        http = httpx2.Client(transport=httpx2.MockTransport(self._handle), trust_env=False)
        self.client = anthropic.Anthropic(api_key="unused", base_url=ORIGIN, http_client=http, max_retries=RETRIES)

    def _use(self, settings: Settings) -> None:
        if settings not in self._backends:  # kept, so that switching away and back does not refill the budget
            self._backends[settings] = Replay(settings) if settings.backend == "replay" else Live(settings)
        self.settings, self.backend = settings, self._backends[settings]
        self._answered_by = self.name

    @property
    def name(self) -> str:
        """The value for the SDK's `model` argument."""
        return self.backend.model

    @property
    def source(self) -> Source:
        """Names the model as its replies do, in case a server answers with another than was asked for."""
        return Source(self._answered_by, self.settings.backend)

    @property
    def live(self) -> bool:
        return isinstance(self.backend, Live)

    @property
    def is_claude(self) -> bool:
        """Whether Claude's own features can be asked for, live or from its recordings."""
        if isinstance(self.backend, Replay):
            return self.backend.cassettes.provenance.get("backend") == "claude"
        return self.settings.backend == "claude"

    def __repr__(self) -> str:
        return f"Model({self.source})"

    def switch(self, backend: str, model: str | None = None) -> None:
        """Change back end in place. "replay" is the shipped set; "rehearsal" is your own live answers."""
        chosen = {"model": model or "", "cassettes": ""}
        if backend == "rehearsal":
            chosen = {"model": model or (self.name if self.live else None)}
            chosen["cassettes"] = str(self.backend.cassettes.folder.parent) if self.live else None
        settings = Settings.resolve(backend=backend, **chosen)
        self._use(replace(settings, model=settings.model or None, cassettes=settings.cassettes or None))
        for watcher in self.watchers:
            watcher()

    def ask(self, *, take: str = "", **request: Any) -> Message:
        """`messages.create`. Give repeats of one request different `take` labels, to record each apart."""
        message: Message = self.client.messages.create(**self._body(request), extra_headers={TAKE: quote(take)})
        self._answered_by = message.model or self.name
        return message

    def count_tokens(self, **request: Any) -> int:
        """Input tokens as this model counts them."""
        return self.client.messages.count_tokens(model=self.name, **request).input_tokens

    def map(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """`work` on each item, many at once when live."""
        return fan_out(work, list(items), AT_ONCE) if self.live else [work(item) for item in items]

    def ask_all(self, requests: Sequence[Json], batch: bool = False) -> list[Message | RequestFailed]:
        """One reply or failure for each request. Gives up early if nothing at all is getting through."""
        if isinstance(self.backend, Live):
            questions = [self._question(**request) for request in requests]
            if batch:
                return self._ask_batch(self.backend, questions)
            self.backend.announce(questions)
        failures, answered = 0, False

        def attempt(request: Json) -> Message | RequestFailed:
            nonlocal failures, answered
            try:
                reply, answered = self.ask(**request), True
            except RequestFailed as failure:
                failures += 1
                if failures >= AT_ONCE and not answered:
                    raise
                return failure
            return reply

        return self.map(attempt, requests)

    def from_recordings(self, work: "Callable[[Model], R]") -> R:
        """Run `work` without asking anyone: on this model's recordings if they cover it, else on the shipped set.

        Widgets that offer many choices get them this way, so opening one costs nothing.
        Under `toolcourse record` the work runs live, which is how those choices get recorded.
        """
        if os.environ.get(RECORDING):
            return work(self)
        try:
            return work(Model(Settings(cassettes=self.backend.cassettes.folder)) if self.live else self)
        except NotRecorded:
            return work(Model(Settings()))

    def _body(self, request: Json) -> Json:
        return {"model": self.name, "max_tokens": MAX_TOKENS, **request}

    def _question(self, take: str = "", **request: Any) -> Question:
        return Question(MESSAGES, self._body(request), quote(take))

    def _ask_batch(self, live: Live, questions: list[Question]) -> list[Message | RequestFailed]:
        from toolcourse.client.batch import run_batches

        answers = run_batches(live, questions)
        failure = RequestFailed("The request failed or expired in the batch. Run again with --resume.")
        replies = {key: Message.model_construct(**json.loads(answer.body)) for key, answer in answers.items()}
        self._answered_by = next((reply.model for reply in replies.values()), self.name)
        return [replies.get(question.key, failure) for question in questions]

    def _handle(self, request: httpx2.Request) -> httpx2.Response:
        if request.url.path not in (MESSAGES, f"{MESSAGES}/count_tokens"):
            raise BackendError(f"The course's client sends messages and counts tokens, and not {request.url.path}.")
        question = Question(request.url.path, json.loads(request.content), request.headers.get(TAKE, ""))
        outcome = self.backend.respond(question, request)
        if isinstance(outcome, Answer):
            return httpx2.Response(200, content=outcome.body, headers={"content-type": outcome.content_type})
        return outcome


def connect(backend: str | None = None, **settings: Any) -> Model:
    """A model on the chosen back end. Other settings: model, cassettes, resume, max_cost, max_tokens."""
    return Model(Settings.resolve(backend=backend, **settings))
