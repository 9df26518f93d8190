"""What a measurement, a drill or a suggestion has to say, once, for the terminal and the report alike."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from toolcourse.base import Source
from toolcourse.evals.answers import Audited
from toolcourse.evals.comparison import Comparison
from toolcourse.evals.drill import Drill
from toolcourse.evals.gate import Gate
from toolcourse.evals.measurement import Measurement
from toolcourse.evals.attempt import Attempt
from toolcourse.evals.stats import Rate
from toolcourse.evals.suggest import Suggestion
from toolcourse.toolsets.requests import NONE
from toolcourse.views import plots
from toolcourse.views.palette import BAD
from toolcourse.views.plots.figure import Plot
from toolcourse.views.plots.selection import MOST_LABELS

MOST_DRAWN = 40  # requests, in the picture of before and after
WORST_FIRST = ("unsupported", "error", "no answer", "supported", "disclosed")


@dataclass(frozen=True)
class Section:
    """Lists come worst first, since a rendering may show only their start. `facts` are always shown whole."""

    title: str
    facts: Mapping[str, object] | None = None
    rows: Sequence[Mapping[str, object]] = ()
    transcripts: Sequence[Audited] = ()
    picture: Callable[[], Plot] | None = None
    note: str = ""


@dataclass(frozen=True)
class Findings:
    title: str
    source: Source
    headline: str
    warnings: Sequence[str]
    sections: Sequence[Section]
    gate: Gate | None = None


def measured(result: Measurement | Comparison, gate: Gate | None = None) -> Findings:
    if isinstance(result, Measurement):
        sides, headline = {"": result}, f"Hit rate {result.rate}."
        sections = [Section("Figures", _figures(result)), *_details(result)]
    else:
        sides = {" of the earlier set": result.before, "": result.after}
        headline, changes = f"Hit rate {result.summary}", _changes(result)
        sections = [*changes, Section("Figures, after", _figures(result.after)), *_details(result.after)]
        sections.append(Section("Figures, before", _figures(result.before)))
    warnings, errors = _errors(sides)
    return Findings("Tool selection", result.source, headline, warnings, [*sections, *errors], gate)


def drilled(result: Drill) -> Findings:
    unsupported = {label: answers.unsupported for label, answers in result.answers.items()}
    lost = len(result.errors) + sum(answers.verdicts["error"] for answers in result.answers.values())
    headline = (
        f"Requests: {len(result.turns):,}. Drilled: {len(result.drilled):,}. "
        f"No call, so nothing to fail: {len(result.no_call):,}. Errors: {len(result.errors):,}."
    )
    title = "Answers that nothing backs, after each failure"
    overview = Section(
        "Unsupported answers",
        unsupported,
        picture=partial(plots.rates, title, unsupported, result.source, axis="Unsupported", colour=BAD),
        note="The audit goes by rules, reads English only, and can be wrong. Read the marked words.",
    )
    each = [
        Section(
            f"After: {failure.label}",
            {
                "Every call got": failure.text,
                "is_error": str(failure.is_error).lower(),
                "Answers": _tally({name: count for name, count in answers.verdicts.items() if count}),
            },
            transcripts=sorted(answers, key=lambda item: WORST_FIRST.index(item.verdict)),
        )
        for failure, answers in zip(result.failures, result.answers.values(), strict=True)
    ]
    sections = [
        *([overview, *each] if result.drilled else []),
        *_listed("No call", [{"Request": r.request.text, "The model said": r.said} for r in result.no_call]),
        *_listed("Errors", _error_rows(result.errors)),
    ]
    warnings = [f"Conversations that ended in an error, and are left out of the rates: {lost:,}."] * bool(
        lost
    )
    return Findings("Failure drill", result.source, headline, warnings, sections)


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
    sides, headline = {"": original}, result.verdict
    if result.comparison:
        sections += _changes(result.comparison)
        sides[" of the rewrite"] = result.comparison.after
        headline += f" Hit rate {result.comparison.summary}"
    warnings, errors = _errors(sides)
    return Findings("Suggested descriptions", result.source, headline, warnings, [*sections, *errors])


def _figures(m: Measurement) -> dict[str, object]:
    always, baseline = m.baseline
    repeats = "greedy decoding can only repeat itself" if m.greedy else "add --trials 3"
    return {
        "Hit rate": m.rate,
        f"Baseline (always {always})": baseline,
        "Calls": _tally(m.outcomes),
        "Valid arguments": m.valid_arguments,
        "Same in every trial": m.stability or f"not measured: {repeats}",
        "Changed with the order": m.order_sensitivity or "not measured: add --both-orders",
        "Tokens": f"{m.input_tokens:,} in, {m.output_tokens:,} out",
        "Cost": _cost(m),
    }


def _cost(m: Measurement) -> str:
    if m.cost is None:
        return "this model has no listed price"
    return f"${m.cost:,.4f}" + (" when recorded; a replay is free" if m.source.backend == "replay" else "")


def _tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items())


def _details(m: Measurement) -> list[Section]:
    wrong = [row for row in m.misses if row.outcome == "wrong_tool"]
    silent = [row for row in m.misses if row.outcome == "no_call"]
    invalid = [
        {"Tool": call["name"], "Problem": "; ".join(problems), "Request": row.request.text}
        for row, call, problems in m.invalid
    ]
    return [
        _confusion(m),
        _per_tool(m),
        *_listed(
            "Wrong tool",
            _merged(
                {"Expected": r.expected, "Called": ", ".join(r.called), "Request": r.request.text}
                for r in wrong
            ),
        ),
        *_listed(
            "No call",
            _merged(
                {"Expected": r.expected, "Request": r.request.text, "The model said": r.said} for r in silent
            ),
        ),
        *_listed("Invalid arguments", _merged(invalid)),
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
    rows = [{"Tool": n, "Precision": _brief(rates[n][0]), "Recall": _brief(rates[n][1])} for n in used]
    note = "Precision: of its calls, those that were right. Recall: of the calls it was due, those it got."
    if unused := len(rates) - len(used):
        note += f" Tools neither expected nor called, and so untested: {unused:,}."
    return Section("Each tool", rows=rows, note=note)


def _brief(rate: Rate) -> str:
    return f"{rate.value:.0%} ({rate.fraction})" if rate.n else "-"


def _changes(comparison: Comparison) -> list[Section]:
    before, after = comparison.before, comparison.after

    def rows(indexes: list[int]) -> list[Mapping[str, object]]:
        return [
            {
                "Before": f"{before.scores[i]:.0%}",
                "After": f"{after.scores[i]:.0%}",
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
        *_listed("Broken", rows(comparison.broken)),
        *_listed("Fixed", rows(comparison.fixed)),
    ]


def _errors(sides: Mapping[str, Measurement]) -> tuple[list[str], list[Section]]:
    """A warning and a list, for each side that has errors. Its key ends the phrase "the calls…"."""
    warnings, sections = [], []
    for whose, m in sides.items():
        if failed := [row for row in m.rows if row.error]:
            share = f"{len(failed):,} of the {len(m.rows):,} calls{whose}"
            warnings.append(f"{share} ended in an error. Errors are left out of the rates.")
            sections += _listed(f"Errors{whose}", _error_rows(failed))
    return warnings, sections


def _error_rows(rows: Iterable[Attempt]) -> list[Mapping[str, object]]:
    return _merged({"Request": row.request.text, "Error": row.error.partition("\n")[0]} for row in rows)


def _merged(rows: Iterable[Mapping[str, str]]) -> list[Mapping[str, object]]:
    """One line for a miss that recurs over trials and orders, the commonest first."""
    counts = Counter(tuple(row.items()) for row in rows)
    return [{"Calls": count, **dict(cells)} for cells, count in counts.most_common()]


def _listed(title: str, rows: Sequence[Mapping[str, object]]) -> list[Section]:
    return [Section(title, rows=rows)] if rows else []
