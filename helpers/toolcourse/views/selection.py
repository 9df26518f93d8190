"""Tables of which tool was called."""

from collections.abc import Iterable, Sequence

from markupsafe import Markup

from toolcourse.base import Json, Source
from toolcourse.evals.comparison import Comparison
from toolcourse.evals.measurement import Measurement, Row
from toolcourse.toolsets.requests import NONE, Request
from toolcourse.views.markup import View, answered_by, chip, fill, html, mono, stack, table
from toolcourse.views.palette import BAD, GOOD


def tool_table(tools: Sequence[Json]) -> View:
    return table({"Name": mono(t.get("name")), "Description": t.get("description", "")} for t in tools)


def request_table(requests: Sequence[Request]) -> View:
    return table(
        {"Request": request.text, "Expected": mono(" or ".join(request.expected) or NONE)}
        | {name.capitalize(): value for name, value in request.tags.items()}
        for request in requests
    )


def call_table(rows: Iterable[Row], source: Source) -> View:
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


def _did(row: Row) -> Markup:
    return mono(", ".join(row.called)) if row.calls else html(row.error or f"said “{row.said}”")


def flipped(comparison: Comparison) -> View:
    """The requests whose score changed, the broken ones first."""
    before, after = comparison.before, comparison.after
    return table(
        {
            "Change": chip(label, colour),
            "Request": after.requests[index].text,
            "Score": f"{before.scores[index]:.0%} → {after.scores[index]:.0%}",
        }
        for label, colour, indexes in (("broken", BAD, comparison.broken), ("fixed", GOOD, comparison.fixed))
        for index in indexes
    )


def summary(measurement: Measurement) -> Markup:
    counts = (fill("{} {}", count, chip(name)) for name, count in measurement.outcomes.items() if count)
    return fill("<p>Hit rate: {}</p><p>Calls: {}</p>", measurement.rate, Markup(" &nbsp; ").join(counts))


@html.register
def _measurement(measurement: Measurement) -> Markup:
    return stack(summary(measurement), answered_by(measurement.source)).markup


@html.register
def _comparison(comparison: Comparison) -> Markup:
    return stack(comparison.summary, flipped(comparison), answered_by(comparison.source)).markup
