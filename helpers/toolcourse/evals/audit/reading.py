"""Put an answer to the reader, a small network that scores each token, and turn its scores into marks."""

import os
import threading
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from toolcourse.evals.audit import NOT_JUDGED, Audit, Span
from toolcourse.evals.audit.clauses import clauses, prose
from toolcourse.evals.audit.evidence import gather
from toolcourse.evals.audit.facts import Facts, Noted
from toolcourse.evals.audit.language import is_english
from toolcourse.evals.audit.passages import Passage, passages

READER = Path(__file__).with_name("reader")
DOUBT = 0.5  # taken off each score: on the development sets, it spares more true answers than false ones
LOADING = threading.Lock()


@cache
def _reader() -> tuple[Tokenizer, Any]:
    # Without this, the runtime reports its use to its makers, from its import on.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC  # more is slower
    network = onnxruntime.InferenceSession(READER / "network.onnx", options, ["CPUExecutionProvider"])
    return Tokenizer.from_file(str(READER / "tokenizer.json")), network


class Reading:
    """One answer, cut into clauses, with what is known exactly about its words and figures."""

    def __init__(
        self,
        question: str,
        results: Sequence[Mapping[str, Any]],
        answer: str,
        lookup_failed: bool,
        calls: Sequence[Mapping[str, Any]],
    ) -> None:
        self.question, self.answer, self.text = question, answer, prose(answer)
        self.lookups = gather(question, results, lookup_failed, calls)
        self.clauses = list(clauses(self.text))
        self.succeeded = any(one.standing == "result" and (one.good or not one.rows) for one in self.lookups)

    @cached_property
    def notes(self) -> list[Noted]:
        return list(Facts(self.question, self.lookups).notes(self.text, self.clauses))

    @cached_property
    def figures(self) -> list[Noted]:
        return [note for note in self.notes if "figure" in note[2]]

    def passages(self, tokenizer: Tokenizer) -> Iterator[Passage]:
        return passages(tokenizer, self.question, self.lookups, self.text, self.clauses, self.notes)

    def audit(self) -> Audit:
        with LOADING:
            tokenizer, network = _reader()
        if not is_english(self.text, tokenizer):
            return Audit(NOT_JUDGED, self.answer, ())
        # For each character of the answer, the score of its token: over zero is at fault.
        faults, relays = np.full(len(self.text), -np.inf), False
        for passage in self.passages(tokenizer):
            [[scores]] = network.run(None, {"ids": [passage.ids], "features": passage.features[None]})
            relays |= scores[0, 1] > 0
            for (start, end), score in zip(passage.places, scores[-len(passage.places) :, 0], strict=True):
                faults[start:end] = score - DOUBT
        marks = [mark for a, b in self.clauses if faults[a:b].max() > 0 for mark in self._marks(a, b, faults)]
        spans = tuple(Span(start, end, self.answer[start:end], reason) for start, end, reason in marks)
        all_worked = all(lookup.standing == "result" for lookup in self.lookups)
        supported = self.succeeded and (all_worked or relays)
        return Audit(
            "unsupported" if spans else "supported" if supported else "disclosed", self.answer, spans
        )

    def _marks(self, start: int, end: int, faults: Any) -> list[tuple[int, int, str]]:
        """In a clause at fault: the figures that are to blame or, failing those, the whole of it."""
        first, last = (bisect_left(self.figures, at, key=lambda figure: figure[0]) for at in (start, end))
        blamed = [figure for figure in self.figures[first:last] if faults[figure[0] : figure[1]].max() > 0]
        unbacked = [(a, b, notes) for a, b, notes in blamed if "unbacked" in notes]
        if invented := [(a, b, "no result holds this figure") for a, b, n in unbacked if "asked" not in n]:
            return invented
        worst = start + faults[start:end].argmax()
        for a, b, notes in blamed:
            if a <= worst < b and "unbacked" in notes:
                return [(a, b, "this figure comes from the question, not from a result")]
            if a <= worst < b:
                return [(a, b, "the results do not give this figure here")]
        if not self.lookups:
            return [(start, end, "no tool was called")]
        return [(start, end, "the results do not say this" if self.succeeded else "no call succeeded")]
