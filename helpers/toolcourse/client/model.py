"""The handle on a model: the real SDK, over whichever back end was chosen."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast
from urllib.parse import quote

import anthropic
import httpx2
from anthropic.types import Message

from toolcourse.base import CourseError, Json, Source
from toolcourse.client.backends import AT_ONCE, MESSAGES, RETRIES, Live, Replay
from toolcourse.client.cassettes import ORIGIN, TAKE, Answer, Question
from toolcourse.client.errors import BackendError, NotRecorded, RequestFailed
from toolcourse.client.fanout import R, T, fan_out
from toolcourse.client.settings import Settings
from toolcourse.client.upstream import custom_headers

MAX_TOKENS = 4096  # thinking counts toward it
RECORDING = "TOOLCOURSE_RECORDING"  # set by `toolcourse record`


class Model:
    """`client` is an ordinary `anthropic.Anthropic`. The methods are short cuts over it."""

    def __init__(self, settings: Settings) -> None:
        self.watchers: list[Callable[[], None]] = []
        # Latest last. Switching away and back restores the settings, and does not refill the cap.
        self._used_live: dict[Settings, Live] = {}
        self._use(settings, self._make(settings))
        # The key and the host are placeholders, so the SDK never looks for real ones.
        self.client = anthropic.Anthropic(
            api_key="unused",
            base_url=ORIGIN,
            http_client=httpx2.Client(transport=httpx2.MockTransport(self._handle), trust_env=False),
            max_retries=RETRIES,
            default_headers=dict.fromkeys(custom_headers(), cast(str, anthropic.omit)),
        )

    def _make(self, settings: Settings) -> Replay | Live:
        if settings.backend == "replay":
            return Replay(settings)
        return self._used_live.get(settings) or Live(settings)

    def _use(self, settings: Settings, backend: Replay | Live) -> None:
        self.settings, self.backend = settings, backend
        if isinstance(backend, Live):
            self._used_live.pop(settings, None)
            self._used_live[settings] = backend

    @property
    def name(self) -> str:
        """The value for the SDK's `model` argument."""
        return self.backend.model

    @property
    def source(self) -> Source:
        """Names the model as its replies do, in case a server answers with another than was asked for."""
        return Source(self.backend.answered_by, self.settings.backend)

    @property
    def live(self) -> bool:
        return isinstance(self.backend, Live)

    @property
    def is_claude(self) -> bool:
        """Whether Claude's own features can be asked for, live or from its recordings."""
        if isinstance(self.backend, Replay):
            return self.backend.cassettes.provenance.get("backend") == "claude"
        return self.settings.backend == "claude"

    def can(self, feature: str) -> bool:
        return self.is_claude or feature == "input_examples"

    @property
    def sampled(self) -> bool:
        return self.is_claude

    @property
    def paid(self) -> bool:
        return self.settings.backend == "claude"

    def experiment(
        self, label: str, requests: Sequence[Json] = (), turns: float = 1, batch: bool = False
    ) -> AbstractContextManager[None]:
        return self.backend.branches.together() if isinstance(self.backend, Live) else nullcontext()

    def __repr__(self) -> str:
        return f"Model({self.source})"

    def switch(self, backend: str, model: str | None = None, cassettes: str | Path | None = None) -> None:
        """Change back end in place. "replay" is the shipped set; "rehearsal" is your own live answers.

        A switch that cannot work raises at once, and changes nothing.
        """
        settings = self._settings_for(backend.strip().lower(), model, cassettes)
        chosen = self._make(settings)
        if isinstance(chosen, Live):
            chosen.upstream.check()
        self._use(settings, chosen)
        for watcher in self.watchers:
            watcher()

    def _settings_for(self, backend: str, model: str | None, cassettes: str | Path | None) -> Settings:
        used = [s for s in self._used_live if backend in (s.backend, "rehearsal")]
        if (
            backend != "rehearsal"
        ):  # "" sets aside a TOOLCOURSE_* variable that was meant for another back end
            last = used[-1] if used else Settings()
            model, cassettes = model or last.model or "", cassettes or last.cassettes or ""
        elif used and not cassettes:
            cassettes = used[-1].cassettes if model else self._used_live[used[-1]].cassettes.folder
            model = model or ""
        chosen = {"backend": backend, "model": model, "cassettes": cassettes}
        return Settings.resolve(**asdict(self.settings) | chosen)  # the caps carry over

    def ask(self, *, take: str = "", **request: Any) -> Message:
        """`messages.create`. Give repeats of one request different `take` labels, to record each apart."""
        backend = self.backend  # a late reply must not relabel the back end that was switched to meanwhile
        message: Message = self.client.messages.create(
            **self._body(request), extra_headers={TAKE: quote(take)}
        )
        backend.answered_by = message.model or backend.model
        return message

    def count_tokens(self, **request: Any) -> int:
        """Input tokens as this model counts them."""
        return self.client.messages.count_tokens(model=self.name, **request).input_tokens

    def map(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """`work` on each item, many at once when live."""
        with self.backend.branches.together() if isinstance(self.backend, Live) else nullcontext():
            return self._each(work, list(items))

    def _each(self, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
        if not (items and isinstance(self.backend, Live)):
            return [work(item) for item in items]
        self.backend.open()  # here, so that a failure or Ctrl-C is met once and not by every worker
        return fan_out(work, items, AT_ONCE)

    def ask_all(self, requests: Sequence[Json], batch: bool = False) -> list[Message | RequestFailed]:
        """One reply or failure for each request. Gives up early if nothing at all is getting through."""
        if isinstance(self.backend, Live):
            # One at a time: each holds a copy of the tools, and a large run's would fill the memory.
            questions = (self._question(**request) for request in requests)
            if batch:
                return self._ask_batch(self.backend, list(questions))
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

        return self._each(attempt, requests)

    def from_recordings(self, work: "Callable[[Model], R]") -> R:
        """Run `work` on this model's recordings if they cover it, and otherwise on the shipped set.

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
        # As it will be on the wire, where tuples are lists and the SDK's blocks are objects.
        body = json.dumps(self._body(request), default=lambda block: block.to_dict(mode="json"))
        return Question(MESSAGES, json.loads(body), quote(take))

    def _ask_batch(self, live: Live, questions: list[Question]) -> list[Message | RequestFailed]:
        from toolcourse.client.batch import run_batches

        answers = run_batches(live, questions)
        failure = RequestFailed("The request failed or expired in the batch. Run again with --resume.")
        replies = {key: Message.model_construct(**json.loads(answer.body)) for key, answer in answers.items()}
        live.answered_by = next((reply.model for reply in replies.values()), live.model)
        return [replies.get(question.key, failure) for question in questions]

    def _handle(self, request: httpx2.Request) -> httpx2.Response:
        if request.url.path not in (MESSAGES, f"{MESSAGES}/count_tokens"):
            raise BackendError(
                f"The course's client sends messages and counts tokens, and not {request.url.path}."
            )
        question = Question(request.url.path, json.loads(request.content), request.headers.get(TAKE, ""))
        try:
            outcome = self.backend.respond(question, request)
        except (BackendError, httpx2.RequestError):
            raise
        except CourseError as error:
            raise BackendError(str(error)) from None
        except Exception as error:  # the SDK would call it a connection error, and pay for five more tries
            raise BackendError(f"The request could not be made. {type(error).__name__}: {error}") from error
        if isinstance(outcome, Answer):
            return httpx2.Response(200, content=outcome.body, headers={"content-type": outcome.content_type})
        return outcome


def connect(backend: str | None = None, **settings: Any) -> Model:
    """A model on the chosen back end. Other settings: model, cassettes, resume, max_cost, max_tokens."""
    return Model(Settings.resolve(backend=backend, **settings))
