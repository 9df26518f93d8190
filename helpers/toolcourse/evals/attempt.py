"""One go at one request: what the model did, and how it was scored."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from toolcourse.api.messages import blocks_of
from toolcourse.api.schemas import argument_problems
from toolcourse.base import Json, Source
from toolcourse.harness.transcript import Transcript
from toolcourse.toolsets.requests import NONE, Request

if TYPE_CHECKING:
    from anthropic.types import Message

    from toolcourse.client.errors import RequestFailed

OUTCOMES = ("hit", "wrong_tool", "no_call", "error")
# Stop reasons after which a reply says nothing about the tools.
UNUSABLE = {
    "max_tokens": "The reply was cut off (max_tokens).",
    "model_context_window_exceeded": "The reply was cut off (model_context_window_exceeded).",
    "schema_enforcement_failed": "The reply was cut off (schema_enforcement_failed).",
    "refusal": "A safety classifier refused the request (refusal).",
}
UNSENT = Transcript("", [], "", "unsent", [], Source("no model", "replay"))


class Exchange(NamedTuple):
    """Who was asked, what was sent (less its `take`), and what came back."""

    asked: Source
    body: Json
    reply: "Message"


@dataclass(frozen=True, repr=False)
class Attempt:
    """One go at one request. With an `error` it is neither a pass nor a miss.

    `index` is the request's place in its table.
    `failure` is set when the error is that no reply came, so that asking again may mend it.
    """

    request: Request
    index: int
    swapped: bool = False
    trial: int = 0
    calls: tuple[Json, ...] = ()
    said: str = ""
    error: str = ""
    score: float | None = None
    reasons: tuple[str, ...] = ()
    tools: Sequence[Json] = ()
    transcript: Transcript = field(default=UNSENT, compare=False)
    failure: "RequestFailed | None" = field(default=None, compare=False)
    world: Any = field(default=None, compare=False)
    exchanges: tuple[Exchange, ...] = field(default=(), compare=False)

    def ended(self, transcript: Transcript) -> "Attempt":
        """With all that the model did after the request. Searching for a tool is only a step to a call."""
        calls = tuple(
            block
            for message in transcript.messages[len(self.request.history) :]
            for block in blocks_of(message)
            if block["type"] == "tool_use"
            or (block["type"] == "server_tool_use" and not block["name"].startswith("tool_search"))
        )
        error = UNUSABLE.get(transcript.stop, "")
        if transcript.stop == "pause_turn" and not calls:
            error = "The server paused the turn before a tool was chosen."
        calls = () if error else calls
        return replace(self, transcript=transcript, calls=calls, said=transcript.answer, error=error)

    @property
    def tags(self) -> Mapping[str, str]:
        return self.request.tags

    @property
    def called(self) -> list[str]:
        return [call["name"] for call in self.calls]

    @property
    def results(self) -> list[Json]:
        """The `tool_result` blocks, those of the history left out."""
        since = self.transcript.messages[len(self.request.history) :]
        return [block for message in since for block in blocks_of(message, "tool_result")]

    @property
    def answer(self) -> str:
        return self.said

    @property
    def finished(self) -> bool:
        return self.transcript.finished

    @property
    def turns(self) -> int:
        return self.transcript.turns

    @property
    def input_tokens(self) -> int:
        return self.transcript.input_tokens

    @property
    def output_tokens(self) -> int:
        return self.transcript.output_tokens

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def passed(self) -> bool:
        return self.score == 1

    @property
    def expected(self) -> str:
        return "|".join(self.request.expected) or NONE

    @property
    def outcome(self) -> str:
        """The choice of tool, as one of `OUTCOMES`."""
        if self.error:
            return "error"
        if self.calls:
            return "hit" if set(self.called) <= set(self.request.expected) else "wrong_tool"
        return "no_call" if self.request.expected else "hit"

    @property
    def cell(self) -> tuple[str, str]:
        """Its place in the confusion matrix. The two names are the same exactly when it is a hit."""
        wanted = self.request.expected
        chosen = next((name for name in self.called if name not in wanted), (self.called or [NONE])[0])
        return chosen if chosen in wanted else (wanted or [NONE])[0], chosen

    @cached_property
    def checked(self) -> list[tuple[Json, list[str]]]:
        """Each call to a tool that has a schema, with the ways in which its arguments fail it."""
        return [
            (call, argument_problems(tool["input_schema"], call["input"]))
            for call in self.calls
            for tool in self.tools
            if tool.get("name") == call["name"] and "input_schema" in tool
        ]

    def __repr__(self) -> str:
        state = "error" if self.error else "unscored" if self.score is None else f"score {self.score:.2g}"
        return f"<Attempt at {self.request.text!r}: called {self.called}, {state}>"


def identity(request: Request) -> str:
    """The same for copies of a request, which count once. Case, spacing and tags make no difference."""
    context = [request.history, getattr(request, "results", None)]
    wording = " ".join(request.text.casefold().split())
    return f"{wording}\n{json.dumps(context, sort_keys=True, default=str)}" if any(context) else wording
