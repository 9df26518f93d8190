"""What lets notebook 14 run on a learner's own tools, whichever of its examples they have replaced."""

import os
import shlex
import subprocess
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from IPython.display import display

from toolcourse.api.models import LOCAL_MODEL
from toolcourse.api.quoting import shown
from toolcourse.base import InputError, Json
from toolcourse.client.model import Model
from toolcourse.evals.drill import Drill
from toolcourse.toolsets.requests import Request
from toolcourse.views import plots
from toolcourse.views.markup import View, answered_by, card, code, stack
from toolcourse.views.palette import NEUTRAL
from toolcourse.views.plots.figure import Plot


@contextmanager
def skipped_if_unfit() -> Iterator[None]:
    """Input that does not fit the tools is refused before any call. That skips one step, and not the rest."""
    try:
        yield
    except InputError as error:
        onward = "Put your own in this step and run it again, or carry on."
        display(card("Skipped, and nothing was asked or called", str(error), onward, colour=NEUTRAL))  # type: ignore[no-untyped-call]


def described(tools: Sequence[Json], descriptions: Mapping[str, str]) -> list[Json]:
    """The tools with new descriptions. Refuses a rewrite that names another tool, or changes nothing."""
    names = [str(tool.get("name")) for tool in tools]
    if unknown := [name for name in descriptions if name not in names]:
        raise InputError(f"The rewrites name {shown(unknown)}, but the tools are {shown(names, 300)}.")
    rewritten = [
        tool | {"description": descriptions[name]} if name in descriptions else tool
        for name, tool in zip(names, tools, strict=True)
    ]
    if rewritten == list(tools):
        raise InputError("The rewrites are the same as the descriptions, so there is nothing to compare.")
    return rewritten


def first_for_each_tool(requests: Sequence[Request], count: int) -> list[Request]:
    """The first few requests that expect each tool. Those that expect no call cannot be drilled."""
    seen: Counter[tuple[str, ...]] = Counter()
    chosen = []
    for request in requests:
        seen[request.expected] += 1
        if request.expected and seen[request.expected] <= count:
            chosen.append(request)
    return chosen


def drill_chart(drill: Drill) -> Plot | View:
    """The verdicts after each failure. With no call there is no rate, and so no chart."""
    if not drill.drilled:
        why = drill.warning or f"The model called no tool for any of these {len(drill.turns)} requests."
        return card("Nothing was drilled", why, answered_by(drill.source), colour=NEUTRAL)
    worst = max(drill.answers.values(), key=lambda answers: answers.unsupported.value)
    return plots.shares(
        f'After "{worst.label}", {worst.unsupported.fraction} answers are unsupported',
        {label: answers.verdicts for label, answers in drill.answers.items()},
        drill.source,
        axis=f"Answers ({len(drill.drilled)} of {len(drill.turns)} requests led to a call)",
    )


def gate_lines(model: Model, tools: str, requests: str, minimum: float, system: str | None) -> dict[str, str]:
    """Each command by what it does. Each names its back end, so that no TOOLCOURSE_* variable decides it."""
    backend, name = (model.settings.backend, model.name) if model.live else ("local", LOCAL_MODEL)
    asked = [backend, "--model", model.settings.model or name] if model.live else [backend, "--model", name]
    asked += ["--base-url", str(model.settings.base_url)] * (backend == "server")
    measure = ["measure", tools, requests, "--against", "snapshot.json", "--both-orders"]
    measure += [*([f"--system={system}"] if system else []), "--cassettes", "recordings"]
    limits = ["--min-hit-rate", f"{minimum:g}", "--max-broken", "0"]
    cost = "is paid for" if model.paid else "is free"
    steps = {
        "Save today's tools, to compare later ones with.": ["snapshot", tools, "-o", "snapshot.json"],
        f"Record, now and after each change. This asks {name}, and {cost}.": [*measure, "--backend", *asked],
        "The gate, for every build. It only replays, so it needs no key and costs nothing.": [
            *measure,
            *["--backend", "replay", "--model", name, *limits],
        ],
    }
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return {purpose: join(["toolcourse", *map(str, words)]) for purpose, words in steps.items()}


def gate_commands(model: Model, tools: str, requests: str, minimum: float, system: str | None) -> View:
    """`gate_lines`, to copy."""
    lines = gate_lines(model, tools, requests, minimum, system)
    return stack(*(stack(purpose, code(line)) for purpose, line in lines.items()))
