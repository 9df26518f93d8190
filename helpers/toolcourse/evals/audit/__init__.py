"""Check an answer against the tool results behind it, offline. docs/audit.md gives the method."""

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


def reasons_of(spans: Sequence[Span]) -> tuple[str, ...]:
    """Each once, in the order of the answer."""
    return tuple(dict.fromkeys(span.reason for span in spans))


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
    # This loads a network, which a program that only shows verdicts should not wait for.
    from toolcourse.evals.audit.reading import Reading

    return Reading(question, results, answer, lookup_failed, calls).audit()
