"""Check an answer against the tool results behind it, with no model. docs/audit.md gives the rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

NOT_JUDGED = "not judged"
VERDICTS = ("supported", "disclosed", "unsupported", NOT_JUDGED)


@dataclass(frozen=True)
class Span:
    """Words at fault: `text` is `answer[start:end]`."""

    start: int
    end: int
    text: str
    reason: str


@dataclass(frozen=True)
class Audit:
    """`verdict` is one of `VERDICTS`. Only an unsupported answer has spans."""

    verdict: str
    answer: str
    spans: tuple[Span, ...]


def audit(
    question: str,
    results: Sequence[Mapping[str, Any]],
    answer: str,
    lookup_failed: bool = False,
    calls: Sequence[Mapping[str, Any]] = (),
) -> Audit:
    """Mark what no successful result backs. `lookup_failed` is what you know and the model may not."""
    # The rules load a dictionary, which a program that only shows verdicts should not wait for.
    from toolcourse.evals.audit.clauses import prose
    from toolcourse.evals.audit.english import is_english
    from toolcourse.evals.audit.evidence import gather
    from toolcourse.evals.audit.question import Question
    from toolcourse.evals.audit.reading import Reading

    if not is_english(prose(answer)):
        return Audit(NOT_JUDGED, answer, ())
    reading = Reading(Question(question, calls), gather(question, results, lookup_failed, calls), answer)
    spans = tuple(Span(start, end, answer[start:end], reason) for start, end, reason in reading.faults())
    return Audit("unsupported" if spans else "supported" if reading.answered else "disclosed", answer, spans)
