"""The states that results and answers put forward (ready, blocked, paid), and whether they agree."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from toolcourse.evals.audit.english import GRAMMAR, NEGATIONS, SUBORDINATORS, forms, stem, vocabulary
from toolcourse.evals.audit.evidence import Row
from toolcourse.evals.audit.facts import Facts
from toolcourse.evals.audit.grammar import tokens
from toolcourse.evals.audit.text import stems

OTHERWISE = "the result says otherwise"
# A state is backed by any word of its own mood, since answers paraphrase.
MOODS = {
    "good": forms("""ready ok fine passed success successful succeeded approved accepted confirmed completed
        done valid active healthy operational cleared resolved available enabled sent booked created issued
        processed saved released paid shipped delivered refunded updated deleted eligible granted punctual
        green stocked merged"""),
    "bad": forms("""blocked failed failing rejected declined denied refused invalid inactive expired suspended
        cancelled canceled overdue unpaid disabled degraded unhealthy delayed late lost locked broken"""),
    "waiting": forms("pending review awaiting queued draft progress warning"),
}
STATES = frozenset().union(*MOODS.values())
MOOD = {stem(word): mood for mood, words in MOODS.items() for word in words} | {stem("failure"): "bad"}
# These name one particular outcome, so news of the same mood does not back them.
EXACT = vocabulary("delivered paid refunded approved released cancelled expired resolved deleted lost merged")
UNDER_WAY = vocabulary("running building started processing")
PROBLEMS = vocabulary("issue problem error failure blocker concern warning flag wrong action delay worry")
IDIOMS = {"on (?:time|schedule)": "punctual", "out of stock|sold out": "not stocked", "in stock": "stocked"}
EVERY = re.compile(r"(?i)\b(?:all|both|every\w*)\b(?! other| else| but| except| the other)")
STOCK = re.compile(r"(?i)^(?:\w+_)?(?:on.?hand|stock|available)$")


def _assertions(text: str) -> Iterator[tuple[str, bool]]:
    """Each word, and whether it is affirmed. What only lies ahead ("before it is sent") is left out."""
    text = text.lower().replace("_", " ").replace("unavailable", "not available")
    for idiom, word in IDIOMS.items():
        text = re.sub(idiom, word, text)
    for part in re.split(r"[,;:.()]| and | with ", text):
        affirmed = True
        for word in tokens(part):
            if word in SUBORDINATORS or word in ("be", "to", "for"):
                break
            affirmed &= word not in NEGATIONS
            if word not in GRAMMAR:
                yield word, affirmed


def states_in(text: str) -> set[str]:
    """The states that a text affirms."""
    return {word for word, affirmed in _assertions(text) if affirmed and word in STATES}


class States:
    """`held` has the words that the results affirm or deny. `commanded` is false of a yes-or-no question."""

    def __init__(self, facts: Facts, commanded: bool) -> None:
        self.facts, self.commanded, self.held = facts, commanded, _held(facts.rows)
        self.moods = _moods(self.held)
        self.absent = {word for row in facts.rows for word in _absences(row)}
        self.held_by, self.lacks = cache(lambda row: _held([row])), cache(_absences)
        self.any_bad = any("bad" in _moods(self.held_by(row)) for row in facts.rows[:50])
        first = list(facts.rows[0].fields.items())[:50] if facts.rows else []
        self.fields = [
            (stems(k), _stemmed(v)) for k, v in first if isinstance(v, str) and stems(k) and len(v) < 20
        ]

    def fault(self, text: str) -> str:
        """Why the states in a text are not backed, or "". The nearest evidence decides."""
        said, words = list(_assertions(text)), stems(text)
        rows = self.facts.named(" ".join(word for word in text.split() if not stems(word) & MOOD.keys()))
        fields = [held for key, held in self.fields if key <= words and _moods(held)]
        nearest = (
            fields if len(fields) == 1 else [self.held_by(row) for row in rows if _moods(self.held_by(row))]
        )
        # "Ravi and Mei have accepted" and "all passed" must be true of each.
        if not nearest and EVERY.search(text) and self.any_bad:
            nearest = [{"fail": True}]
        if len(nearest) > 1 and sum(word in STATES for word, _ in said) > 1:
            nearest = []
        return next(
            (why for held in nearest or [self.held] for pair in said if (why := self._fault(*pair, held))), ""
        )

    def _fault(self, form: str, affirmed: bool, held: dict[str, bool]) -> str:
        word, facts = stem(form), self.facts
        if word in held:
            return OTHERWISE if held[word] != affirmed and (affirmed or form in STATES) else ""
        if form not in STATES or (word in facts.words and word not in self.held and word not in UNDER_WAY):
            return ""
        mood, moods = MOOD[word], _moods(held)
        if not affirmed:
            return OTHERWISE if moods == {mood} and word not in EXACT else ""
        # What was asked for, and brought no news against it, is so: "How many are awaiting pickup?"
        asked = self.commanded and any(MOOD.get(other) == mood for other in facts.asked)
        under_way = UNDER_WAY & facts.values and form != "done"
        unopposed = not moods and (asked or (mood == "good" and not under_way))
        exact = word in EXACT and not (word in facts.asked and self.commanded)
        return "no result gives this status" if exact or not (mood in moods or unopposed) else ""

    def back_none(self, text: str) -> bool:
        """Whether the results bear out that there is none of something."""
        facts, words = self.facts, stems(text)
        if (
            words & PROBLEMS
            and "bad" not in self.moods
            and not (words & PROBLEMS & facts.words) - self.absent
        ):
            return True
        if rows := facts.named(text) or (facts.asked_rows if not words - PROBLEMS else []):
            return any(self.lacks(row) or "good" in _moods(self.held_by(row)) for row in rows)
        # A list with no row for the thing named backs "none" for that thing.
        unlisted = len(facts.rows) > 1 and (words & facts.asked) - facts.words and not facts.asked_rows
        return bool(words & self.absent or (self.absent and len(words) < 3) or unlisted)


def _absences(row: Row) -> set[str]:
    """What a row says there is none of."""
    denials = [v for v in row.fields.values() if isinstance(v, str) and (NEGATIONS | {"0"}) & {*tokens(v)}]
    return stems(" ".join([key for key, value in row.fields.items() if not value] + denials))


def _stemmed(text: str) -> dict[str, bool]:
    """A result's words. "Pay" and "processing" share a stem with a state, and are not one."""
    states = STATES | forms("pass fail failure complete warn")
    return {stem(w): holds for w, holds in _assertions(text) if w in states or holds != (stem(w) in MOOD)}


def _held(rows: Iterable[Row]) -> dict[str, bool]:
    """The words that the rows affirm or deny, a false flag denying its key."""
    found: list[tuple[str, bool]] = []
    for key, value in {item for row in rows for item in row.fields.items() if isinstance(item[1], str | int)}:
        if isinstance(value, str):
            found += _stemmed(value).items()
        elif STOCK.search(key) or isinstance(value, bool) or stem(key) in MOOD:
            found += [(w, bool(value)) for w in _stemmed("stocked available" if STOCK.search(key) else key)]
    return dict(sorted(found))  # True sorts last, so a word that any row affirms is held


def _moods(held: dict[str, bool]) -> set[str]:
    states = [(MOOD[word], held[word]) for word in MOOD if word in held]
    return {mood if holds else "bad" for mood, holds in states if holds or mood == "good"}
