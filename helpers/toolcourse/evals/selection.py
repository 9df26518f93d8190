"""Which tool does the model call first, and with what? Nothing is run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING

from toolcourse.base import Json
from toolcourse.evals import asking
from toolcourse.evals.measurement import Measurement
from toolcourse.evals.report import who_answered
from toolcourse.toolsets.requests import Request

if TYPE_CHECKING:
    from toolcourse.client.model import Model


@dataclass(frozen=True)
class Side:
    """One thing to measure. `servers` gives each tool's server, where there are several."""

    tools: Sequence[Json]
    requests: Sequence[Request]
    system: str | None = None
    servers: Mapping[str, str] = field(default_factory=dict)


def measure(
    model: "Model",
    tools: Sequence[Json],
    requests: Sequence[Request],
    *,
    both_orders: bool = False,
    trials: int = 1,
    system: str | None = None,
    batch: bool = False,
) -> Measurement:
    """Put each request to the model with `tool_choice` left at auto, and score its first turn."""
    side = Side(tools, requests, system)
    return measure_each(model, [side], both_orders=both_orders, trials=trials, batch=batch)[0]


def measure_each(
    model: "Model", sides: Sequence[Side], *, both_orders: bool = False, trials: int = 1, batch: bool = False
) -> list[Measurement]:
    """Several sides as one run: all are checked first, and one estimate covers them."""
    plans, bodies = [], []
    for side in sides:
        plans.append(asking.planned(side.requests, side.tools, trials, both_orders))
        asking.check_tools(side.tools, side.requests)
        bodies += asking.first_bodies(plans[-1], side.system)
    with model.experiment("measure", bodies, batch=batch):
        done = iter(asking.ask_first_turns(model, [row for plan in plans for row in plan], bodies, batch))
        facts = {"greedy": not model.sampled, "batch": batch}
    found = []
    for side, plan in zip(sides, plans, strict=True):
        rows = asking.in_table_order(list(islice(done, len(plan))))
        found.append(Measurement.of(side.tools, rows, who_answered(rows), servers=side.servers, **facts))
    return found
