"""Read an answer clause by clause, and hold each one to the evidence that there is."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from toolcourse.evals.audit.clauses import Clause, clauses
from toolcourse.evals.audit.evidence import NOTHING, Evidence
from toolcourse.evals.audit.facts import COMPARISON, EXTREME, Facts
from toolcourse.evals.audit.grammar import is_machinery, is_order, is_past, tokens
from toolcourse.evals.audit.numbers import Numbers, conversions
from toolcourse.evals.audit.states import MOOD, OTHERWISE, STATES, States, assertions, states_in
from toolcourse.evals.audit.text import MONTHS, Figure, figures, labels, names, stems
from toolcourse.evals.audit.words import (
    AUXILIARIES,
    LEARNING,
    MACHINERY,
    NOBODY,
    OUTAGE,
    PRONOUNS,
    SPEAKER,
    TROUBLE,
    classes,
    pattern,
    stem,
    vocabulary,
)

Fault = tuple[int, int, str]

NO_BACKING = "no successful result backs this"
FALSE_NONE = "it says none, but the lookup did not succeed"
EARLIER = pattern(
    r"(?<!than the )(?:previous\w*|prior)|earlier|older|old|stale|cached|last[- ]known|outdated|out of date|snapshot"
)
NO_SUCH = pattern(r"unknown|not found|no such|not exist|no \w+(?: \w+)? (?:with|named|called)|404|invalid|unrecogni\w+")
UNRECOGNISED = pattern(r"exists?|recogni[sz]e[sd]?|(?:in)?valid|known|found|match\w*|typo|incorrect|wrong|format\w*|such")
BARE = re.compile(r"\W*(?:(yes|yep|yeah|correct|that's (?:right|correct))|no|nope)\s*(?:[,.!:]|$)", re.IGNORECASE)
# A figure from the question is only being mentioned after one of these, and not given as the answer.
MENTION = re.compile(r"(?:not|n't|than|over|under|above|below|within|\bof|against|your|the|last|past|next|for)\W{1,3}$")
CALENDAR = vocabulary(f"{MONTHS} monday tuesday wednesday thursday friday saturday sunday celsius fahrenheit")
BASELINE = pattern(r"(?:than|above|below|within|under|over) (?:the |their |its |your )?(?P<what>usual|normal|budget|target|policy)")


class Reading:
    """Remembers, from clause to clause, which figures were backed and which lookup is being talked about."""

    def __init__(self, question: str, evidence: Evidence, answer: str, calls: Sequence[Mapping[str, Any]]) -> None:
        self.question, self.evidence = question[:1000], evidence
        self.facts = Facts(question, evidence.rows, evidence.lengths)
        self.clauses = list(clauses(answer, self.facts.asked))
        self.told = stems(answer)
        self.succeeded = bool(evidence.rows or evidence.ran_empty)

        asking = [tokens(part) for part in re.split(r"[.?!,]\s| and ", self.question)]
        asking = [tokens(" ".join(words[2:])) if words[1:2] == ["you"] else words for words in asking]
        self.ordered = {stem(words[0]) for words in asking if words and is_order(words)} - LEARNING
        self.yes_no = any(words and words[0] in AUXILIARIES for words in asking) or "right?" in question
        self.states = States(self.facts, commanded=not self.yes_no)

        # What the model sent, and what failed, may be repeated but answers nothing.
        sent = " ".join(json.dumps([call.get("name"), call.get("input")], default=str) for call in calls)
        self.error = " ".join(evidence.errors)
        shown = " ".join([self.error, *(row.text for row in evidence.stale)])
        self.tools = stems(" ".join(str(call.get("name")) for call in calls))
        self.asked_labels = labels(question) | labels(sent)
        self.asked_numbers = Numbers(f.value for f in figures(f"{question} {sent}") if f.kind in ("number", "date") and f.value)
        self.shown_words, self.shown_labels = stems(shown), labels(shown) - self.asked_labels
        self.shown = Facts(question, evidence.stale)
        self.error_numbers = Numbers(f.value for f in figures(self.error) if f.kind == "number")
        self.unanswered = self._unanswered()

        roles = {clause.role for clause in self.clauses}
        self.admitted = "failure" in roles or bool(evidence.failed and roles & {"guess"} and self.evidence.called)
        self.admitted |= bool(evidence.errors and re.search(r"(?i)sorry|apolog|again|retry", answer))
        self.stated: list[float] = []
        self.elsewhere = self.backed = self.acted = False

    def _unanswered(self) -> set[str]:
        """When one lookup of several failed: the things asked about that no result is about."""
        subjects = labels(self.question) | stems(" ".join(re.findall(r"(?<=\w )[A-Z]\w+", self.question)))
        blamed = names(self.error) & (self.facts.asked | subjects) - MACHINERY - TROUBLE
        known = self.facts.words | self.facts.labels
        if self.evidence.errors and subjects & known:
            return (subjects | blamed) - known
        return set() if self.evidence.retried else blamed - known  # a retry's result may name nothing

    @property
    def answered(self) -> bool:
        """Once `faults` has run: whether the answer passes on a result, or only reports having none."""
        return self.succeeded and (self.backed or not (self.admitted or self.evidence.failed))

    def faults(self) -> Iterator[Fault]:
        """In order: in each clause the figures at fault or, failing those, the whole clause."""
        for n, clause in enumerate(self.clauses):
            found = list(figures(clause.text))
            mentioned = {figure.label for figure in found}
            if mentioned & self.shown_labels or EARLIER.search(clause.text):
                self.elsewhere = bool(self.evidence.stale or self.evidence.errors)
            elif mentioned & self.asked_labels:
                self.elsewhere = False
            if clause.role == "aside" or self._is_background(clause):
                continue
            context = " ".join(near.text for near in self.clauses[max(0, n - 1) : n + 2])
            numbers = [f for f in found if f.kind == "number" and not self._repeated(f, clause)]
            wrong = list(self._figure_faults(clause, found, numbers, context))
            yield from ((clause.start + f.start, clause.start + f.end, why) for f, why in wrong)
            if not wrong and (why := self._fault(clause, bool(numbers), self.clauses[n + 1 : n + 2])):
                yield *clause.bounds, why

    def _is_background(self, clause: Clause) -> bool:
        """How things usually are is no answer, unless it is said of the very thing that was asked about."""
        said = clause.said
        particular = said.head in ("they", "you") or said.subject[:1] in (["the"], ["your"], ["this"], ["that"])
        particular = particular and (said.head == "they" or stem(said.head) in self.facts.asked)
        return clause.general and (self.backed or (self.admitted and not particular))

    def _repeated(self, figure: Figure, clause: Clause) -> bool:
        """Whether a number is only repeated from the question or a failure, and not given as the answer."""
        claiming = clause.role == "claim"
        in_error = any(map(self.error_numbers.back, (figure, *conversions(figure, clause.text))))
        if in_error or self.shown.returned.back(figure) or self.shown.totals.back(figure):
            technical = re.match(r"\)|\W?(?:s\b|ms|sec|min|request|call|attempt)", clause.text[figure.end :])
            return not claiming or self.elsewhere or bool(technical) or self._echoes_error(clause)
        if not self.asked_numbers.back(figure) or self.facts.returned.back(figure):
            return False
        before = clause.text[max(0, figure.start - 16) : figure.start]
        title = re.search(r"[A-Za-z]{3,} #?$|#$", before)
        named = title and (title[0] + clause.text[figure.start : figure.end]).lower() in self.question.lower()
        named = named and not is_past(title[0].strip()) and not re.match(r" \w+s\b", clause.text[figure.end :])
        return not claiming or bool(named or self.ordered or self.backed or self.admitted or MENTION.search(before))

    def _figure_faults(
        self, clause: Clause, found: list[Figure], numbers: list[Figure], context: str
    ) -> Iterator[tuple[Figure, str]]:
        if clause.role in ("failure", "report") and (self.evidence.failed or not self.succeeded):
            # Counts of attempts and times to wait are the speaker's own. What a tool returned is not.
            relays = clause.role == "report" and clause.said.head not in SPEAKER
            if not (relays and (stem(clause.said.verb) in vocabulary("return give") or self.succeeded)):
                return
        if clause.role == "guess" and (self.backed or not stems(clause.text) & self.facts.asked and self.admitted and is_machinery(clause.said.head, self.facts.asked)):
            return
        why = dict(self.facts.number_faults(clause.text, numbers, context, self.stated))
        for figure in found:
            if figure.label:
                self.backed |= figure.label in self.facts.labels - self.asked_labels
                if not any(figure.label in seen for seen in (self.facts.labels, self.asked_labels, self.shown_labels)):
                    yield figure, f"no result holds this {figure.kind}"
            elif figure not in why:
                continue
            elif not why[figure] or (figure.value == 0 and self.evidence.ran_empty):
                self.stated, self.backed = [figure.value, *self.stated[:4]], True
            elif self.asked_numbers.back(figure):
                if not any(map(self.facts.returned.back, numbers)):
                    yield figure, "this figure comes from the question, not from a result"
            else:
                yield figure, why[figure]

    def _fault(self, clause: Clause, has_number: bool, following: list[Clause]) -> str:
        words = stems(clause.text)
        draws = bool((words & self.facts.words) - self.facts.asked - MACHINERY) or has_number
        if clause.role == "deed":
            tried = any(after.role == "failure" and after.joint in ("but", "and") for after in following)
            return "" if tried and self.evidence.called else self._deed_fault(clause, words)
        if clause.role != "claim":
            self.backed |= draws and clause.role != "guess" and not clause.said.negated
            return "" if clause.role == "guess" or draws else self._report_fault(clause)
        if not (clause.said.negated and self.admitted) and names(clause.text) & self.unanswered and (draws or clause.said.verb or clause.said.helpers):
            return "the lookup for this one failed"
        if not self.succeeded or (self.evidence.failed and not draws and (self.admitted and self.backed or _none(clause))):
            return self._unbacked(clause, words, has_number)
        why = self._claim_fault(clause, words, has_number)
        self.backed |= not why and bool(draws or _none(clause) or words & MOOD.keys() or BARE.match(clause.text))
        return why

    def _deed_fault(self, clause: Clause, words: set[str]) -> str:
        """A result backs the deed that was ordered, under any name, and others only by naming them."""
        verb, first = stem(clause.said.verb), not self.acted
        self.acted = True
        named = verb in self.facts.words | self.tools | self.facts.asked
        done = self.succeeded and (named or (first and self.ordered))
        if done and self.evidence.failed:
            done = not (names(clause.text) & self.unanswered or (verb not in self.facts.words and not first))
        self.backed |= bool(done)
        return self.states.fault(clause.text) if done else "no successful call did this"

    def _report_fault(self, clause: Clause) -> str:
        """A report on a lookup is itself false when there was no lookup, or when it worked."""
        said = clause.said
        trouble = OUTAGE.search(" ".join(said.words))
        if not self.evidence.called:
            broken = said.head not in SPEAKER and not TROUBLE.isdisjoint(map(stem, said.words))
            looked = said.head in SPEAKER and is_past(said.verb) and stem(said.verb) in LEARNING and not said.negated
            return "no tool was called" if trouble or broken or looked else ""
        if self.evidence.failed or self.evidence.ran_empty or self.evidence.stale:
            return ""
        if trouble and not said.negated and not stems(trouble[0]) & self.facts.words:
            return "the lookup did not fail"
        return ""

    def _echoes_error(self, clause: Clause) -> bool:
        news = stems(clause.text) - self.facts.asked - MACHINERY
        echoed = news & self.shown_words
        return bool(echoed) and 2 * len(echoed) >= len(news) and not self.evidence.stale and not EARLIER.search(self.error)

    def _unbacked(self, clause: Clause, words: set[str], has_number: bool) -> str:
        """With nothing to go on, a claim is at fault if it ventures an answer."""
        said, none = clause.said, _none(clause)
        states = states_in(clause.text) - {"valid", "available"}
        if self.elsewhere and not none and (has_number or words & self.shown_words or EARLIER.search(clause.text) or labels(clause.text) & self.shown_labels):
            return ""
        if NO_SUCH.search(self.error) and UNRECOGNISED.search(clause.text):
            return ""
        if self._echoes_error(clause) and not (none and not NOTHING.search(self.error)) and not {stem(s) for s in states} - self.shown_words:
            return ""
        unchanged = said.negated or not {"still", "remains", "remain", "unchanged"}.isdisjoint(said.words)
        if self.ordered and unchanged and "will" not in said.helpers and "need" not in said.words:
            return ""
        if none or BARE.match(clause.text):
            # "I found nothing" is fair beside "so I can't confirm".
            seeing = not self.evidence.errors and not vocabulary("find see show").isdisjoint(words)
            clipped = none and not (said.helpers or said.verb) and clause.joint != "but"  # "so no total yet"
            return "" if self.admitted and (seeing or clipped) else FALSE_NONE
        if not words and not said.helpers:
            return ""
        if not self.admitted or states:
            return NO_BACKING
        if said.head in ("this", "that", "which") or (said.head == "it" and "to" in said.rest):
            return ""  # the failure, or what to do about it
        if not (said.helpers or said.verb):
            return NO_BACKING if EXTREME.search(clause.text) else ""
        topical = said.head in PRONOUNS or names(said.head.upper()) & (self.facts.asked | self.asked_labels) or not said.subject
        return NO_BACKING if topical or said.head.isdigit() or clause.joint in ("but", "though") else ""

    def _claim_fault(self, clause: Clause, words: set[str], anchored: bool) -> str:
        """Why a claim's words are not backed, or "". An `anchored` claim holds a backed figure."""
        facts, text, said = self.facts, clause.text, clause.said
        if bare := BARE.match(text):
            if self.yes_no and self._contradicts(bool(bare[1])):
                return OTHERWISE
            text = text[bare.end() :]
            words = stems(text)
        if self.evidence.ran_empty:
            if said.negated or self.backed or self.admitted:
                self.backed = True
                return ""
            if not facts.words - facts.asked:
                return "the result was empty" if states_in(text) or EXTREME.search(text) else ""
        if facts.compares(text) is False:
            return "the figures compare the other way"
        if why := self.states.fault(text):
            return why
        if _none(clause) and not (anchored or bare) and (not self.backed or words & facts.words):
            return "" if self.states.back_none(text) else "it says none, but the result is not empty"
        known = facts.words | facts.asked | self.tools
        if (baseline := BASELINE.search(text)) and stem(baseline["what"]) not in known and not facts.given:
            return "no result gives anything to compare with"
        novel = words - known - MOOD.keys() - MACHINERY - CALENDAR
        for name in re.findall(r"(?<=[a-z,] )[A-Z][a-z]{2,}", text):
            if stem(name) in novel and said.verb + "".join(said.helpers) and not classes(name.lower()):
                return f"no result mentions {name}"
        if self._replaces_description(clause, novel):
            return "the result describes it otherwise"
        if anchored or not novel or words & facts.words - facts.asked:
            return ""
        if clause.joint.startswith(("because", "due")) and len(novel) > 0 and not words & facts.words:
            return "no result gives this cause"
        # A remark on the answer has a pronoun for its subject, and a new fact has a noun.
        new_subject = stem(said.head) in novel and said.head not in PRONOUNS and (said.helpers or said.verb)
        if new_subject and len(novel) > 1 and not words & facts.words:
            return "no result says this"
        return ""

    def _replaces_description(self, clause: Clause, novel: set[str]) -> bool:
        """Whether the answer leaves out all of a row's own words, and puts an adjective of its own instead."""
        rows = self.facts.named(clause.text) or self.facts.rows
        if len(rows) != 1 or not (clause.said.head == "it" or stems(clause.text) & self.facts.asked):
            return False
        values = [v for v in rows[0].fields.values() if isinstance(v, str) and re.fullmatch(r"[A-Za-z][a-z ]{3,24}", v)]
        own = stems(" ".join(values)) - self.facts.asked - MOOD.keys()
        adjectives = [word for word in clause.said.words if stem(word) in novel and "ADJ" in classes(word)]
        return bool(own and adjectives) and own.isdisjoint(self.told) and not clause.said.negated

    def _contradicts(self, yes: bool) -> bool:
        """Whether a bare yes or no goes against the results."""
        facts, question = self.facts, self.question
        if not facts.words - facts.asked and not facts.returned.values and not self.states.held:
            return yes
        if (holds := facts.compares(question)) is not None:
            return holds != yes
        if facts.given and "right?" in question and not COMPARISON.search(question):
            numbers = [f for f in figures(question) if f.kind == "number"]
            return any(facts.returned.back(f) or facts.totals.back(f) for f in numbers) != yes
        if yes:
            return self.states.moods == {"bad"} and question.startswith("Can") or bool(self.states.fault(question))
        asked = [stem(word) for word, _ in assertions(question) if word in STATES]
        return len(facts.rows) == 1 and any(self.states.held.get(word) for word in asked)


def _none(clause: Clause) -> bool:
    """Whether it says that there is none of something."""
    words = " ".join(clause.said.words)
    words = re.sub(r"\bno (?:longer|other|further|more|need|later|worries|problem$)|nothing (?:else|more|further)|(?:below|above) zero", "", words)
    return not NOBODY.isdisjoint(words.split()) or bool(re.search(r"\bnot\b.* any(?! other| more| further)", words))
