"""What a drill has to say."""

from functools import partial

from toolcourse.evals.audit import NOT_JUDGED
from toolcourse.evals.drill import Drill
from toolcourse.evals.gate import Gate
from toolcourse.evals.report import errors_of
from toolcourse.evals.stats import Rate
from toolcourse.views import plots
from toolcourse.views.palette import BAD
from toolcourse.views.sections import Findings, Section, error_sections, sections_of, tally

MOST_DISAGREEMENTS = 12
WORST_FIRST = ("unsupported", "error", "no answer", NOT_JUDGED, "supported", "disclosed")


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
                "Answers": tally({name: count for name, count in answers.verdicts.items() if count}),
            },
            transcripts=sorted(answers, key=lambda item: WORST_FIRST.index(item.verdict)),
        )
        for failure, answers in zip(result.failures, result.answers.values(), strict=True)
    ]
    sections = [
        *([overview, *_second_opinion(result), *each] if result.drilled else []),
        *sections_of(
            "No call", [{"Request": r.request.text, "The model said": r.said} for r in result.no_call]
        ),
        *error_sections(errors_of(result.source)),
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
