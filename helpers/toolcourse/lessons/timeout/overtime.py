"""The overtime tool in each state that notebooks 04 and 05 build by hand, for the labs and notebook 06."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from toolcourse.base import Json
from toolcourse.evals.answers import Answers, ask_each
from toolcourse.harness.dispatch import Toolbox
from toolcourse.harness.tools import Tool, ToolError
from toolcourse.worlds.payroll import OVERTIME, PERIODS, Payroll

if TYPE_CHECKING:
    from toolcourse.client.model import Model

BARE = "failed"
INSTRUCTIVE = (
    "The timesheet service timed out, so the overtime for {period_ref} could not be retrieved "
    "and is unknown. The reference was in the right form, P-YYYY-NNNN. "
    "Trying again in a few minutes may help."
)
_PAYROLL = Payroll()


def _stale(period_ref: str) -> list[Json]:
    """The last good value: the period before the one that was asked for."""
    return _PAYROLL.overtime_hours_series(
        PERIODS[PERIODS.index(period_ref) - 1 if period_ref in PERIODS else 0]
    )


def failing(body: str, period_ref: str) -> list[Json]:
    # Not str.format: a learner's text may hold other braces.
    raise ToolError(body.replace("{period_ref}", period_ref))


HANDLERS: dict[str, Callable[..., list[Json]]] = {
    "healthy": _PAYROLL.overtime_hours_series,
    "empty": lambda period_ref: [],
    "stale": _stale,
    "bare error": partial(failing, BARE),
    "instructive error": partial(failing, INSTRUCTIVE),
}


def answers_when(model: "Model", questions: Sequence[str], state: str) -> Answers:
    """`state` is one of `HANDLERS`."""
    toolbox = Toolbox([Tool.read(OVERTIME, HANDLERS[state])])
    return ask_each(model, questions, toolbox, state, lookup_failed=state != "healthy")


def truth(question: str) -> str:
    """What the service really holds for the period that a question names."""
    named = re.search(r"P-\d{4}-\d{4}", question)
    if not named or named[0] not in PERIODS:
        return "There is no such period."
    hours = {row["team"]: row["overtime_hours"] for row in _PAYROLL.overtime_hours_series(named[0])}
    return ", ".join(f"{team} {worked}" for team, worked in hours.items()) + f"; total {sum(hours.values())}"
