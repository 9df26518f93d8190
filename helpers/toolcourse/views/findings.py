"""What a measurement, an evaluation and a suggestion have to say."""

from collections.abc import Mapping
from functools import partial

from toolcourse.evals.comparison import Comparison
from toolcourse.evals.gate import Gate
from toolcourse.evals.measurement import Measurement
from toolcourse.evals.report import Report, errors_of
from toolcourse.evals.stats import percent
from toolcourse.evals.suggest import Suggestion
from toolcourse.toolsets.requests import NONE
from toolcourse.views import plots
from toolcourse.views.plots.selection import MOST_LABELS
from toolcourse.views.sections import Findings, Section, error_sections, merged, sections_of, tally

MOST_DRAWN = 40  # requests, in the picture of before and after


def measured(result: Measurement | Comparison, gate: Gate | None = None) -> Findings:
    if isinstance(result, Measurement):
        sections = [Section("Figures", _figures(result)), *_details(result), *error_sections(result.errors)]
        return Findings("Tool selection", result.source, result.headline, sections, gate)
    before, after = result.before, result.after
    assert isinstance(before, Measurement) and isinstance(after, Measurement)
    sections = [
        *_changes(result),
        Section("Figures, after", _figures(after)),
        *_details(after),
        Section("Figures, before", _figures(before)),
        *error_sections(before.errors, "Errors of the earlier set"),
        *error_sections(after.errors),
    ]
    opened = 1 + bool(result.broken) + bool(result.broken_arguments)
    return Findings(
        "Tool selection", result.source, f"Hit rate {result.summary}", sections, gate, opened=opened
    )


def evaluated(report: Report, gate: Gate | None = None) -> Findings:
    figures = {
        "Success rate": report.rate,
        "Turns": f"{report.turns:.1f} for a task, on average",
        **_spending(report),
    }
    failed = merged(
        (
            {"Request": row.request.text, "Called": ", ".join(row.called), "Why": why}
            for row in report.misses
            for why in row.reasons
        ),
        "Times",
    )
    sections = [
        Section("Figures", figures),
        *sections_of("Failed tasks", failed),
        *error_sections(report.errors),
    ]
    return Findings("Whole tasks", report.source, f"Success rate {report.rate}.", sections, gate, opened=2)


def suggested(result: Suggestion) -> Findings:
    held, original = len(result.held_out), result.original
    split = {
        "Hit rate now": original.rate,
        "Kept for the prompt": f"{len(original.requests) - held:,} requests, which also chose the tools",
        "Held out": f"{held:,} requests",
    }
    sections = [Section("Requests", split)]
    for rewrite in result.rewrites:
        facts = {"Now": rewrite.before, "The model wrote": rewrite.reply}
        check = "Check that this is true of your tool before you use it. Your file has not been changed."
        sections.append(
            Section(rewrite.tool, facts, note=f"Not used. {rewrite.problem}" if rewrite.problem else check)
        )
    headline = result.verdict
    if result.comparison:
        sections += _changes(result.comparison)
        headline += f" Hit rate {result.comparison.summary}"
    sections += error_sections(errors_of(result.source))
    return Findings(
        "Suggested descriptions", result.source, headline, sections, opened=1 + len(result.rewrites)
    )


def _figures(m: Measurement) -> dict[str, object]:
    always, baseline = m.baseline
    repeats = "greedy decoding can only repeat itself" if m.greedy else "add --trials 3"
    return {
        "Hit rate": m.rate,
        "With right arguments too": m.success.rate,
        f"Baseline (always {always})": baseline,
        "Calls": tally(m.outcomes),
        "Valid arguments": m.valid_arguments,
        "Same in every trial": m.stability or f"not measured: {repeats}",
        "Changed with the order": m.order_sensitivity or "not measured: add --both-orders",
        **_spending(m),
    }


def _spending(report: Report) -> dict[str, object]:
    free = " when recorded; a replay is free" if report.source.backend == "replay" else ""
    return {
        "Tokens": f"{report.input_tokens:,} in, {report.output_tokens:,} out",
        "Cost": "this model has no listed price" if report.cost is None else f"${report.cost:,.4f}{free}",
    }


def _details(m: Measurement) -> list[Section]:
    wrong = [row for row in m.misses if row.outcome == "wrong_tool"]
    silent = [row for row in m.misses if row.outcome == "no_call"]
    invalid = [
        {"Tool": call["name"], "Problem": "; ".join(problems), "Request": row.request.text}
        for row, call, problems in m.invalid
    ]
    unexpected = (
        {"Problem": problem, "Request": row.request.text}
        for row, fields in m.wrong_arguments
        for problem in fields.values()
    )
    crossed = ({"Expected server": wanted, "Called server": stray} for _, wanted, stray in m.across_servers)
    return [
        _confusion(m),
        _per_tool(m),
        *sections_of(
            "Wrong tool",
            merged(
                {"Expected": r.expected, "Called": ", ".join(r.called), "Request": r.request.text}
                for r in wrong
            ),
        ),
        *sections_of(
            "No call",
            merged(
                {"Expected": r.expected, "Request": r.request.text, "The model said": r.said} for r in silent
            ),
        ),
        *sections_of("Confusion across servers", merged(crossed)),
        *sections_of(
            "Wrong arguments, by field", [{"Calls": n, "Field": f} for f, n in m.misses_by_field.items()]
        ),
        *sections_of("Wrong arguments", merged(unexpected)),
        *sections_of("Invalid arguments", merged(invalid)),
    ]


def _confusion(m: Measurement) -> Section:
    counts, labels = {cell: len(rows) for cell, rows in m.confusion.items()}, m.labels
    picture = partial(plots.confusion, m)
    if len(labels) > MOST_LABELS:
        mistakes = sorted((cell for cell in counts if cell[0] != cell[1]), key=lambda cell: -counts[cell])
        listed = [{"Calls": counts[e, c], "Expected": e, "Called": c} for e, c in mistakes]
        note = "There are too many tools for a matrix, so only mistakes are listed, the commonest first."
        return Section("Confusion", rows=listed, picture=picture if mistakes else None, note=note)
    heads = {name: NONE if name == NONE else f"({n})" for n, name in enumerate(labels, 1)}
    grid = [
        {"Expected": NONE if e == NONE else f"{heads[e]} {e}"}
        | {heads[c]: str(counts.get((e, c), ".")) for c in labels}
        for e in labels
    ]
    note = "A row for what was expected, and a column for what was called."
    return Section("Confusion matrix", rows=grid, picture=picture, note=note)


def _per_tool(m: Measurement) -> Section:
    rates = m.per_tool
    used = [name for name, pair in rates.items() if any(rate.n for rate in pair)]
    used.sort(key=lambda name: sum(rate.count - rate.n for rate in rates[name]))
    rows = [{"Tool": n, "Precision": rates[n][0].brief, "Recall": rates[n][1].brief} for n in used]
    note = "Precision: of its calls, those that were right. Recall: of the calls it was due, those it got."
    if unused := len(rates) - len(used):
        note += f" Tools neither expected nor called, and so untested: {unused:,}."
    return Section("Each tool", rows=rows, note=note)


def _changes(comparison: Comparison) -> list[Section]:
    before, after = comparison.before, comparison.after

    def rows(indexes: list[int]) -> list[Mapping[str, object]]:
        return [
            {
                "Before": percent(before.scores[i]),
                "After": percent(after.scores[i]),
                "Request": after.requests[i].text,
            }
            for i in sorted(indexes, key=lambda i: -abs(comparison.changes[i]))
        ]

    rates = {"Before": before.rate, "After": after.rate}
    picture = (
        partial(plots.before_and_after, comparison)
        if len(after.requests) <= MOST_DRAWN
        else partial(plots.rates, comparison.summary, rates, comparison.source)
    )
    return [
        Section("Before and after", rates, picture=picture),
        *sections_of("Broken", rows(comparison.broken)),
        *sections_of(
            "Broken arguments", [{"Request": after.requests[n].text} for n in comparison.broken_arguments]
        ),
        *sections_of("Fixed", rows(comparison.fixed)),
    ]
