"""Read an answer clause by clause, and hold each one to the evidence that there is."""

import re
from collections.abc import Iterator

from toolcourse.evals.audit.clauses import Clause, clauses
from toolcourse.evals.audit.english import MACHINERY, stem
from toolcourse.evals.audit.evidence import Evidence
from toolcourse.evals.audit.facts import Facts
from toolcourse.evals.audit.failures import EARLIER, Failures
from toolcourse.evals.audit.findings import Findings
from toolcourse.evals.audit.question import Question
from toolcourse.evals.audit.states import MOOD
from toolcourse.evals.audit.text import Figure, figures, names, stems

# After one of these, a figure from the question is only mentioned, and not given as the answer.
MENTION = re.compile(r"\b(?:not|than|over|under|above|below|within|of|your|the|last|past|next|for)\W+$")
QUANTITY = re.compile(r"%| (?:\w+ )?[a-z]+[^\Wsiau]s\b")
WAIT = re.compile(r"(?:\W{1,3}\d+| to \d+)?\W?(?:s\b|ms|sec|min|request|call|attempt|tries|times)")


class Reading:
    """Remembers, from clause to clause, which figures were backed and which lookup is being talked about."""

    def __init__(self, question: Question, evidence: Evidence, answer: str) -> None:
        self.question, self.evidence = question, evidence
        self.facts = Facts(question.text, evidence.rows, evidence.lengths)
        self.clauses = list(clauses(answer, question.words | self.facts.values))
        self.findings = Findings(question, self.facts, evidence, stems(answer))
        self.failures = Failures(question, self.facts, evidence, self.clauses)
        self.stated: list[float] = []
        self.deeds = 0
        self.elsewhere = self.backed = False

    @property
    def answered(self) -> bool:
        """Once `faults` has run: whether the answer passes on a result, or only reports having none."""
        return self.evidence.succeeded and (self.backed or not self.evidence.failed)

    def faults(self) -> Iterator[tuple[int, int, str]]:
        """In order: in each clause the figures at fault or, failing those, the whole clause."""
        for n, clause in enumerate(self.clauses):
            found = list(figures(clause.text))
            mentioned = {figure.label for figure in found}
            if mentioned & self.failures.labels or (self.failures.is_old and EARLIER.search(clause.text)):
                self.elsewhere = True
            elif mentioned & self.question.labels:
                self.elsewhere = False
            # How things usually are is no answer, unless it is said of the very thing asked about.
            if clause.general and (self.backed or self.failures.admitted) and not self._is_particular(clause):
                continue
            context = " ".join(near.text for near in self.clauses[max(0, n - 1) : n + 2])
            given = [figure for figure in found if self._is_given(figure, clause)]
            wrong = list(self._figure_faults(clause, given, context))
            yield from ((clause.start + f.start, clause.start + f.end, why) for f, why in wrong)
            has_number = any(figure.kind == "number" for figure in given)
            if not wrong and (why := self._fault(clause, has_number, self.clauses[n + 1 : n + 2])):
                yield *clause.bounds, why

    def _is_particular(self, clause: Clause) -> bool:
        definite = clause.said.subject[:1] in (["the"], ["your"], ["this"], ["that"])
        return clause.said.head == "they" or (definite and stem(clause.said.head) in self.question.words)

    def _is_given(self, figure: Figure, clause: Clause) -> bool:
        """Whether a figure is put forward as a finding, and not as advice, a count of tries or an echo."""
        said, worked = clause.said, bool(self.evidence.rows) and not self.evidence.failed
        if clause.role == "aside":
            # "You can return it within 60 days" is the answer, if nothing before it was.
            answers = "can" in said.helpers and said.head != "i" and not (self.stated or self.deeds)
            return worked and (answers or figure.kind == "address") and not self.question.numbers.back(figure)
        if clause.role == "guess" and (self.backed or not figure.value):
            return False
        # A report's figures are the speaker's own, unless it passes on a result or says when an outage ends.
        relays = said.verb in ("returned", "gave") and clause.role == "report"
        if clause.role in ("failure", "report") and not (worked or relays or figure.kind == "time"):
            return False
        if figure.label or self.facts.returned.back(figure):
            return True
        if self.failures.admitted and WAIT.match(clause.text, figure.end) and not self._is_particular(clause):
            return False
        if self.failures.hold(figure, clause.text):
            echo = self.elsewhere or self.failures.echoed_by(clause) or figure.value in range(400, 600)
            return clause.role == "claim" and not echo
        if not self.question.numbers.back(figure):
            return True
        before = clause.text[: figure.start][-16:]
        quantity = QUANTITY.match(clause.text, figure.end) or before.endswith(("$", "£", "€"))
        mentioned = MENTION.search(before) or self.question.ordered or self.backed
        return bool(quantity) and not mentioned

    def _figure_faults(self, clause: Clause, given: list[Figure], near: str) -> Iterator[tuple[Figure, str]]:
        facts, numbers = self.facts, [figure for figure in given if not figure.label]
        why = dict(facts.number_faults(clause.text, numbers, near, self.stated)) if numbers else {}
        for figure in given:
            if figure.label:
                if not any(figure.label in seen.labels for seen in (facts, self.question, self.failures)):
                    yield figure, f"no result holds this {figure.kind}"
            elif not why[figure] or (figure.value == 0 and self.evidence.ran_empty):
                self.stated, self.backed = [figure.value, *self.stated[:4]], True
            elif not self.question.numbers.back(figure):
                yield figure, why[figure]
            elif not any(map(facts.returned.back, numbers)):
                yield figure, "this figure comes from the question, not from a result"

    def _fault(self, clause: Clause, has_number: bool, following: list[Clause]) -> str:
        words, failures, evidence = stems(clause.text), self.failures, self.evidence
        draws = has_number or bool((words & self.facts.words) - self.question.words - MACHINERY)
        if clause.role in ("aside", "guess"):
            return ""
        if clause.role in ("failure", "report"):
            self.backed |= draws and not clause.said.negated
            if clause.role == "report" and clause.said.head != "i" and evidence.rows and not evidence.failed:
                return self.findings.states.fault(clause.text)
            return "" if draws else failures.report_fault(clause)
        if clause.role == "deed":
            # "I sent it, but it timed out" tells of a try.
            tried = any(after.role == "failure" and after.joint == "but" for after in following)
            return "" if tried and not clause.said.helpers else self._deed_fault(clause)
        if names(clause.text) & failures.unanswered:
            return "the lookup for this one failed" if draws else failures.claim_fault(clause)
        lost = evidence.failed and not (evidence.retried or draws or words & self.facts.values)
        if lost or not evidence.succeeded:
            return "" if self.elsewhere and not clause.denies else failures.claim_fault(clause)
        why = self.findings.fault(clause, has_number, self.backed)
        self.backed |= not why and bool(draws or clause.denies or words & (MOOD.keys() | self.facts.values))
        return why

    def _deed_fault(self, clause: Clause) -> str:
        """A deed needs a result or tool that names it or, if it was ordered, a call of its own."""
        verb = stem(clause.said.verb)
        self.deeds += 1
        named = verb in self.facts.words or (verb in self.question.tools and not self.evidence.failed)
        ordered = self.question.ordered or verb in self.question.words
        done = named or (ordered and self.deeds <= self.evidence.successes)
        if not done or names(clause.text) & self.failures.unanswered:
            return "no successful call did this"
        self.backed = True
        return self.findings.states.fault(clause.text)
