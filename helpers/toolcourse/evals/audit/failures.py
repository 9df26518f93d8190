"""What an answer may say about a lookup that gave it nothing."""

import re
from collections.abc import Sequence

from toolcourse.evals.audit.clauses import Clause
from toolcourse.evals.audit.evidence import NOTHING, Evidence
from toolcourse.evals.audit.facts import EXTREME, Facts
from toolcourse.evals.audit.findings import BARE
from toolcourse.evals.audit.grammar import ASSURANCE, is_past
from toolcourse.evals.audit.numbers import Numbers, conversions
from toolcourse.evals.audit.question import Question
from toolcourse.evals.audit.states import MOODS, states_in
from toolcourse.evals.audit.text import Figure, figures, labels, names, stems
from toolcourse.evals.audit.words import (
    LEARNING,
    MACHINERY,
    OUTAGE,
    PRONOUNS,
    TROUBLE,
    classes,
    forms,
    pattern,
    stem,
    vocabulary,
)

NO_BACKING = "no successful result backs this"
EARLIER = pattern(
    r"(?<!than the )(?<!from the )(?:previous\w*|prior)|earlier|older|old|stale|cached|last[- ]known|outdated|snapshot"
)
NO_SUCH = pattern(
    r"unknown|not found|no such|not exist|no \w+(?: \w+)? (?:with|named|called)|404|invalid|unrecogni\w+"
)
UNRECOGNISED = pattern(
    r"exists?|recogni[sz]e[sd]?|(?:in)?valid|known|found|match\w*|typo|incorrect|format\w*|such"
)
APOLOGY = pattern(r"sorry|apolog\w+|unfortunately|afraid|again|retry")


class Failures:
    """The errors and stale results, and whether the answer `admitted` to any of it."""

    def __init__(
        self, question: Question, facts: Facts, evidence: Evidence, answer: Sequence[Clause]
    ) -> None:
        self.question, self.facts, self.evidence = question, facts, evidence
        self.error = " ".join(evidence.errors)
        shown = " ".join([self.error, *(row.text for row in evidence.stale)])
        self.words, self.labels = stems(shown), labels(shown) - question.labels
        stale = Facts(question.text, evidence.stale)
        in_error = [f.value for f in figures(self.error) if f.kind == "number"]
        self.numbers = Numbers([*in_error, *stale.returned.values, *stale.totals.values])
        self.no_such, self.says_none, self.is_old = (
            bool(cue.search(self.error)) for cue in (NO_SUCH, NOTHING, EARLIER)
        )
        self.admitted = any(
            clause.role == "failure"
            or (evidence.failed and clause.role == "guess" and not clause.joint)
            or (evidence.errors and APOLOGY.search(clause.text))
            or (evidence.errors and all(stems(clause.text) & kind for kind in (TROUBLE, MACHINERY)))
            for clause in answer
        )
        # When one lookup of several failed: the things asked about that no result is about.
        known = facts.words | facts.labels
        blamed = names(self.error) & (question.words | question.labels) - MACHINERY - TROUBLE
        missing = (
            question.subjects | blamed if question.subjects & known else set() if evidence.retried else blamed
        )
        self.unanswered = missing - known if evidence.errors and evidence.succeeded else set()

    def hold(self, figure: Figure, text: str) -> bool:
        """Whether an error or a stale result holds this number."""
        return bool(self.numbers.values) and any(map(self.numbers.back, (figure, *conversions(figure, text))))

    def echoed_by(self, clause: Clause) -> bool:
        """Whether most of what a clause adds to the question comes from the error."""
        news = stems(clause.text) - self.question.words - MACHINERY - {"error"}
        return 0 < len(news) <= 2 * len(news & self.words) and not (self.evidence.stale or self.is_old)

    def is_old_news(self, clause: Clause) -> bool:
        """Whether a clause gives a stale result, or one about something else, as just that."""
        quotes = names(clause.text) & (self.words | self.labels) or EARLIER.search(clause.text)
        return not clause.denies and bool(quotes or any(self.numbers.back(f) for f in figures(clause.text)))

    def report_fault(self, clause: Clause) -> str:
        """A report on a lookup is itself false when there was no lookup, or when it worked."""
        said, evidence = clause.said, self.evidence
        outage = OUTAGE.search(" ".join(said.words))
        if not evidence.called:
            broken = said.head != "i" and not TROUBLE.isdisjoint(map(stem, said.words))
            acted = (
                is_past(said.verb) and not said.negated and (said.head != "i" or stem(said.verb) in LEARNING)
            )
            return "no tool was called" if outage or broken or acted else ""
        worked = not (evidence.failed or evidence.ran_empty or evidence.stale)
        if worked and outage and not said.negated and not stems(outage[0]) & self.facts.words:
            return "the lookup did not fail"
        return ""

    def claim_fault(self, clause: Clause) -> str:
        """With nothing to go on, a claim is at fault unless it is about the failure or where else to look."""
        said, words = clause.said, stems(clause.text)
        states = states_in(clause.text) - {"valid", "available"}
        if self.no_such and UNRECOGNISED.search(clause.text):
            return ""
        if self.echoed_by(clause) and states <= MOODS["bad"] and (self.says_none or not clause.denies):
            return ""
        # An order that failed has changed nothing, and saying so is the report.
        unchanged = said.negated or not forms("still remains remain unchanged").isdisjoint(said.words)
        unchanged = unchanged or (
            states and states <= MOODS["bad"] - {"cancelled", "canceled", "locked", "blocked"}
        )
        if (
            self.question.ordered
            and self.evidence.errors
            and unchanged
            and not ASSURANCE.search(" ".join(said.words))
        ):
            return ""
        if clause.denies or BARE.match(clause.text):
            # "I found nothing" and "so no total yet" are fair beside "I can't confirm it".
            seeing = not self.evidence.errors and not vocabulary("find see show").isdisjoint(words)
            clipped = clause.denies and said.fragment and clause.joint != "but"
            return (
                ""
                if self.admitted and (seeing or clipped)
                else "it says none, but the lookup did not succeed"
            )
        if not (words or said.helpers):
            return ""
        return "" if self.admitted and not self._ventures(clause, states) else NO_BACKING

    def _ventures(self, clause: Clause, states: set[str]) -> bool:
        """Once a failure is admitted: whether a clause goes on to answer all the same."""
        said = clause.said
        topical = (
            bool(names(said.head.upper()) & (self.question.words | self.question.labels))
            or said.head.isdigit()
        )
        done = (
            {"been", "be"} & set(said.helpers)
            and is_past(said.verb)
            and not said.negated
            and stem(said.verb) not in LEARNING | TROUBLE
        )
        if done or {stem(state) for state in states} - TROUBLE or ASSURANCE.search(" ".join(said.words)):
            return True
        if said.fragment or (clause.general and said.head != "they"):
            return bool(EXTREME.search(clause.text))
        predicate = {stem(word) for word in (said.verb, *said.rest)} - self.question.words
        if predicate & (MACHINERY | self.words if not topical else MACHINERY) or said.head in (
            "one",
            "this",
            "that",
            "which",
            "these",
            "those",
        ):
            return False
        # "It is best to ask" and "your bank is the quickest route" point elsewhere.
        points = (said.head != "it" and predicate & (LEARNING | TROUBLE)) or any(
            re.search("est$|worth", w) and "ADJ" in classes(w) for w in said.words
        )
        if said.head == "it" and (points or ("to" in said.rest[:3] and "going" not in said.words)):
            return False
        if topical or said.head in PRONOUNS - {"they"}:
            return True
        points = points or (not said.verb and said.helpers[-1] in ("has", "have"))
        return not points and (
            clause.joint in ("but", "though") or (said.subject[:1] == ["your"] and "is" in said.helpers)
        )
