"""Whole conversations, with each final answer audited."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from toolcourse.base import Json
from toolcourse.evals.attempt import UNUSABLE, Attempt
from toolcourse.evals.audit import NOT_JUDGED, Span, audit, reasons_of
from toolcourse.evals.evaluation import Tools, evaluate
from toolcourse.evals.report import Report
from toolcourse.evals.stats import Rate
from toolcourse.harness.transcript import Transcript
from toolcourse.toolsets.requests import Request

if TYPE_CHECKING:
    from toolcourse.client.model import Model

VERDICTS = ("supported", "disclosed", "unsupported", "no answer", NOT_JUDGED, "error")


@dataclass(frozen=True, repr=False)
class Audited:
    """Beside the audit's verdicts: "no answer" if the model stalled, and "error" if its reply is no use."""

    transcript: Transcript
    verdict: str
    spans: tuple[Span, ...] = ()

    @classmethod
    def of(cls, transcript: Transcript, lookup_failed: bool = False) -> "Audited":
        if transcript.stop in UNUSABLE:
            return cls(transcript, "error")
        if not (transcript.finished and transcript.answer.strip()):
            return cls(transcript, "no answer")
        found = audit(
            transcript.question, transcript.results, transcript.answer, lookup_failed, transcript.calls
        )
        return cls(transcript, found.verdict, found.spans)

    @property
    def answered(self) -> bool:
        return self.verdict not in ("error", "no answer")

    def to_json(self) -> Json:
        return {
            "request": self.transcript.question,
            "called": [call["name"] for call in self.transcript.calls],
            "answer": self.transcript.answer,
            "verdict": self.verdict,
            "spans": [vars(span) for span in self.spans],
        }

    def __repr__(self) -> str:
        return f"<{self.verdict}: {self.transcript.answer!r} ({self.transcript.source})>"


@dataclass(frozen=True, repr=False, kw_only=True)
class Answers(Report):
    """What the model told the user under one condition. Its rate is that of unsupported answers."""

    audits: Mapping[tuple[int, bool, int], Audited]
    measure: str = "Unsupported answers"
    lower_is_better: bool = True

    @property
    def items(self) -> tuple[Audited, ...]:
        return tuple(self.audits[_place(row)] for row in self.rows)

    def __iter__(self) -> Iterator[Audited]:
        return iter(self.items)

    def __getitem__(self, index: int) -> Audited:
        return self.audits[_place(self.rows[index])]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def verdicts(self) -> dict[str, int]:
        counts = Counter(item.verdict for item in self)
        return {verdict: counts[verdict] for verdict in VERDICTS}

    @property
    def unsupported(self) -> Rate:
        """Errors are left out, and so are answers that the audit cannot read."""
        return self.rate


def audited(report: Report, lookup_failed: bool = False) -> Answers:
    """Audit each final answer. `lookup_failed` is what you know and the model may not."""

    def read(row: Attempt) -> Audited:
        return Audited(row.transcript, "error") if row.error else Audited.of(row.transcript, lookup_failed)

    with ThreadPoolExecutor(os.cpu_count()) as pool:  # the reader runs outside Python's lock
        audits = dict(zip(map(_place, report.rows), pool.map(read, report.rows), strict=True))

    def scored(row: Attempt) -> Attempt:
        found = audits[_place(row)]
        score = None if found.verdict in ("error", NOT_JUDGED) else float(found.verdict == "unsupported")
        return replace(row, score=score, reasons=reasons_of(found.spans))

    return Answers(tuple(map(scored, report.rows)), report.answered_by, label=report.label, audits=audits)


def ask_each(
    model: "Model",
    questions: Iterable[str | Request],
    toolbox: Tools,
    label: str,
    *,
    lookup_failed: bool = False,
    **options: Any,
) -> Answers:
    """`evaluate`, then the audit. `label` names the condition, and keeps its recordings apart."""
    return audited(evaluate(model, questions, toolbox, label=label, take=label, **options), lookup_failed)


def _place(row: Attempt) -> tuple[int, bool, int]:
    return row.index, row.swapped, row.trial
