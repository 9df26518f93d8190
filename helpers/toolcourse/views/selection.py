"""Tables of tools, requests and calls, and how a report shows itself in a notebook."""

from collections.abc import Iterable, Sequence

from markupsafe import Markup

from toolcourse.base import Json, Source
from toolcourse.evals.attempt import Attempt
from toolcourse.evals.comparison import Comparison, one_source
from toolcourse.evals.measurement import Measurement
from toolcourse.evals.report import Report, warning_of
from toolcourse.evals.stats import percent
from toolcourse.toolsets.requests import NONE, Request
from toolcourse.views.markup import View, answered_by, card, chip, fill, folded, html, mono, stack, table
from toolcourse.views.palette import BAD, GOOD, WARN

MOST_MISSES = 100


def tool_table(tools: Sequence[Json]) -> View:
    """Each tool's name and description."""
    return table({"Name": mono(t.get("name")), "Description": t.get("description", "")} for t in tools)


def request_table(requests: Sequence[Request]) -> View:
    """Each request, with the tool expected and its tags."""
    return table(
        {"Request": request.text, "Expected": mono(" or ".join(request.expected) or NONE)}
        | {name.capitalize(): value for name, value in request.tags.items()}
        for request in requests
    )


def call_table(rows: Iterable[Attempt], source: Source) -> View:
    """One line for each call to the model."""
    listed = list(rows)
    orders = any(row.swapped for row in listed)
    lines = (
        {"Request": row.request.text, **{name.capitalize(): tag for name, tag in row.request.tags.items()}}
        | ({"Order": "swapped" if row.swapped else "as given"} if orders else {})
        | {"Expected": mono(row.expected), "The model": _did(row), "Outcome": chip(row.outcome)}
        for row in listed
    )
    return table(lines, source)


def _did(row: Attempt) -> Markup:
    return mono(", ".join(row.called)) if row.calls else html(row.error or f"said “{row.said}”")


def flipped(comparison: Comparison) -> View:
    """The requests whose score changed, the broken ones first."""
    before, after = comparison.before, comparison.after
    return table(
        {
            "Change": chip(label, colour),
            "Request": after.requests[index].text,
            "Score": f"{percent(before.scores[index])} → {percent(after.scores[index])}",
        }
        for label, colour, indexes in (("broken", BAD, comparison.broken), ("fixed", GOOD, comparison.fixed))
        for index in indexes
    )


def summary(measurement: Measurement) -> Markup:
    counts = (fill("{} {}", count, chip(name)) for name, count in measurement.outcomes.items() if count)
    return fill("<p>Hit rate: {}</p><p>Tries: {}</p>", measurement.rate, Markup(" &nbsp; ").join(counts))


def reports_compared(*reports: Report) -> View:
    """A line for each report: its rate, and what an attempt took."""
    source = one_source(*(report.source for report in reports))
    lines = (
        {"": report.label, report.measure: report.rate}
        | {"Turns": f"{report.turns:.1f}", "Tokens": f"{report.tokens:,.0f}"}
        for report in reports
    )
    return stack(warned(source), table(lines, source))


def warned(source: Source) -> View | None:
    """What stands above any result that has errors."""
    return card("Incomplete", warning, colour=WARN) if (warning := warning_of(source)) else None


@html.register
def _report(report: Report) -> Markup:
    title = f"{report.label}. {report.measure}" if report.label else report.measure
    misses = [
        {"Request": row.request.text, "Called": mono(", ".join(row.called)) if row.calls else "nothing"}
        | {"The model said": row.said, "Why": " ".join(row.reasons)}
        for row in report.misses[:MOST_MISSES]
    ]
    first = f" (the first {MOST_MISSES})" if report.misses[MOST_MISSES:] else ""
    return stack(
        warned(report.source),
        fill("<p>{}: {}</p>", title, report.rate),
        f"Turns: {report.turns:.1f}. Tokens: {report.tokens:,.0f}. Both are means for an attempt.",
        folded(f"Misses: {len(report.misses):,}{first}", table(misses)) if misses else None,
        answered_by(report.source),
    ).markup


@html.register
def _measurement(measurement: Measurement) -> Markup:
    return stack(warned(measurement.source), summary(measurement), answered_by(measurement.source)).markup


@html.register
def _comparison(comparison: Comparison) -> Markup:
    source, moved = comparison.source, len(comparison.fixed) + len(comparison.broken)
    changes = folded(f"Requests that changed: {moved:,}", flipped(comparison)) if moved else None
    return stack(warned(source), comparison.summary, changes, answered_by(source)).markup
