"""One evaluation: cases, a way to run each, and scorers."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeGuard, cast

from toolcourse.base import InputError, Json
from toolcourse.evals import asking
from toolcourse.evals.attempt import Attempt, Exchange
from toolcourse.evals.report import Report, measure_of, who_answered
from toolcourse.evals.scorers import Scorers, arity, called_a_tool, marker, succeeded
from toolcourse.evals.tasks import Canned, Task, check_names, did_the_task
from toolcourse.harness.approval import Band
from toolcourse.harness.dispatch import Toolbox
from toolcourse.harness.loop import USUAL_TURNS, Asks, Dispatches, run
from toolcourse.harness.tools import Tool
from toolcourse.harness.transcript import Transcript
from toolcourse.toolsets.requests import Request

if TYPE_CHECKING:
    from toolcourse.client.model import Model

Offer = Dispatches | Sequence[Tool] | Sequence[Json]
Tools = Offer | Callable[[Any], Offer]
Setup = Callable[[], Any] | Callable[[Any], Any]
Agent = Callable[[Asks, Request, Dispatches], Transcript]


def evaluate(
    model: "Model",
    cases: Iterable[str | Request],
    tools: Tools | None = None,
    *,
    setup: Setup | None = None,
    score: Scorers | None = None,
    system: str | list[Json] | None = None,
    first_turn: bool = False,
    trials: int = 1,
    label: str = "",
    share: Report | Iterable[Report] | None = None,
    agent: Agent | None = None,
    **options: Any,
) -> Report:
    """Run each case in a fresh world from `setup`, and score what the model did."""
    settings: Json = {"setup": setup, "score": score, "system": system, "first_turn": first_turn}
    settings |= {"trials": trials, "share": share, "agent": agent}
    return evaluate_arms(model, cases, {label: tools}, **settings, **options)[label]


def evaluate_arms(
    model: "Model",
    cases: Iterable[str | Request],
    arms: Mapping[str, Tools | None],
    *,
    setup: Setup | None = None,
    score: Scorers | None = None,
    system: str | list[Json] | None = None,
    first_turn: bool = False,
    trials: int = 1,
    share: Report | Iterable[Report] | None = None,
    agent: Agent | None = None,
    take: str = "",
    **options: Any,
) -> dict[str, Report]:
    """`evaluate` with each arm's tools. Arms get the same replies while their conversations agree."""
    listed = [] if isinstance(cases, str) else list(cases)
    requests = [Request(case, ()) if isinstance(case, str) else case for case in listed]
    blanks = asking.planned(requests, trials=trials)
    # Definitions alone can run nothing, unless a task says what each tool gives back.
    plain = [tools for tools in arms.values() if _are_definitions(tools)]
    for tools in plain:
        asking.check_tools(tools, requests)
        check_names(requests, tools)
    first_turn = first_turn or (len(plain) == len(arms) and not any(isinstance(r, Task) for r in requests))
    usual = did_the_task if not first_turn else called_a_tool if isinstance(listed[0], str) else succeeded
    mark, measure = marker(score or usual), measure_of(score or usual)
    plans = {label: [_prepared(row, tools, setup) for row in blanks] for label, tools in arms.items()}
    earlier = [share] if isinstance(share, Report) else list(share or ())
    if {turn.asked for report in earlier for row in report.rows for turn in row.exchanges} - {model.source}:
        raise InputError(
            f"An arm to share turns with was not run on {model.source}. Run that one again first."
        )

    def converse(job: tuple[Attempt, Dispatches]) -> Attempt:
        row, toolbox = job

        def talk(asker: Asks) -> Transcript:
            if agent:
                return agent(asker, row.request, toolbox)
            return run(asker, row.request.messages, toolbox, system=system, **options)

        return asking.converse(model, row, asking.take_of(take, row.trial), talk)

    sent = {name: value for name, value in options.items() if name not in ("max_turns", "max_repeats")}
    bodies = {
        label: asking.first_bodies([row for row, _ in plan], system, take, **sent)
        for label, plan in plans.items()
    }
    reports: dict[str, Report] = {}
    every = [body for arm in bodies.values() for body in arm]
    canned = [request.results for request in requests if isinstance(request, Task)]
    subject = repr([canned, options.get("max_turns")]) if canned else ""
    with model.experiment("evaluate", every, turns=1 if first_turn else USUAL_TURNS, subject=subject):
        for label, plan in plans.items():
            starts = _sharing([row for row, _ in plan], [*earlier, *reports.values()])
            if first_turn:
                rows = asking.ask_first_turns(model, starts, bodies[label])
            else:
                rows = model.map(converse, zip(starts, (toolbox for _, toolbox in plan), strict=True))
            reports[label] = Report(
                mark(asking.in_table_order(rows)), who_answered(rows), label=label, measure=measure
            )
    return reports


def _sharing(plan: list[Attempt], others: list[Report]) -> list[Attempt]:
    """Each attempt starts out knowing what the same request, in the same trial, was told in other arms."""
    known: dict[tuple[str, int], tuple[Exchange, ...]] = {}
    for row in (row for report in others for row in report.rows):
        known[row.request.text, row.trial] = known.get((row.request.text, row.trial), ()) + row.exchanges
    return [replace(row, exchanges=known.get((row.request.text, row.trial), ())) for row in plan]


def _prepared(row: Attempt, tools: Tools | None, setup: Setup | None) -> tuple[Attempt, Dispatches]:
    world = setup(*[row.request][: arity(setup)]) if setup else None
    toolbox = _toolbox(tools, row.request, world)
    return replace(row, world=world, tools=toolbox.definitions), toolbox


def _are_definitions(tools: object) -> TypeGuard[Sequence[Json]]:
    return isinstance(tools, Sequence) and bool(tools) and all(isinstance(tool, dict) for tool in tools)


def _toolbox(tools: Tools | None, request: Request, world: Any) -> Dispatches:
    if tools is None and not hasattr(world, "tools"):
        raise InputError("Give evaluate() the tools, or a setup whose world has a tools() method.")
    offer = world.tools() if tools is None else tools(world) if callable(tools) else tools
    if hasattr(offer, "dispatch"):
        return cast(Dispatches, offer)
    if _are_definitions(offer):
        return Canned(list(offer), request.results if isinstance(request, Task) else {})
    # A world that is thrown away has nobody to ask, and nothing to protect. Other tools keep their bands.
    own = world is not None and offer is not tools
    listed = cast(Sequence[Tool], offer)  # Toolbox refuses anything else
    return Toolbox(replace(t, band=Band.AUTOMATIC) if own and isinstance(t, Tool) else t for t in listed)
