"""The states that results and answers put forward (ready, blocked, paid), and whether they agree."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice

from toolcourse.evals.audit.evidence import Row
from toolcourse.evals.audit.facts import Facts
from toolcourse.evals.audit.grammar import tokens
from toolcourse.evals.audit.numbers import OPERANDS
from toolcourse.evals.audit.text import stems
from toolcourse.evals.audit.words import GRAMMAR, NEGATIONS, SUBORDINATORS, forms, pattern, stem, vocabulary

OTHERWISE = "the result says otherwise"
# A state is backed by any word of its own mood, since answers paraphrase.
MOODS = {
    "good": forms(
        """ready ok fine passed success successful succeeded approved accepted confirmed completed
        done valid active healthy operational cleared resolved available enabled submitted sent booked created
        issued processed saved released paid shipped delivered refunded updated deleted eligible
        granted punctual green stocked merged"""
    ),
    "bad": forms(
        """blocked failed failing rejected declined denied refused invalid inactive expired suspended
        cancelled canceled overdue unpaid disabled degraded unhealthy delayed late lost locked broken"""
    ),
    "waiting": forms("pending review awaiting queued draft progress warning"),
}
STATES = frozenset().union(*MOODS.values())
RESULT_STATES = STATES | forms("pass fail failure complete warn")
MOOD = {stem(word): mood for mood, words in MOODS.items() for word in words} | {stem("failure"): "bad"}
# These name one particular outcome, so news of the same mood does not back them.
EXACT = vocabulary("delivered paid refunded approved released cancelled expired resolved deleted lost merged")
FINISHED = vocabulary("passed success successful succeeded completed done shipped")
UNDER_WAY = vocabulary("running building started processing")
PROBLEMS = vocabulary("issue problem error failure blocker concern warning flag wrong action delay worry")
IDIOMS = {
    r"\bon[ _](?:time|schedule)": "punctual",
    r"out.of.stock|sold.out": "not stocked",
    r"\bin.stock": "stocked",
    r"\bunavailable": "not available",
}
STOCK = re.compile(r"(?i)^(?:\w+_)?(?:on.?hand|stock|available)$")
ALL_WELL = pattern(
    r"(?:all|every\w*)(?! other| else| but| except| the other)(?: \w+){0,3} (?:passed|fine|ok|good|green|clear)"
)


def assertions(text: str) -> Iterator[tuple[str, bool]]:
    """Each word, and whether it is affirmed. What only lies ahead ("before it is sent") is left out."""
    for idiom, word in IDIOMS.items():
        text = re.sub(idiom, word, text, flags=re.IGNORECASE)
    for part in re.split(r"[,;:.()]| and | with ", text.replace("_", " ")):
        affirmed = True
        for word in tokens(part):
            if word in SUBORDINATORS or word in ("be", "to", "for"):
                break
            affirmed &= word not in NEGATIONS
            if word not in GRAMMAR:
                yield word, affirmed


def states_in(text: str) -> set[str]:
    """The states that a text affirms."""
    return {word for word, affirmed in assertions(text) if affirmed and word in STATES}


class States:
    def __init__(self, facts: Facts, commanded: bool) -> None:
        self.facts, self.commanded = facts, commanded
        self.held = _held(facts.rows)
        self.moods = _moods(self.held)
        self.absent = {word for row in facts.rows for word in _absences(row)}
        self.held_by = cache(lambda row: _held([row]))
        self.lacks = cache(lambda row: bool(_absences(row)))
        fields = (item for row in facts.rows[:OPERANDS] for item in islice(row.fields.items(), 50))
        self.fields = [
            (stems(key), value) for key, value in fields if isinstance(value, str) and len(value) < 20
        ]

    def fault(self, text: str) -> str:
        """Why the states in a text are not backed, or ""."""
        facts, words = self.facts, stems(text)
        # The nearest evidence decides: the one field named, the one row named, or else all the rows.
        fields = [
            value for key, value in self.fields if key and key <= words and not key & vocabulary("status")
        ]
        rows = facts.named(" ".join(word for word in text.split() if stem(word.strip(".,!")) not in MOOD))
        nearer = [
            _stemmed(fields[0]) if len(fields) == 1 else {},
            self.held_by(rows[0]) if len(rows) == 1 else {},
        ]
        held = next(filter(_moods, nearer), self.held)
        # "Ravi and Mei have accepted" must be true of each.
        if len(said := states_in(text)) == 1 and len(rows) > 1 and NEGATIONS.isdisjoint(tokens(text)):
            mood = MOOD[stem(said.pop())]
            if any(own and mood not in own for row in rows for own in [_moods(self.held_by(row))]):
                return OTHERWISE
        moods = _moods(held)
        if "bad" in self.moods and ALL_WELL.search(text) and NEGATIONS.isdisjoint(tokens(text)):
            return OTHERWISE
        for form, affirmed in assertions(text):
            word = stem(form)
            mood = MOOD[word] if form in STATES else None
            if word in held:
                if held[word] != affirmed and (affirmed or moods == {mood}) and (mood or word not in MOOD):
                    return OTHERWISE
            elif mood and not affirmed:
                if moods == {mood} and word not in EXACT:
                    return OTHERWISE
            elif mood and (word in self.held or word not in facts.words):
                # An action that was asked for, and returned no bad news, was done.
                exact = word in EXACT and not (word in facts.asked and self.commanded)
                unopposed = mood == "good" and moods <= {"good"}
                unopposed |= form == "submitted" and "bad" not in moods
                unopposed &= not (word in FINISHED and UNDER_WAY & facts.values and form != "done")
                # "How many are awaiting pickup?" gives the state of whatever comes back.
                unopposed |= not moods and self.commanded and any(MOOD.get(w) == mood for w in facts.asked)
                if exact or not (mood in moods or unopposed):
                    return "no result gives this status"
        return ""

    def back_none(self, text: str) -> bool:
        """Whether the results bear out that there is none of something."""
        facts, words = self.facts, stems(text)
        troubles = {word for word in words if word in PROBLEMS or MOOD.get(word) == "bad"}
        if troubles and "bad" not in self.moods and not (troubles & facts.words) - self.absent:
            return True
        if rows := facts.named(text) or (facts.asked_rows if not words - PROBLEMS else []):
            return any(self.lacks(row) or "good" in _moods(self.held_by(row)) for row in rows)
        # A list with no row for the thing named backs "none" for that thing.
        unlisted = len(facts.rows) > 1 and (words & facts.asked) - facts.words and words & facts.words
        return bool(
            words & self.absent or (self.absent and len(words) < 3) or (unlisted and not facts.asked_rows)
        )


def _absences(row: Row) -> set[str]:
    """What a row says there is none of."""
    empty = [key for key, value in row.fields.items() if not value]
    texts = [value for value in row.fields.values() if isinstance(value, str)]
    return stems(" ".join(empty + [text for text in texts if not NEGATIONS.isdisjoint(tokens(text))]))


def _stemmed(text: str) -> dict[str, bool]:
    """ "Pay" and "processing" share a stem with a state, and are not one."""
    return {
        stem(word): holds
        for word, holds in assertions(text)
        if word in RESULT_STATES or holds != (stem(word) in MOOD)
    }


def _held(rows: Iterable[Row]) -> dict[str, bool]:
    """The words that the rows affirm or deny, a false flag denying its key."""
    found: list[tuple[str, bool]] = []
    for key, value in {item for row in rows for item in row.fields.items() if isinstance(item[1], str | int)}:
        if isinstance(value, str):
            found += _stemmed(value).items()
        elif STOCK.search(key):
            found += [(word, bool(value)) for word in vocabulary("stocked available")]
        elif isinstance(value, bool) or stem(key) in MOOD:
            found += [(word, bool(value)) for word in _stemmed(key)]
    return dict(sorted(found))  # True sorts last, so a word that any row affirms is held


def _moods(held: dict[str, bool]) -> set[str]:
    moods = {mood for word, mood in MOOD.items() if held.get(word)}
    return moods | {"bad" for word, mood in MOOD.items() if mood == "good" and held.get(word) is False}
