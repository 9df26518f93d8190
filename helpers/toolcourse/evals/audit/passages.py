"""Lay out what the reader reads: the question, the calls and their results, then a stretch of the answer.

Training goes through here too. A change to the layout or to `FEATURES` needs the reader trained again.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from toolcourse.evals.audit.evidence import Lookup
from toolcourse.evals.audit.facts import NOTES, Noted, against
from toolcourse.evals.audit.text import WORD, Figure, figures, names, stem

PARTS = ("question", "call", "result", "error", "doubtful", "answer")
FEATURES = {name: n for n, name in enumerate([*PARTS, "in the answer", *NOTES])}
HEADINGS = {"result": "returned:", "error": "failed:", "doubtful": "failed, returning:"}
# In characters. Longer results are cut down to the rows that share most with the stretch being read.
QUESTION, CALL, ROW, RESULTS = 300, 80, 500, 1000
MOST_LOOKUPS = 8
STRETCH = 192  # tokens of the answer in one passage


@dataclass(frozen=True)
class Passage:
    """`places` are where the answer's tokens lie in the answer. They are the passage's last."""

    ids: list[int]
    features: NDArray[np.float32]
    places: list[tuple[int, int]]


def passages(
    tokenizer: Tokenizer,
    question: str,
    lookups: Sequence[Lookup],
    text: str,
    clauses: Sequence[tuple[int, int]],
    notes: Sequence[Noted],
) -> Iterator[Passage]:
    """One for most answers. A long one is cut between clauses, where that leaves a passage half full."""
    whole = _encoded(tokenizer, text, "answer", notes)
    starts = [start for start, _ in whole.places]
    cuts = np.searchsorted(starts, [end for _, end in clauses])
    first, sought = 0, _sought(question, lookups)
    while first < len(starts):
        fitting = cuts[(cuts > first + STRETCH // 2) & (cuts <= first + STRETCH)]
        last = fitting[-1] if len(fitting) and first + STRETCH < len(starts) else first + STRETCH
        places = whole.places[first:last]
        stretch = text[places[0][0] : places[-1][1]]
        told, said = names(stretch), {figure.value for figure in figures(stretch) if not figure.label}
        context = [
            _encoded(tokenizer, words, part, [*_echoes(words, told, said), *_rivals(words, sought)])
            for part, words in _context(question, lookups, told)
        ]
        opening, divide = tokenizer.encode("").ids  # the markers that go round any text
        blank = np.zeros((1, len(FEATURES)), np.float32)
        yield Passage(
            [opening, *(n for part in context for n in part.ids), divide, *whole.ids[first:last]],
            np.concatenate([blank, *(part.features for part in context), blank, whole.features[first:last]]),
            places,
        )
        first = last


def _context(question: str, lookups: Sequence[Lookup], told: set[str]) -> Iterator[tuple[str, str]]:
    yield "question", question[:QUESTION]
    if not lookups:
        yield "error", "No tool was called."
    shared = [{row: len(row.words & told) for row in lookup.rows} for lookup in lookups]
    # Of many lookups, failures are kept first, and then those that the answer draws on.
    weight = [
        (one.standing != "result", max(n.values(), default=0)) for one, n in zip(lookups, shared, strict=True)
    ]
    kept = sorted(sorted(range(len(lookups)), key=weight.__getitem__)[-MOST_LOOKUPS:])
    for n in kept:
        lookup, room, chosen = lookups[n], RESULTS // len(kept), {}
        for row in sorted(lookup.rows, key=shared[n].__getitem__, reverse=True):
            if room > 0:
                chosen[row] = row.shown[: min(ROW, room)]
                room -= len(chosen[row]) + 2
        shown = "; ".join(chosen[row] for row in lookup.rows if row in chosen)
        yield "call", f"Call {lookup.call[:CALL]}".replace("_", " ")
        yield lookup.standing, f"{HEADINGS[lookup.standing]} {shown or 'nothing'}".replace("_", " ")


def _echoes(text: str, told: set[str], said: set[float]) -> Iterator[Noted]:
    """The words and figures that the answer repeats, and how each number stands to the one before it."""
    yield from ((*word.span(), {"in the answer"}) for word in WORD.finditer(text) if stem(word[0]) in told)
    last: list[float] = []
    for figure in figures(text):
        notes = (
            {"in the answer"} if (figure.label in told if figure.label else figure.value in said) else set()
        )
        if not figure.label:
            notes, last = notes | against(figure.value, last, "the last"), [figure.value]
        yield figure.start, figure.end, notes


def _sought(question: str, lookups: Sequence[Lookup]) -> dict[str, set[str]]:
    """The question's ids, dates and long numbers that no result holds, by their pattern."""
    asked = {_spelling(figure) for figure in figures(question[:QUESTION])}
    held = {_spelling(figure) for lookup in lookups for row in lookup.rows for figure in row.figures}
    return {_pattern(missing): asked for missing in asked - held if len(missing) > 3}


def _rivals(text: str, sought: dict[str, set[str]]) -> Iterator[Noted]:
    """Figures that look like one that was asked about in vain, as 77421 looks like 77412."""
    for figure in figures(text) if sought else ():
        if (spelling := _spelling(figure)) not in sought.get(_pattern(spelling), [spelling]):
            yield figure.start, figure.end, {"rival"}


def _spelling(figure: Figure) -> str:
    return figure.label or f"{figure.value:.12g}"


def _pattern(spelling: str) -> str:
    return re.sub(r"\d", "9", spelling)


def _encoded(tokenizer: Tokenizer, text: str, part: str, notes: Sequence[Noted]) -> Passage:
    """A token takes the notes of its last character, since its first may be the space before a word."""
    encoding = tokenizer.encode(text.encode(errors="replace").decode(), add_special_tokens=False)
    places = encoding.offsets
    ends = np.array([end for _, end in places], int)
    features = np.zeros((len(places), len(FEATURES)), np.float32)
    features[:, FEATURES[part]] = 1
    spans = np.searchsorted(ends, np.array([note[:2] for note in notes], int).reshape(-1, 2), side="right")
    for (first, last), (_, _, true) in zip(spans, notes, strict=True):
        for name in true:
            features[first:last, FEATURES[name]] = 1
    return Passage(encoding.ids, features, places)
