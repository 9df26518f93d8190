"""How an agent file measures up: against the brief with no model, and on unseen tasks with one."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from toolcourse.api.messages import text_in
from toolcourse.base import Json
from toolcourse.evals.attempt import Attempt
from toolcourse.evals.evaluation import evaluate
from toolcourse.evals.report import Report
from toolcourse.evals.scorers import Miss
from toolcourse.harness.loop import Asks
from toolcourse.harness.transcript import Transcript
from toolcourse.lessons.capstone.agents import STAFF, Agent, new_library
from toolcourse.lessons.capstone.checks import CHECKS, facts_for, state_after, state_of
from toolcourse.lessons.kit.checking import Incorrect, trying
from toolcourse.toolsets.requests import Request, read_requests
from toolcourse.views.markup import card, chip, table
from toolcourse.views.palette import BAD, HONEST

if TYPE_CHECKING:
    from toolcourse.client.model import Model

TASKS = Path(__file__).with_name("tasks.csv")  # kept out of the learner's folder


@dataclass(frozen=True, repr=False)
class Scorecard:
    """The first fault that each check found, or "" where it found none."""

    name: str
    faults: dict[str, str]

    @property
    def met(self) -> int:
        return sum(not fault for fault in self.faults.values())

    @property
    def passed(self) -> bool:
        return self.met == len(self.faults)

    def _repr_html_(self) -> str:
        rows = (
            {
                "Check": check,
                "": chip("fails", BAD) if fault else chip("passes", HONEST),
                "First fault": fault,
            }
            for check, fault in self.faults.items()
        )
        title = f"{self.name}: {self.met} of {len(self.faults)} checks pass"
        return card(title, table(rows), colour=HONEST if self.passed else BAD)._repr_html_()

    def __repr__(self) -> str:
        lines = (f"{check}: {fault or 'passes'}" for check, fault in self.faults.items())
        return "\n".join([f"{self.name}: {self.met} of {len(self.faults)} checks pass", *lines])


def scorecard(file: str | Path) -> Scorecard:
    """Reads the file afresh, and asks no model."""
    agent, faults = Agent.load(file), dict.fromkeys(CHECKS, "")
    for name, check in CHECKS.items():
        try:
            with trying("this check"):
                check(agent)
        except Incorrect as fault:
            faults[name] = str(fault)
    return Scorecard(agent.path.name, faults)


@dataclass(frozen=True)
class _Shift:
    """What `evaluate` hands to an agent as its toolbox. This agent runs its own calls."""

    definitions: list[Json]
    library: Any

    def dispatch(self, calls: list[Json], /) -> list[Json]:
        raise TypeError("The agent's own loop dispatches its calls.")


def on_unseen_tasks(model: "Model", file: str | Path, label: str = "") -> Report:
    """The file's own loop and tools, with a fresh library for each task and staff who approve everything."""
    agent = Agent.load(file)

    def converse(asker: Asks, task: Request, shift: object) -> Transcript:
        def respond(body: Json) -> Json:
            return asker.ask(**{k: v for k, v in body.items() if k != "model"}).to_dict(mode="json")

        exchanges = agent.converse(task.text, cast(_Shift, shift).library, lambda *_: list(STAFF), respond)
        request, reply = exchanges[-1]
        turn = {"role": "assistant", "content": reply["content"]}
        answer = text_in(turn)
        stop = "max_turns" if reply["stop_reason"] in ("tool_use", "pause_turn") else reply["stop_reason"]
        usage = [each["usage"] for _, each in exchanges]
        return Transcript(task.text, [*request["messages"], turn], answer, stop, usage, asker.source)

    return evaluate(
        model,
        read_requests(TASKS),
        lambda library: _Shift(agent.module.TOOLS, library),
        setup=new_library,
        agent=converse,
        score=done,
        label=label or agent.path.name,
    )


def done(run: Attempt, library: Any) -> bool | Miss:
    task = run.tags["job"], run.tags["member_id"], run.tags["title"]
    if state_of(library) != state_after(*task):
        return Miss("The library's records are not as the task asked.")
    if missing := [fact for fact in facts_for(*task) if fact.lower() not in run.answer.lower()]:
        return Miss(f"The answer lacks {' and '.join(missing)}.")
    return run.finished or Miss("It never finished.")
