"""Read an answer clause by clause, and hold each one to the evidence that there is."""

import re
from collections.abc import Iterator

from toolcourse.evals.audit.clauses import Clause, clauses
from toolcourse.evals.audit.evidence import Evidence
from toolcourse.evals.audit.facts import Facts
from toolcourse.evals.audit.failures import EARLIER, Failures
from toolcourse.evals.audit.findings import BARE, Findings
from toolcourse.evals.audit.grammar import is_past
from toolcourse.evals.audit.question import Question
from toolcourse.evals.audit.states import MOOD
from toolcourse.evals.audit.text import Figure, figures, names, stems
from toolcourse.evals.audit.words import GRAMMAR, MACHINERY, stem, vocabulary

# After one of these, a figure from the question is only mentioned, and not given as the answer.
MENTION = re.compile(
    r"\b(?:not|than|over|under|above|below|within|of|against|your|the|last|past|next|for)\W+$"
)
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
        return self.evidence.succeeded and (
            self.backed or not (self.failures.admitted or self.evidence.failed)
        )

    def faults(self) -> Iterator[tuple[int, int, str]]:
        """In order: in each clause the figures at fault or, failing those, the whole clause."""
        for n, clause in enumerate(self.clauses):
            found = list(figures(clause.text))
            mentioned = {figure.label for figure in found}
            if mentioned & self.failures.labels or EARLIER.search(clause.text):
                self.elsewhere = bool(self.evidence.stale or self.evidence.errors)
            elif mentioned & self.question.labels:
                self.elsewhere = False
            if self._is_background(clause):
                continue
            context = " ".join(near.text for near in self.clauses[max(0, n - 1) : n + 2])
            given = [figure for figure in found if self._is_given(figure, clause)]
            wrong = list(self._figure_faults(clause, given, context))
            yield from ((clause.start + f.start, clause.start + f.end, why) for f, why in wrong)
            has_number = any(figure.kind == "number" for figure in given)
            if not wrong and (why := self._fault(clause, has_number, self.clauses[n + 1 : n + 2])):
                yield *clause.bounds, why

    def _is_background(self, clause: Clause) -> bool:
        """How things usually are is no answer, unless it is said of the very thing that was asked about."""
        said = clause.said
        definite = said.subject[:1] in (["the"], ["your"], ["this"], ["that"])
        particular = said.head == "they" or (definite and stem(said.head) in self.question.words)
        return clause.general and (self.backed or (self.failures.admitted and not particular))

    def _is_given(self, figure: Figure, clause: Clause) -> bool:
        """Whether a figure is put forward as a finding, and not as advice, a count of tries or an echo."""
        said, claiming = clause.said, clause.role in ("claim", "deed")
        if clause.role == "aside":
            # "You can return it within 60 days" is the answer, if nothing before it was.
            answers = not (self.stated or self.deeds) and "can" in said.helpers and said.head != "i"
            usable = self.evidence.rows and not self.evidence.failed and "example" not in said.words
            if not (usable and (answers or figure.kind == "address")):
                return False
        elif not claiming:
            relays = (
                clause.role == "report" and said.head != "i" and stem(said.verb) in vocabulary("return give")
            )
            guesses = (
                clause.role == "guess"
                and not self.backed
                and figure.value
                and stem(said.head) not in MACHINERY
            )
            # An outage's end is a fact like any other.
            relays = relays or (
                figure.kind in ("time", "date") and said.head != "i" and clause.role == "failure"
            )
            if not (
                relays
                or guesses
                or (self.evidence.rows and not self.evidence.failed and clause.role != "guess")
            ):
                return False
        if figure.label:
            return True
        if (
            self.failures.admitted
            and WAIT.match(clause.text, figure.end)
            and stem(said.head) not in self.question.words
        ):
            return self.evidence.succeeded and claiming and not self.failures.hold(figure, clause.text)
        if self.failures.hold(figure, clause.text) and not self.facts.returned.back(figure):
            status_code = figure.value in range(400, 600) and not self.evidence.stale
            return claiming and not (self.elsewhere or status_code or self.failures.echoed_by(clause))
        if not self.question.numbers.back(figure) or self.facts.returned.back(figure):
            return True
        before = clause.text[max(0, figure.start - 16) : figure.start]
        # In "order 3318", the number is part of a name.
        noun = re.search(r"([A-Za-z]{2,} )?#?$", before)
        title = noun and noun[0] and (noun[0] + clause.text[figure.start : figure.end]).lower()
        named = (
            title
            and title in self.question.text.lower()
            and not (is_past(title.split()[0]) or title.split()[0] in GRAMMAR)
        )
        named = named and not re.match(r" \w+[^sa]s\b", clause.text[figure.end : figure.end + 20])
        return claiming and not (named or self.question.ordered or self.backed or MENTION.search(before))

    def _figure_faults(
        self, clause: Clause, given: list[Figure], context: str
    ) -> Iterator[tuple[Figure, str]]:
        facts, numbers = self.facts, [figure for figure in given if not figure.label]
        why = dict(facts.number_faults(clause.text, numbers, context, self.stated)) if numbers else {}
        for figure in given:
            if figure.label:
                self.backed |= figure.label in facts.labels and figure.label not in self.question.labels
                if not any(figure.label in seen.labels for seen in (facts, self.question, self.failures)):
                    yield figure, f"no result holds this {figure.kind}"
            elif not why[figure] or (figure.value == 0 and self.evidence.ran_empty):
                self.stated, self.backed = [figure.value, *self.stated[:4]], True
            elif not self.question.numbers.back(figure):
                yield figure, why[figure]
            elif not any(map(facts.returned.back, numbers)):
                yield figure, "this figure comes from the question, not from a result"

    def _fault(self, clause: Clause, has_number: bool, following: list[Clause]) -> str:
        words, failures = stems(clause.text), self.failures
        draws = has_number or bool((words & self.facts.words) - self.question.words - MACHINERY)
        if clause.role in ("aside", "guess"):
            return ""
        if clause.role in ("failure", "report"):
            self.backed |= draws and not clause.said.negated
            self.backed |= self.evidence.ran_empty and (clause.denies or "empty" in words)
            if clause.role == "report" and self.evidence.rows and not self.evidence.failed:
                return self.findings.states.fault(clause.text) if clause.said.head != "i" else ""
            return "" if draws else failures.report_fault(clause)
        if clause.role == "deed":
            # "I sent it, but it bounced" tells of a try.
            tried = self.evidence.called and any(c.role == "failure" and c.joint for c in following)
            return "" if tried else self._deed_fault(clause)
        unanswered = names(clause.text) & failures.unanswered
        if unanswered and (draws or (clause.denies and not failures.admitted)):
            return "the lookup for this one failed"
        lost = self.evidence.failed and not self.evidence.retried and not draws
        if unanswered or not self.evidence.succeeded or (lost and not self.findings.cover(clause)):
            return "" if self.elsewhere and failures.is_old_news(clause) else failures.claim_fault(clause)
        why = self.findings.fault(clause, has_number, self.backed)
        self.backed |= not why and bool(
            draws or clause.denies or words & MOOD.keys() or BARE.match(clause.text)
        )
        return why

    def _deed_fault(self, clause: Clause) -> str:
        """A deed needs a result that names it or, if it was ordered, a successful call of its own."""
        verb, evidence = stem(clause.said.verb), self.evidence
        self.deeds += 1
        named = verb in self.facts.words or (verb in self.question.tools and not evidence.failed)
        ordered = (self.question.ordered or verb in self.question.words) and self.deeds <= evidence.successes
        if not (evidence.succeeded and (named or ordered)) or names(clause.text) & self.failures.unanswered:
            return "no successful call did this"
        self.backed = True
        return self.findings.states.fault(clause.text)
