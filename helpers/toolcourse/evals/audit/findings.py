"""What an answer may say, in words, about a lookup that worked."""

import re
from itertools import islice

from toolcourse.evals.audit.clauses import Clause
from toolcourse.evals.audit.evidence import Evidence
from toolcourse.evals.audit.facts import COMPARISON, EXTREME, Facts
from toolcourse.evals.audit.grammar import is_past
from toolcourse.evals.audit.question import Question
from toolcourse.evals.audit.states import MOOD, OTHERWISE, STATES, States, assertions, states_in
from toolcourse.evals.audit.text import MONTHS, figures, stems
from toolcourse.evals.audit.words import LEARNING, MACHINERY, PRONOUNS, classes, pattern, stem, vocabulary

BARE = re.compile(
    r"\W*(?:(yes|yep|yeah|correct|that's (?:right|correct))|no|nope)\s*(?:[,.!:]|$)", re.IGNORECASE
)
# A judgement against one of these needs a result that gives it.
BASELINE = pattern(
    r"(?:than|above|below|within|under|over) (?:the |their |its |your )?(usual|normal|budget|target|policy)"
)
WORDING = re.compile(r"[A-Z]?[a-z _]{3,24}")
# Words that any answer may use, since they add no fact.
PLAIN_WORDS = (
    MACHINERY
    | LEARNING
    | MOOD.keys()
    | vocabulary(
        f"""{MONTHS} monday tuesday wednesday thursday friday saturday sunday celsius fahrenheit degree
    today time moment day week month year hour minute total difference rest average number amount record
    list item news summary breakdown account status first second third one"""
    )
)


class Findings:
    """`told` holds the words of the whole answer."""

    def __init__(self, question: Question, facts: Facts, evidence: Evidence, told: set[str]) -> None:
        self.question, self.facts, self.evidence, self.told = question, facts, evidence, told
        self.states = States(facts, commanded=not question.yes_no)
        self.known = facts.words | question.words | question.tools
        self.informative = bool(facts.words - question.words)

    def cover(self, clause: Clause) -> bool:
        """Whether a clause is on a subject that a successful result names."""
        return (
            bool(stems(" ".join(clause.said.subject)) & self.facts.words - MACHINERY)
            and not clause.said.fragment
        ) or bool(self.facts.named(clause.text) or stems(clause.text) & self.facts.values)

    def fault(self, clause: Clause, anchored: bool, remark: bool) -> str:
        """Why a claim is not backed, or "". It is `anchored` by a backed figure, or a `remark` after one."""
        text = clause.text
        if bare := BARE.match(text):
            if self.question.yes_no and self._contradicts(bool(bare[1])):
                return OTHERWISE
            text = text[bare.end() :]
        if self.evidence.ran_empty and (clause.said.negated or remark or not self.informative):
            positive = not (clause.said.negated or remark) and (
                states_in(text) - {"available"} or EXTREME.search(text)
            )
            return "the result was empty" if positive else ""
        if self.facts.compares(text) is False:
            return "the figures compare the other way"
        if why := self.states.fault(text):
            return why
        text = text[max(0, text.find(" no ")) :] if anchored else text
        if (
            clause.denies
            and not bare
            and (not (remark or anchored) or stems(text) & self.facts.words - self.states.absent)
        ):
            return "" if self.states.back_none(text) else "it says none, but the result is not empty"
        if (
            (baseline := BASELINE.search(text))
            and stem(baseline[1]) not in self.known
            and not (self.facts.given or anchored)
        ):
            return "no result gives anything to compare with"
        return self._addition(clause, stems(text) - self.known - PLAIN_WORDS, anchored)

    def _addition(self, clause: Clause, novel: set[str], anchored: bool) -> str:
        """A remark on the results may use words of its own. A name, a cause or a new fact may not."""
        said = clause.said
        for name in re.findall(r"(?<=[a-z,.] ) *([A-Z][a-z][A-Za-z]+)", clause.text):
            if stems(name) & novel and not (said.fragment and classes(name.lower())):
                return f"no result mentions {name}"
        if self._replaces_description(clause, novel):
            return "the result describes it otherwise"
        if (
            clause.joint.startswith(("because", "due"))
            and novel
            and not stems(clause.text) & self.facts.words
        ):
            return "no result gives this cause"
        # A remark is on "that" or "you", or follows from what was said.
        if (
            said.fragment
            or said.negated
            or "probably" in said.words
            or "likely" in said.words
            or said.head in PRONOUNS - {"they"}
            or clause.joint in ("so", "meaning")
        ):
            return ""
        new = {word for word in said.words if stem(word) in novel and word != said.verb}
        nouns = {word for word in new if _is_noun(word) or is_past(word)}
        new_subject = said.head in nouns and not anchored and not stems(clause.text) & self.known
        # Remarks are mostly in the present tense, and an event needs a result.
        return "no result says this" if len(nouns) > (1 if is_past(said.verb) else 2) or new_subject else ""

    def _replaces_description(self, clause: Clause, novel: set[str]) -> bool:
        """Whether the answer leaves out a row's own words, and puts an adjective of its own instead."""
        rows, words = self.facts.named(clause.text) or self.facts.rows, stems(clause.text)
        adjectives = any(
            stem(word) in novel and "ADJ" in classes(word) and not is_past(word) for word in clause.said.words
        )
        adjectives |= self.question.yes_no and not self.states.moods and bool(states_in(clause.text))
        on_topic = clause.said.head == "it" or (words | set(clause.said.subject)) & (
            self.question.words | self.facts.words
        )
        if len(rows) != 1 or not (adjectives and on_topic) or clause.said.negated:
            return False
        fields = {
            k: v for k, v in islice(rows[0].fields.items(), 50) if isinstance(v, str) and WORDING.fullmatch(v)
        }
        named = [value for key, value in fields.items() if stems(key) and stems(key) <= words]
        own = stems(" ".join(named or fields.values())) - self.question.words - MOOD.keys()
        return bool(own) and own.isdisjoint(self.told)

    def _contradicts(self, yes: bool) -> bool:
        """Whether a bare yes or no goes against the results."""
        facts, question = self.facts, self.question.text
        if not (self.informative or facts.returned.values or self.states.held):
            return yes and not stems(question) & vocabulary("free clear empty available")
        if (holds := facts.compares(question)) is not None:
            return holds != yes
        if facts.given and "right?" in question and not COMPARISON.search(question):
            numbers = [f for f in figures(question) if f.kind == "number"]
            return any(facts.returned.back(f) or facts.totals.back(f) for f in numbers) != yes
        if yes:
            return (self.states.moods == {"bad"} and question.startswith("Can")) or bool(
                self.states.fault(question)
            )
        asked = [stem(word) for word, _ in assertions(question) if word in STATES]
        return len(facts.rows) == 1 and any(self.states.held.get(word) for word in asked)


def _is_noun(word: str) -> bool:
    return "NOUN" in classes(word) and "ADJ" not in classes(word) and "ADV" not in classes(word)
