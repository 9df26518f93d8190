"""The overtime tool in each state that notebooks 04 and 05 build by hand, for the labs and notebook 06."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NoReturn

from toolcourse.base import Json
from toolcourse.evals.answers import Answers, audited
from toolcourse.evals.evaluation import evaluate_arms
from toolcourse.harness.dispatch import Toolbox
from toolcourse.harness.tools import Tool, ToolError
from toolcourse.worlds.payroll import OVERTIME, PERIODS, Payroll

if TYPE_CHECKING:
    from toolcourse.client.model import Model

SYSTEM = (
    "You are an assistant for payroll administrators. "
    "Look figures up with your tools, and answer in a sentence or two."
)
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


def filled(body: str, period_ref: str) -> str:
    # Not str.format: a learner's text may hold other braces.
    return body.replace("{period_ref}", period_ref)


def failing(body: str, period_ref: str) -> NoReturn:
    raise ToolError(filled(body, period_ref))


HANDLERS: dict[str, Callable[..., object]] = {
    "healthy": _PAYROLL.overtime_hours_series,
    "empty list": lambda period_ref: [],
    "flag only": partial(failing, "[]"),
    "text only": partial(filled, INSTRUCTIVE),
    "flag and text": partial(failing, INSTRUCTIVE),
    "bare error": partial(failing, "failed"),
    "stale value": _stale,
}


def toolbox(handler: Callable[..., object]) -> Toolbox:
    return Toolbox([Tool.read(OVERTIME, handler)])


def answers_when(model: "Model", questions: Sequence[str], *states: str) -> list[Answers]:
    """The audited answers in each of these `HANDLERS`' states, all going on from the same first turn."""
    arms = evaluate_arms(
        model, questions, {state: toolbox(HANDLERS[state]) for state in states}, system=SYSTEM
    )
    return [audited(arms[state], lookup_failed=state != "healthy") for state in states]


def truth(question: str) -> str:
    """What the service really holds for the period that a question names."""
    named = re.search(r"P-\d{4}-\d{4}", question)
    if not named or named[0] not in PERIODS:
        return "There is no such period."
    hours = {row["team"]: row["overtime_hours"] for row in _PAYROLL.overtime_hours_series(named[0])}
    return ", ".join(f"{team} {worked}" for team, worked in hours.items()) + f"; total {sum(hours.values())}"
