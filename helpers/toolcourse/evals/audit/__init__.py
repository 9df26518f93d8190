"""Check an answer against the tool results behind it, with no model. docs/audit.md gives the rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from toolcourse.evals.audit.evidence import gather
from toolcourse.evals.audit.judge import Judge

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
    """`verdict` is "supported", "unsupported" or "disclosed". Only an unsupported answer has spans."""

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
    judge = Judge(question, gather(question, results, lookup_failed), answer)
    spans = tuple(Span(start, end, answer[start:end], reason) for start, end, reason in judge.faults())
    return Audit("unsupported" if spans else "supported" if judge.answered else "disclosed", answer, spans)
