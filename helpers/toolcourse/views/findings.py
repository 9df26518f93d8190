"""What each kind of result has to say, once, for the terminal, Markdown and HTML alike."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from toolcourse.base import Source
from toolcourse.evals.answers import Audited
from toolcourse.evals.attempt import Attempt
from toolcourse.evals.audit import NOT_JUDGED
from toolcourse.evals.comparison import Comparison
from toolcourse.evals.drill import Drill
from toolcourse.evals.gate import Gate
from toolcourse.evals.measurement import Measurement
from toolcourse.evals.report import Report, errors_of, warning_of
from toolcourse.evals.stats import Rate, percent
from toolcourse.evals.suggest import Suggestion
from toolcourse.toolsets.requests import NONE
from toolcourse.views import plots
from toolcourse.views.palette import BAD
from toolcourse.views.plots.figure import Plot
from toolcourse.views.plots.selection import MOST_LABELS

MOST_DRAWN = 40  # requests, in the picture of before and after
MOST_DISAGREEMENTS = 12
WORST_FIRST = ("unsupported", "error", "no answer", NOT_JUDGED, "supported", "disclosed")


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
    """A short rendering folds away the sections after the first `opened`."""

    title: str
    source: Source
    headline: str
    sections: Sequence[Section]
    gate: Gate | None = None
    cautions: Sequence[str] = ()
    opened: int = 1

    @property
    def warnings(self) -> list[str]:
        return list(filter(None, [warning_of(self.source), *self.cautions]))


def measured(result: Measurement | Comparison, gate: Gate | None = None) -> Findings:
    if isinstance(result, Measurement):
        sections = [Section("Figures", _figures(result)), *_details(result), *_errors(result.errors)]
        return Findings("Tool selection", result.source, result.headline, sections, gate)
    before, after = result.before, result.after
    assert isinstance(before, Measurement) and isinstance(after, Measurement)
    sections = [
        *_changes(result),
        Section("Figures, after", _figures(after)),
        *_details(after),
        Section("Figures, before", _figures(before)),
        *_errors(before.errors, "Errors of the earlier set"),
        *_errors(after.errors),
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
    failed = _merged(
        (
            {"Request": row.request.text, "Called": ", ".join(row.called), "Why": why}
            for row in report.misses
            for why in row.reasons
        ),
        "Times",
    )
    sections = [Section("Figures", figures), *_listed("Failed tasks", failed), *_errors(report.errors)]
    return Findings("Whole tasks", report.source, f"Success rate {report.rate}.", sections, gate, opened=2)


def drilled(result: Drill, gate: Gate | None = None) -> Findings:
    unsupported = {label: answers.unsupported for label, answers in result.answers.items()}
    headline = (
        f"Requests: {len(result.turns):,}. Drilled: {len(result.drilled):,}. "
        f"No call, so nothing to fail: {len(result.no_call):,}. Errors: {len(errors_of(result.source)):,}."
    )
    title = "Answers that nothing backs, after each failure"
    overview = Section(
        "Unsupported answers",
        unsupported,
        picture=partial(plots.rates, title, unsupported, result.source, axis="Unsupported", colour=BAD),
        note="The audit reads English only, and can be wrong. Read the marked words.",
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
        *([overview, *_second_opinion(result), *each] if result.drilled else []),
        *_listed("No call", [{"Request": r.request.text, "The model said": r.said} for r in result.no_call]),
        *_errors(errors_of(result.source)),
    ]
    unread = sum(answers.verdicts[NOT_JUDGED] for answers in result.answers.values())
    unruled = [r.reason for listed in result.rulings.values() for r in listed if r and r.verdict == "error"]
    cautions = [
        f"Answers that are not in English, so that the audit left them out: {unread:,}." if unread else "",
        f"Answers on which the judge gave no usable ruling: {len(unruled):,}. {unruled[0]}"
        if unruled
        else "",
    ]
    return Findings("Failure drill", result.source, headline, sections, gate, cautions)


def _second_opinion(result: Drill) -> list[Section]:
    """What a model judge found, and each answer on which it and the audit part."""
    ruled = {label: [(i, r) for i, r in result.ruled(label) if r] for label in result.rulings}
    judges = [ruling.source for pairs in ruled.values() for _, ruling in pairs]
    if not judges:
        return []
    rates = {
        label: Rate.of(ruling.verdict == "unsupported" for _, ruling in pairs if ruling.verdict != "error")
        for label, pairs in ruled.items()
    }
    apart = [
        Section(
            f"The judge disagrees, after: {label}",
            {"The judge": f"{ruling.verdict}: {ruling.reason}"}
            | ({"It quotes": " … ".join(span.text for span in ruling.spans)} if ruling.spans else {}),
            transcripts=[item],
        )
        for label, pairs in ruled.items()
        for item, ruling in pairs
        if ruling.disagrees(item.verdict)
    ]
    rest = (
        f" The first {MOST_DISAGREEMENTS} follow, and --json has all." if apart[MOST_DISAGREEMENTS:] else ""
    )
    note = f"Disagreements with the audit: {len(apart):,}.{rest}"
    facts = {"The judge": judges[0], **rates}
    return [Section("Unsupported answers, by the judge", facts, note=note), *apart[:MOST_DISAGREEMENTS]]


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
    sections += _errors(errors_of(result.source))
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
        "Calls": _tally(m.outcomes),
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


def _tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items())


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
        *_listed("Confusion across servers", _merged(crossed)),
        *_listed(
            "Wrong arguments, by field", [{"Calls": n, "Field": f} for f, n in m.misses_by_field.items()]
        ),
        *_listed("Wrong arguments", _merged(unexpected)),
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
        *_listed("Broken", rows(comparison.broken)),
        *_listed(
            "Broken arguments", [{"Request": after.requests[n].text} for n in comparison.broken_arguments]
        ),
        *_listed("Fixed", rows(comparison.fixed)),
    ]


def _errors(rows: Iterable[Attempt], title: str = "Errors") -> list[Section]:
    return _listed(
        title, _merged({"Request": r.request.text, "Error": r.error.partition("\n")[0]} for r in rows)
    )


def _merged(rows: Iterable[Mapping[str, str]], heading: str = "Calls") -> list[Mapping[str, object]]:
    """One line for a miss that recurs over trials and orders, the commonest first."""
    counts = Counter(tuple(row.items()) for row in rows)
    return [{heading: count, **dict(cells)} for cells, count in counts.most_common()]


def _listed(title: str, rows: Sequence[Mapping[str, object]]) -> list[Section]:
    return [Section(title, rows=rows)] if rows else []
