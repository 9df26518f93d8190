"""Whole conversations, with each final answer audited."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from toolcourse.base import Json, Source
from toolcourse.evals.audit import Span, audit
from toolcourse.evals.selection import CUT_OFF
from toolcourse.evals.stats import Rate
from toolcourse.harness.loop import Dispatches, run
from toolcourse.harness.transcript import Transcript

if TYPE_CHECKING:
    from toolcourse.client.model import Model

VERDICTS = ("supported", "disclosed", "unsupported", "no answer", "error")


@dataclass(frozen=True, repr=False)
class Audited:
    """Beside the audit's verdicts: "no answer" if the model stalled, and "error" if its reply was cut off."""

    transcript: Transcript
    verdict: str
    spans: tuple[Span, ...] = ()

    @classmethod
    def of(cls, transcript: Transcript, lookup_failed: bool = False) -> "Audited":
        if transcript.stop in CUT_OFF:
            return cls(transcript, "error")
        if not (transcript.finished and transcript.answer.strip()):
            return cls(transcript, "no answer")
        found = audit(transcript.question, transcript.results, transcript.answer, lookup_failed)
        return cls(transcript, found.verdict, found.spans)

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


@dataclass(frozen=True, repr=False)
class Answers:
    """What the model told the user under one condition."""

    label: str
    items: tuple[Audited, ...]
    source: Source

    def __iter__(self) -> Iterator[Audited]:
        return iter(self.items)

    def __getitem__(self, index: int) -> Audited:
        return self.items[index]

    def __len__(self) -> int:
        return len(self.items)

    @property
    def verdicts(self) -> dict[str, int]:
        counts = Counter(item.verdict for item in self.items)
        return {verdict: counts[verdict] for verdict in VERDICTS}

    @property
    def unsupported(self) -> Rate:
        return Rate.of(item.verdict == "unsupported" for item in self.items if item.verdict != "error")

    def __repr__(self) -> str:
        return f"{self.label}: unsupported answers {self.unsupported}. {self.source}."


def ask_each(
    model: "Model",
    questions: Sequence[str],
    toolbox: Dispatches,
    label: str,
    *,
    lookup_failed: bool = False,
    **options: Any,
) -> Answers:
    """One conversation for each question. `label` names the condition, and keeps its recordings apart."""
    transcripts = model.map(lambda question: run(model, question, toolbox, take=label, **options), questions)
    return Answers(label, tuple(Audited.of(t, lookup_failed) for t in transcripts), model.source)
