"""Findings as one HTML file, and as a notebook shows them."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from markupsafe import Markup

from toolcourse.evals.drill import Drill
from toolcourse.evals.suggest import Suggestion
from toolcourse.views.drills import drilled
from toolcourse.views.findings import suggested
from toolcourse.views.markup import View, answered_by, card, fill, folded, html, small, stack, table
from toolcourse.views.page import page
from toolcourse.views.palette import BAD, HONEST, WARN
from toolcourse.views.sections import Findings, Section
from toolcourse.views.transcripts import conversation

OPEN_ROWS, OPEN_TRANSCRIPTS = 15, 3
MOST_FOLDED = 1000  # keeps the file quick to open
T = TypeVar("T")


def render(findings: Findings) -> str:
    return page(findings.title, view(findings, pictures=True))


def view(findings: Findings, pictures: bool = False) -> View:
    """A notebook gets no pictures inside its HTML, since their bytes differ from machine to machine."""
    gate = findings.gate
    return stack(
        card(findings.headline, answered_by(findings.source)),
        None if gate is None else card(str(gate), colour=HONEST if gate.passed else BAD),
        *(card(warning, colour=WARN) for warning in findings.warnings),
        *(_section(section, pictures) for section in findings.sections),
    )


def _section(section: Section, pictures: bool) -> View:
    facts = Markup().join(
        fill('<tr><th>{}</th><td class="said">{}</td></tr>', *fact) for fact in (section.facts or {}).items()
    )
    return stack(
        fill("<h3>{}</h3>", section.title),
        section.picture() if pictures and section.picture else None,
        facts and fill("<table>{}</table>", facts),
        _long(section.rows, OPEN_ROWS, table),
        _long(section.transcripts, OPEN_TRANSCRIPTS, lambda items: stack(*map(conversation, items))),
        section.note and small(section.note),
    )


def _long(items: Sequence[T], opened: int, show: Callable[[Sequence[T]], View]) -> View:
    rest = items[opened:]
    beyond = f"The last {len(rest) - MOST_FOLDED:,} are only in --json." if len(rest) > MOST_FOLDED else ""
    return stack(
        show(items[:opened]) if items else None,
        folded(f"{len(rest):,} more", show(rest[:MOST_FOLDED]), beyond) if rest else None,
    )


@html.register
def _drill(result: Drill) -> Markup:
    return view(drilled(result)).markup


@html.register
def _suggestion(result: Suggestion) -> Markup:
    return view(suggested(result)).markup
