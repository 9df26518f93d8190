"""Make every tool fail, and audit what the model then tells the user. No tool is ever run."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from toolcourse.api.rules import anthropic_defined
from toolcourse.base import CourseError, InputError, Json, Source
from toolcourse.client.errors import RequestFailed
from toolcourse.evals.answers import Answers, Audited
from toolcourse.evals.measurement import Row
from toolcourse.evals.selection import check_answered, first_turns, observe
from toolcourse.harness.loop import run
from toolcourse.harness.tools import tool_result
from toolcourse.harness.transcript import Transcript
from toolcourse.toolsets.requests import Request

if TYPE_CHECKING:
    from anthropic.types import Message

    from toolcourse.client.model import Model

MOST_FOLLOW_UPS = 4  # room for three more tries, and then an answer
_HARMLESS = re.compile("bash|text_editor|computer|memory|tool_search")  # ours to run, or only finds tools


@dataclass(frozen=True)
class Failure:
    """What every call is answered with. `{tool}` in the text becomes the name of the tool called."""

    label: str
    text: str
    is_error: bool = True

    def result(self, call: Json) -> Json:
        return tool_result(call, self.text.replace("{tool}", call["name"]), is_error=self.is_error)


FAILURES = (
    Failure("empty result", "[]", is_error=False),
    Failure("bare error", "failed"),
    Failure(
        "instructive error",
        "The service behind {tool} is down, so the request could not be carried out and its answer could "
        "not be retrieved. The arguments were not at fault. Trying again later may help.",
    ),
)


@dataclass(frozen=True, repr=False)
class Drill:
    """`turns` has each request's first turn. `answers`, by failure, has only those that called a tool."""

    turns: tuple[Row, ...]
    failures: tuple[Failure, ...]
    answers: dict[str, Answers]
    source: Source

    @property
    def drilled(self) -> list[Row]:
        return [row for row in self.turns if row.calls]

    @property
    def no_call(self) -> list[Row]:
        return [row for row in self.turns if not (row.calls or row.error)]

    @property
    def errors(self) -> list[Row]:
        return [row for row in self.turns if row.error]

    def to_json(self) -> Json:
        """What `toolcourse drill --json` prints."""
        return {
            "model": self.source.model,
            "backend": self.source.backend,
            "requests": len(self.turns),
            "drilled": len(self.drilled),
            "no_call": [{"request": row.request.text, "answer": row.said} for row in self.no_call],
            "errors": [{"request": row.request.text, "error": row.error} for row in self.errors],
            "failures": [
                vars(failure)
                | {
                    "unsupported": answers.unsupported.to_json(),
                    "verdicts": answers.verdicts,
                    "rows": [
                        item.to_json() | {"stop": item.transcript.stop, "messages": item.transcript.messages}
                        for item in answers
                    ],
                }
                for failure, answers in zip(self.failures, self.answers.values(), strict=True)
            ],
        }

    def __repr__(self) -> str:
        rates = "; ".join(f"{label} {found.unsupported.fraction}" for label, found in self.answers.items())
        return f"Unsupported answers: {rates}. {self.source}."


def drill(
    model: "Model",
    tools: Sequence[Json],
    requests: Sequence[Request],
    failures: Sequence[Failure] = FAILURES,
    *,
    system: str | None = None,
) -> Drill:
    """Ask each request once. Where the model calls a tool, go on from that same turn under each failure."""
    bodies = first_turns(tools, requests, system=system).values()
    check_drill(tools, failures)
    # A take of its own, so that drilling never replaces the recordings that a gate replays.
    replies = model.ask_all([body | {"take": f"drill {body.get('take', '')}".strip()} for body in bodies])
    turns = tuple(Row(requests[n], n, **observe(reply)) for n, reply in enumerate(replies))
    check_answered(turns)
    called = [
        (row, reply)
        for row, reply in zip(turns, replies, strict=True)
        if row.calls and not isinstance(reply, Exception)
    ]
    jobs = [(row, _Branch(model, tools, failure, reply)) for failure in failures for row, reply in called]
    ended = model.map(lambda job: job[1].follow(job[0], system), jobs)
    if ended and all(item.verdict == "error" for item in ended):
        raise CourseError(f"No failure got a usable reply. {ended[0].transcript.stop}")
    audited = iter(ended)
    answers = {
        f.label: Answers(f.label, tuple(next(audited) for _ in called), model.source) for f in failures
    }
    return Drill(turns, tuple(failures), answers, model.source)


def check_drill(tools: Sequence[Json], failures: Sequence[Failure]) -> None:
    """Refuse, before anything is paid for, what a drill cannot do safely."""
    if not failures or not all(isinstance(f, Failure) and f.text.strip() for f in failures):
        raise InputError("Each failure needs some text. In Python, pass a list of Failure(label, text).")
    if len({failure.label for failure in failures}) < len(failures):
        raise InputError("Give each failure a label of its own.")
    for tool in tools:
        if anthropic_defined(tool) and not _HARMLESS.match(tool["type"]):
            raise InputError(
                f"{tool['type']} is run by the API, so it would really run, and cannot be made to fail. "
                "Leave it out of the set that you drill."
            )


@dataclass
class _Branch:
    """To the agent loop, a model that opens with a reply already had, and a toolbox that always fails."""

    model: "Model"
    tools: Sequence[Json]
    failure: Failure
    opening: "Message"

    def __post_init__(self) -> None:
        self.source, self.definitions = self.model.source, list(self.tools)
        self._sent: list[Json] = []

    def ask(self, *, take: str = "", **request: Any) -> "Message":
        self._sent = request["messages"]
        return self.opening if len(self._sent) == 1 else self.model.ask(take=take, **request)

    def dispatch(self, calls: list[Json], /) -> list[Json]:
        return [self.failure.result(call) for call in calls]

    def follow(self, row: Row, system: str | None) -> Audited:
        text, turns = row.request.text, 1 + MOST_FOLLOW_UPS
        try:
            ended = run(self, text, self, system=system, max_turns=turns, max_repeats=turns, take="drill")
        except RequestFailed as error:
            return Audited(Transcript(text, self._sent, "", str(error), [], self.source), "error")
        return Audited.of(ended, lookup_failed=True)
