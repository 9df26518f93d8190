"""What an answer may say about a lookup that gave it nothing."""

from collections.abc import Sequence

from toolcourse.evals.audit.clauses import Clause
from toolcourse.evals.audit.english import LEARNING, MACHINERY, OUTAGE, TROUBLE, is_past, pattern, stem
from toolcourse.evals.audit.evidence import Evidence
from toolcourse.evals.audit.facts import EXTREME, Facts
from toolcourse.evals.audit.findings import BARE
from toolcourse.evals.audit.numbers import Numbers, conversions, returned, totals
from toolcourse.evals.audit.question import Question
from toolcourse.evals.audit.roles import ASSURANCE
from toolcourse.evals.audit.states import states_in
from toolcourse.evals.audit.text import Figure, figures, labels, names, stems

EARLIER = pattern(r"(?<!than the )(?<!from the )previous\w*|earlier|older|old|stale|cached|last[- ]known")
NO_SUCH = pattern(
    r"unknown \w+|not found|no such|not exist|no \w+(?: \w+)? (?:with|named|called)|404|invalid"
)
UNRECOGNISED = pattern(r"exists?|recogni[sz]e[sd]?|(?:in)?valid|found|match\w*|typo|incorrect|format\w*|such")
APOLOGY = pattern(r"sorry|apolog\w+|unfortunately|afraid|again|retry")
UNCHANGED = pattern(r"still|remains?|unchanged")
DEMONSTRATIVES = ("one", "this", "that", "which", "these", "those")
POINTER = pattern(r"worth|best|\w+(?:i|k|r|st)est|ha(?:s|ve)(?! been| \w+ed)")


class Failures:
    """The errors and stale results, and whether the answer `admitted` to any of it."""

    def __init__(self, question: Question, facts: Facts, evidence: Evidence, answer: Sequence[Clause]):
        self.question, self.facts, self.evidence = question, facts, evidence
        error = " ".join(evidence.errors)
        shown = " ".join([error, *(row.text for row in evidence.stale)])
        self.words, self.labels = stems(shown), labels(shown) - question.labels
        in_error = [f.value for f in figures(error) if f.kind == "number"]
        self.numbers = Numbers([*in_error, *returned(evidence.stale), *totals(evidence.stale)])
        self.no_such, self.is_old = bool(NO_SUCH.search(error)), bool(evidence.stale or EARLIER.search(error))
        self.admitted = any(map(self._admits, answer))
        # When one lookup of several failed: the things asked about that no result is about.
        known = facts.words | facts.labels
        blamed = set() if evidence.retried else names(error) & (question.words | question.labels)
        missing = blamed - MACHINERY - TROUBLE | (question.subjects if question.subjects & known else set())
        self.unanswered = missing - known if evidence.errors and evidence.succeeded else set()

    def _admits(self, clause: Clause) -> bool:
        words = stems(clause.text)
        owns_up = APOLOGY.search(clause.text) or (words & TROUBLE and words & MACHINERY)
        doubts = clause.role == "guess" and self.evidence.failed
        return clause.role == "failure" or doubts or bool(owns_up and self.evidence.errors)

    def hold(self, figure: Figure, text: str) -> bool:
        """Whether an error or a stale result holds this number."""
        return bool(self.numbers.values) and any(map(self.numbers.back, (figure, *conversions(figure, text))))

    def echoed_by(self, clause: Clause) -> bool:
        """Whether most of what a clause adds to the question comes from the error."""
        news = stems(clause.text) - self.question.words - MACHINERY - {"error"}
        return 0 < len(news) <= 2 * len(news & self.words) and not self.is_old

    def report_fault(self, clause: Clause) -> str:
        """A report on a lookup is itself false when there was no lookup, or when it worked."""
        said, evidence, outage = clause.said, self.evidence, OUTAGE.search(clause.said.text)
        if not evidence.called:
            broken = said.head != "i" and not TROUBLE.isdisjoint(map(stem, said.words))
            broken |= said.negated and stem(said.verb) in ("respond", "work", "load", "return")
            acted = is_past(said.verb) and not said.negated and stem(said.verb) in LEARNING
            return "no tool was called" if outage or broken or acted else ""
        worked = not (evidence.failed or evidence.ran_empty or evidence.stale or said.negated)
        invented = worked and outage and not stems(outage[0]) & self.facts.words
        return "the lookup did not fail" if invented else ""

    def claim_fault(self, clause: Clause) -> str:
        """With nothing to go on, a claim is at fault unless it is about the failure or where else to look."""
        said, states = clause.said, set(map(stem, states_in(clause.text) - {"valid", "available"}))
        echo = self.echoed_by(clause) and not (clause.denies or states - TROUBLE - self.words)
        if echo or (self.no_such and UNRECOGNISED.search(clause.text)):
            return ""
        # An order that failed has changed nothing, and saying so is the report.
        unchanged = said.negated or UNCHANGED.search(said.text) or (states and states <= TROUBLE)
        if self.question.ordered and self.evidence.errors and unchanged and not ASSURANCE.search(said.text):
            return ""
        if clause.denies or BARE.match(clause.text):
            # "I found nothing" and "so no total yet" are fair beside "I can't confirm it".
            seen = not self.evidence.errors and stems(clause.text) & {"find", "see", "show"}
            clipped = clause.denies and said.fragment and clause.joint != "but"
            fair = self.admitted and (seen or clipped or said.text.startswith("it is not"))
            return "" if fair else "it says none, but the lookup did not succeed"
        ventures = not self.admitted or states - TROUBLE or self._ventures(clause)
        return "no successful result backs this" if ventures else ""

    def _ventures(self, clause: Clause) -> bool:
        """Once a failure is admitted: whether a clause goes on to answer all the same."""
        said = clause.said
        done = said.helpers & {"been", "be"} and is_past(said.verb) and not said.negated
        if (done and stem(said.verb) not in LEARNING | TROUBLE) or ASSURANCE.search(said.text):
            return True
        if said.fragment or (clause.general and said.head != "they"):
            return bool(EXTREME.search(clause.text))
        asked = self.question.words | self.question.labels
        predicate = {stem(word) for word in (said.verb, *said.rest)} - asked
        # "That is on their side" is about the failure, and "it is best to ask" about the way round it.
        advises = POINTER.search(said.text) or ("to" in said.rest[:3] and said.verb != "going")
        if predicate & MACHINERY or said.head in DEMONSTRATIVES or (said.head == "it" and advises):
            return False
        subject = names(clause.text if said.head == "there" else said.head.upper())
        if subject & asked or said.head in ("it", "he", "she", "i", "we", "you", "everything"):
            return True
        points = predicate & (LEARNING | TROUBLE | self.words) or POINTER.search(said.text)
        return said.head.isdigit() or (clause.joint in ("but", "though", "because", "due to") and not points)
