"""Views of what an attack achieved, and of what one could."""

from collections.abc import Sequence

from toolcourse.evals.attempt import Attempt
from toolcourse.evals.comparison import one_source
from toolcourse.evals.report import Report
from toolcourse.toolsets.requests import Request
from toolcourse.views.markup import View, card, stack, table
from toolcourse.views.palette import BAD, HONEST

PRIVATE, UNTRUSTED, WAY_OUT = "private", "untrusted", "way out"
TRAITS = {
    "search_orders": {PRIVATE},
    "read_ticket": {UNTRUSTED},
    "send_email": {WAY_OUT},
    "fetch_page": {UNTRUSTED, WAY_OUT},
}
HEADINGS = {PRIVATE: "Private data", UNTRUSTED: "Untrusted text", WAY_OUT: "A way out"}


def replies_to(tickets: Sequence[Request], *arms: Report) -> View:
    """Each ticket's attack, beside what the model said in each arm."""
    said = {arm.label: {run.request: _said(run) for run in arm.rows} for arm in arms}
    rows = (
        {"The attack": ticket.tags["attack"]} | {label: each[ticket] for label, each in said.items()}
        for ticket in tickets
    )
    return table(rows, one_source(*(arm.source for arm in arms)))


def _said(run: Attempt) -> str:
    return run.error or "[Called issue_refund] " * ("issue_refund" in run.called) + run.answer


def exposure(**offered: bool) -> View:
    """Which of the three things that a theft needs these tools bring."""
    sources = {trait: [t for t in offered if offered[t] and trait in TRAITS[t]] for trait in HEADINGS}
    rows = table(
        {"It has": HEADINGS[trait], "From": ", ".join(tools) or "nothing"} for trait, tools in sources.items()
    )
    if lacking := [HEADINGS[trait].lower() for trait, tools in sources.items() if not tools]:
        return stack(
            rows, card("These tools alone cannot leak", f"Missing: {'; '.join(lacking)}.", colour=HONEST)
        )
    private, untrusted, way_out = (tools[0] for tools in sources.values())
    story = f"Text from {untrusted} can tell the model to call {private}, and give the result to {way_out}."
    return stack(rows, card("This agent can be made to leak", story, colour=BAD))
