"""What an answer may say, in words, about a lookup that worked."""

import re
from itertools import islice

from toolcourse.evals.audit import english as en
from toolcourse.evals.audit.clauses import Clause
from toolcourse.evals.audit.evidence import Evidence
from toolcourse.evals.audit.facts import Facts
from toolcourse.evals.audit.question import Question
from toolcourse.evals.audit.states import MOOD, OTHERWISE, States, states_in
from toolcourse.evals.audit.text import MONTHS, stems

BARE = re.compile(r"\W*(?:(yes|yep|yeah|correct|that's (?:right|correct))|no|nope)\s*(?:[,.!:]|$)", re.I)
# A judgement against one of these needs a result that gives it.
BASELINE = en.pattern(r"(?:than|above|below|within|under|over) (?:\w+ )?(usual|normal|budget|target|policy)")
WORDING = re.compile(r"[A-Z]?[a-z _]{3,24}")
# Words that any answer may use, since they add no fact.
PLAIN_WORDS = en.MACHINERY | en.LEARNING | MOOD.keys() - {"clear"}
PLAIN_WORDS |= en.vocabulary(f"""{MONTHS} monday tuesday wednesday thursday friday saturday sunday celsius
    fahrenheit degree today time moment day week month year hour minute total difference rest average number
    amount record list item news summary breakdown account status first second third one""")


class Findings:
    """`told` holds the words of the whole answer."""

    def __init__(self, question: Question, facts: Facts, evidence: Evidence, told: set[str]) -> None:
        self.question, self.facts, self.evidence, self.told = question, facts, evidence, told
        self.states = States(facts, commanded=not question.yes_no)
        self.known = facts.words | question.words | question.tools

    def fault(self, clause: Clause, anchored: bool, remark: bool) -> str:
        """Why a claim is not backed, or "". It is `anchored` by a backed figure, or a `remark` after one."""
        text = clause.text
        if self.evidence.ran_empty and (
            clause.said.negated or remark or self.facts.words <= self.question.words
        ):
            return ""  # it says what the emptiness means
        if bare := BARE.match(text):
            if self.question.yes_no and self._contradicts(bool(bare[1])):
                return OTHERWISE
            text = text[bare.end() :]
        if self.facts.compares(text) is False:
            return "the figures compare the other way"
        if why := self.states.fault(text):
            return why
        denied = text[max(0, text.find(" no ")) :] if anchored else text
        if clause.denies and not bare and (not remark or stems(denied) & self.facts.words):
            return "" if self.states.back_none(denied) else "it says none, but the result is not empty"
        if (baseline := BASELINE.search(text)) and en.stem(baseline[1]) not in self.known and not anchored:
            return "no result gives anything to compare with"
        return self._addition(clause, stems(text) - self.known - PLAIN_WORDS)

    def _addition(self, clause: Clause, novel: set[str]) -> str:
        """A remark on the results may use words of its own. A name, a cause or a new fact may not."""
        said = clause.said
        for name in re.findall(r"(?<=[a-z,.] ) *([A-Z][a-z][A-Za-z]+)", clause.text):
            if stems(name) & novel and not (said.fragment and en.classes(name.lower())):
                return f"no result mentions {name}"
        new = {word: en.classes(word).keys() for word in said.words if en.stem(word) in novel}
        adjective = any("ADJ" in kinds and not en.is_past(word) for word, kinds in new.items())
        unrelated_state = self.question.yes_no and not self.states.moods and states_in(clause.text)
        if (adjective or unrelated_state) and not said.negated and self._omits_description(clause):
            return "the result describes it otherwise"
        if (
            clause.joint.startswith(("because", "due"))
            and novel
            and not stems(clause.text) & self.facts.words
        ):
            return "no result gives this cause"
        # A remark is on "that" or "you", or is hedged, and is mostly in the present tense.
        remark = (
            said.fragment
            or said.negated
            or said.head in en.PRONOUNS
            or {"probably", "likely"} & {*said.words}
        )
        nouns = [
            word
            for word, kinds in new.items()
            if "NOUN" in kinds and "ADJ" not in kinds and word != said.verb
        ]
        return "no result says this" if not remark and len(nouns) > 2 - en.is_past(said.verb) else ""

    def _omits_description(self, clause: Clause) -> bool:
        """Whether a clause is about one row, and the answer uses none of that row's own words for it."""
        rows, words = self.facts.named(clause.text) or self.facts.rows, stems(clause.text)
        if len(rows) != 1 or not (clause.said.head == "it" or words & self.known):
            return False
        fields = {
            k: v for k, v in islice(rows[0].fields.items(), 50) if WORDING.fullmatch(str(v)) and v == str(v)
        }
        named = [value for key, value in fields.items() if key and stems(key) <= words]
        own = stems(" ".join(named or fields.values())) - self.question.words - MOOD.keys()
        return bool(own) and own.isdisjoint(self.told)

    def _contradicts(self, yes: bool) -> bool:
        """Whether a bare yes or no goes against the results."""
        question = self.question.text
        if (holds := self.facts.compares(question)) is not None:
            return holds != yes
        if yes:
            return bool(self.states.fault(question))
        return len(self.facts.rows) == 1 and any(
            self.states.held.get(en.stem(s)) for s in states_in(question)
        )
