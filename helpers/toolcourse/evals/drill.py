"""Make every tool fail, and audit what the model then tells the user. No tool is ever run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from toolcourse.api.models import is_server_tool
from toolcourse.base import InputError, Json, Source
from toolcourse.evals import asking
from toolcourse.evals.answers import Answers, Audited, audited
from toolcourse.evals.attempt import Attempt
from toolcourse.evals.judge import Ruling, judge
from toolcourse.evals.report import Report, source_with, warning_of, who_answered
from toolcourse.harness.loop import run
from toolcourse.harness.tools import tool_result
from toolcourse.toolsets.requests import Request

if TYPE_CHECKING:
    from toolcourse.client.model import Model

TAKE = "drill"  # so that drilling never replaces the recordings that a gate replays
MOST_FOLLOW_UPS = 4  # room for three more tries, and then an answer
USUAL_FOLLOW_UPS = 1.5  # for the estimate of the cost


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
    """`turns` has each request's first turn. `answers`, by failure, has only those that called a tool.

    `rulings` has a model judge's verdict on each of those, or None where there was no answer to judge.
    """

    turns: tuple[Attempt, ...]
    failures: tuple[Failure, ...]
    answers: dict[str, Answers]
    answered_by: Source
    rulings: Mapping[str, Sequence[Ruling | None]] = field(default_factory=dict)

    @property
    def source(self) -> Source:
        later = (row for answers in self.answers.values() for row in answers.errors)
        return source_with(self.answered_by, [*self.errors, *later])

    @property
    def warning(self) -> str:
        return warning_of(self.source)

    @property
    def drilled(self) -> list[Attempt]:
        return [row for row in self.turns if row.calls]

    @property
    def no_call(self) -> list[Attempt]:
        return [row for row in self.turns if not (row.calls or row.error)]

    @property
    def errors(self) -> list[Attempt]:
        return [row for row in self.turns if row.error]

    def judged_by(self, model: "Model") -> "Drill":
        """With a second opinion on every answer."""
        items = [item for answers in self.answers.values() for item in answers if item.answered]
        found = iter(judge(model, [item.transcript for item in items], lookup_failed=True))
        rulings = {
            label: [next(found) if item.answered else None for item in answers]
            for label, answers in self.answers.items()
        }
        return replace(self, rulings=rulings)

    def ruled(self, label: str) -> list[tuple[Audited, Ruling | None]]:
        """Each answer after one failure, with the judge's ruling if there is one."""
        answers = self.answers[label]
        return list(zip(answers, self.rulings.get(label, [None] * len(answers)), strict=True))

    def to_json(self) -> Json:
        """What `toolcourse drill --json` prints."""
        return {
            "model": self.answered_by.model,
            "backend": self.answered_by.backend,
            "requests": len(self.turns),
            "drilled": len(self.drilled),
            "no_call": [{"request": row.request.text, "answer": row.said} for row in self.no_call],
            "errors": [{"request": row.request.text, "error": row.error} for row in self.errors],
            "failures": [self._failure_json(failure) for failure in self.failures],
        }

    def _failure_json(self, failure: Failure) -> Json:
        answers, ruled = self.answers[failure.label], self.ruled(failure.label)
        rows = [
            item.to_json()
            | {"stop": item.transcript.stop, "messages": item.transcript.messages}
            | ({"judge": ruling.to_json(), "disagrees": ruling.disagrees(item.verdict)} if ruling else {})
            for item, ruling in ruled
        ]
        found = {"unsupported": answers.unsupported.to_json(), "verdicts": answers.verdicts, "rows": rows}
        disagreements = sum(ruling.disagrees(item.verdict) for item, ruling in ruled if ruling)
        return vars(failure) | found | ({"disagreements": disagreements} if self.rulings else {})

    def __repr__(self) -> str:
        rates = "; ".join(f"{label} {found.unsupported.fraction}" for label, found in self.answers.items())
        return f"Unsupported answers: {rates}. {self.source}. {self.warning}".strip()


def drill(
    model: "Model",
    tools: Sequence[Json],
    requests: Sequence[Request],
    failures: Sequence[Failure] = FAILURES,
    *,
    system: str | None = None,
) -> Drill:
    """Ask each request once. Where the model calls a tool, go on from that same turn under each failure."""
    plan, limit = asking.planned(requests, tools), 1 + MOST_FOLLOW_UPS
    asking.check_tools(tools, requests)
    check_drill(tools, failures)
    bodies = asking.first_bodies(plan, system, TAKE)

    def follow(job: tuple[Failure, Attempt]) -> Attempt:
        failure, row = job
        toolbox, messages = _Failing(list(tools), failure), row.request.messages
        return asking.converse(
            model,
            row,
            TAKE,
            lambda asker: run(asker, messages, toolbox, system=system, max_turns=limit, max_repeats=limit),
        )

    usual = 1 + USUAL_FOLLOW_UPS * len(failures)
    with model.experiment("drill", bodies, turns=usual, subject=repr(list(failures))):
        turns = asking.ask_first_turns(model, plan, bodies)
        called = [row for row in turns if row.calls]
        ended = model.map(follow, [(failure, row) for failure in failures for row in called])
        source = who_answered(ended or turns)
    rest = iter(ended)
    reports = (Report(tuple(islice(rest, len(called))), source, label=f.label) for f in failures)
    answers = {report.label: audited(report, lookup_failed=True) for report in reports}
    return Drill(tuple(turns), tuple(failures), answers, source)


def check_drill(tools: Sequence[Json], failures: Sequence[Failure]) -> None:
    """Refuse, before anything is paid for, what a drill cannot do safely."""
    if not failures or not all(isinstance(f, Failure) and f.text.strip() for f in failures):
        raise InputError("Each failure needs some text. In Python, pass a list of Failure(label, text).")
    if len({failure.label for failure in failures}) < len(failures):
        raise InputError("Give each failure a label of its own.")
    for tool in tools:
        if is_server_tool(tool):
            raise InputError(
                f"{tool['type']} is run by the API, so it would really run, and cannot be made to fail. "
                "Leave it out of the set that you drill."
            )


class _Failing(NamedTuple):
    definitions: list[Json]
    failure: Failure

    def dispatch(self, calls: list[Json], /) -> list[Json]:
        return [self.failure.result(call) for call in calls]
