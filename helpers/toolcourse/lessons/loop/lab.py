"""Putting a loop that was written on the bare SDK in front of a model, and of the scripted replies."""

import json
from collections.abc import Callable, Iterable, Sequence
from types import SimpleNamespace
from typing import Any

from anthropic.types import Message

from toolcourse.api.conversations import conversation_errors
from toolcourse.api.messages import as_sent
from toolcourse.base import CourseError, Json
from toolcourse.client.model import Model
from toolcourse.evals.attempt import Attempt
from toolcourse.evals.evaluation import evaluate
from toolcourse.evals.report import Report
from toolcourse.harness.dispatch import Toolbox
from toolcourse.harness.loop import Asks
from toolcourse.harness.transcript import Transcript
from toolcourse.lessons.loop.agent import Handlers
from toolcourse.lessons.loop.scripts import faults_of
from toolcourse.toolsets.requests import Request
from toolcourse.views.markup import View, chip, small, stack, table

Loop = Callable[..., Message]
REJECTED, CRASHED = "the API would refuse it", "it crashed"


class _RejectedError(Exception):
    """A request that the API would answer with a 400."""


class _Client:
    """Stands where the SDK's client would. It keeps the conversation, and sends nothing that is invalid."""

    def __init__(self, asker: Asks) -> None:
        self.messages = SimpleNamespace(create=self._create)
        self._asker = asker
        self.conversation: list[Json] = []
        self.usage: list[Json] = []

    def _create(self, *, model: str, messages: Iterable[Any], **request: Any) -> Message:
        self.conversation = as_sent(list(messages))
        if errors := conversation_errors(self.conversation):
            raise _RejectedError(errors[0])
        reply = self._asker.ask(messages=self.conversation, **request)
        self.conversation = [*self.conversation, {"role": "assistant", "content": reply.to_dict()["content"]}]
        self.usage.append(reply.usage.to_dict())
        return reply


def try_loops(
    model: Model,
    loops: Sequence[Loop],
    questions: Sequence[Request],
    handlers: Handlers,
    request: Json,
    score: Callable[[Attempt], bool],
    share: Report | None = None,
) -> dict[str, Report]:
    """A report for each loop, by name. Loops get the same replies for as long as they send the same."""
    reports: dict[str, Report] = {}
    with model.experiment("evaluate", [request | {"messages": each.messages} for each in questions], turns=3):
        for loop in loops:
            agent, shared = _agent(loop, handlers, request), [*([share] if share else []), *reports.values()]
            reports[loop.__name__] = evaluate(
                model, questions, Toolbox([]), agent=agent, score=score, label=loop.__name__, share=shared
            )
    return reports


def _agent(loop: Loop, handlers: Handlers, request: Json) -> Callable[[Asks, Request, object], Transcript]:
    def converse(asker: Asks, question: Request, _toolbox: object) -> Transcript:
        client, answer = _Client(asker), ""
        try:
            reply = loop(client, question.messages, handlers, **request)
            stop, answer = str(reply.stop_reason), "".join(b.text for b in reply.content if b.type == "text")
        except CourseError:  # The back end failed, which is not the loop's fault.
            raise
        except _RejectedError as error:
            stop = f"{REJECTED}: {error}"
        except Exception as error:
            stop = f"{CRASHED}: {error!r}"
        return Transcript(question.text, client.conversation, answer, stop, client.usage, asker.source)

    return converse


def endings(report: Report) -> View:
    """For each kind of question, how many were answered, and how the first of the others ended."""
    rows = []
    for kind, part in report.by("kind").items():
        missed = [f"{row.request.text} → {row.transcript.stop}" for row in part.misses]
        rows.append(
            {"Kind": kind, "Answered": part.rate.fraction, "The first that was not": "".join(missed[:1])}
        )
    return table(rows, report.source)


def choices_compared(model: Model, choices: Sequence[Json], questions: Sequence[str], request: Json) -> View:
    """The first reply to each question under each `tool_choice`."""
    usable = [each for each in choices if each["type"] in ("auto", "none") or model.can("forced_choice")]
    asked = [
        request | {"tool_choice": choice, "messages": [{"role": "user", "content": question}]}
        for choice in usable
        for question in questions
    ]
    replies = iter(model.ask_all(asked))
    rows = [
        {"tool_choice": json.dumps(choice)} | {q: gist(next(replies)) for q in questions} for choice in usable
    ]
    return stack(
        table(rows, model.source), "" if usable == list(choices) else "This back end cannot force a call."
    )


def gist(reply: Message | Exception) -> str:
    """A reply's calls or, if it has none, its words."""
    if isinstance(reply, Exception):
        return f"The request failed. {reply}"
    calls = [f"Calls {b.name} {json.dumps(b.input)}" for b in reply.content if b.type == "tool_use"]
    return "; ".join(calls) or "".join(block.text for block in reply.content if block.type == "text")


def against_scripts(loop: Loop) -> View:
    """How a loop fares with each script."""
    faults = faults_of(loop)
    rows = (
        {"It meets": case, "Verdict": chip("failed" if fault else "passed"), "Why": fault}
        for case, fault in faults.items()
    )
    return stack(table(rows), small("The replies are scripted. No model is asked."))
