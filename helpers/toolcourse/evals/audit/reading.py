"""Check each clause of an answer against the evidence. Code finds the facts, and the model weighs them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from toolcourse.evals.audit import english as en
from toolcourse.evals.audit.clauses import Clause, clauses
from toolcourse.evals.audit.evidence import gather
from toolcourse.evals.audit.facts import Facts
from toolcourse.evals.audit.model import Model
from toolcourse.evals.audit.numbers import Numbers, conversions, returned, totals
from toolcourse.evals.audit.question import Question
from toolcourse.evals.audit.states import EVERY, MOOD, OTHERWISE, States, states_in
from toolcourse.evals.audit.text import MONTHS, Figure, figures, labels, names, stems
from toolcourse.evals.audit.wording import wording

BARE = re.compile(r"\W*(?:(yes|yep|yeah|correct|that's (?:right|correct))|no|nope)\s*(?:[,.!:]|$)", re.I)
NONE = en.pattern(
    r"no(?! longer| other| further| more| need)|none|nobody|nothing(?! else)|zero|(?:not|\w+n't) .*any"
)
EARLIER = en.pattern(r"(?<!than the )(?<!from the )previous\w*|earlier|older|old|stale|cached|last[- ]known")
CAUSE = en.pattern("due to|caused?")
FAILED_ONE = "the lookup for this one failed"
# After one of these, a figure from the question is only mentioned, and not given as the answer.
MENTION = re.compile(r"\b(?:not|than|over|under|above|below|within|of|your|the|last|past|next|for)\W+$")
QUANTITY = re.compile(r"%| (?:\w+ )?[a-z]+[^\Wsiau]s\b")
WORDING = re.compile(r"[a-z _]{3,24}")
# Words that add no fact of their own.
PLAIN_WORDS = en.MACHINERY | en.LEARNING
PLAIN_WORDS |= en.vocabulary(f"""{MONTHS} monday tuesday wednesday thursday friday saturday sunday celsius
    fahrenheit degree today time moment day week month year hour minute total difference rest average number
    amount record list item news summary breakdown account status first second third one""")


class Checked(NamedTuple):
    """A clause, all that the checks found, its unbacked figures, and how its words go against the results."""

    clause: Clause
    wording: frozenset[str]
    checks: set[str]
    figures: list[tuple[Figure, str]]
    conflict: str


class Reading:
    """Remembers, from clause to clause, which figures were backed and which lookup is being talked about."""

    def __init__(
        self,
        question: str,
        results: Sequence[Mapping[str, Any]],
        answer: str,
        lookup_failed: bool,
        calls: Sequence[Mapping[str, Any]],
    ) -> None:
        self.question = asked = Question(question, calls)
        self.evidence = evidence = gather(question, results, lookup_failed, calls)
        self.facts = facts = Facts(asked.text, evidence.rows, evidence.lengths)
        self.states = States(facts, commanded=not asked.yes_no)
        error = " ".join(evidence.errors)
        shown = " ".join([error, *(row.text for row in evidence.stale)])
        self.error_words, self.error_labels = stems(shown), labels(shown) - asked.labels
        in_error = [f.value for f in figures(error) if f.kind == "number"]
        self.error_numbers = Numbers([*in_error, *returned(evidence.stale), *totals(evidence.stale)])
        self.is_old = bool(evidence.stale or EARLIER.search(error))
        self.known = facts.words | asked.sent | asked.tools | self.error_words | PLAIN_WORDS
        self.unanswered = self._unanswered(error) if evidence.errors and evidence.succeeded else set()
        told = stems(answer)
        self.admitted = bool(told & en.TROUBLE or re.search(r"(?:n['’]t|not|unable)\b", answer))
        self.unused = bool(facts.values - asked.words) and told.isdisjoint(facts.values - asked.words)
        # A result's own word for how things stand, such as "waitlisted", that the answer never uses.
        described = (
            v
            for row in facts.rows[:1]
            for v in row.fields.values()
            if isinstance(v, str) and WORDING.fullmatch(v)
        )
        own = stems(" ".join(described)) - asked.words - {word for word in MOOD if MOOD[word] == "good"}
        self.unsaid = len(facts.rows) == 1 and bool(own) and told.isdisjoint(own)
        self.stated: list[float] = []
        self.elsewhere = self.backed = False
        parts = list(clauses(answer))
        self.checked = [
            self._check(clause, " ".join(near.text for near in parts[max(0, n - 1) : n + 2]), first=not n)
            for n, clause in enumerate(parts)
        ]

    @property
    def answered(self) -> bool:
        """Whether the answer passes on a result, or only reports having none."""
        return self.evidence.succeeded and (self.backed or not self.evidence.failed)

    def faults(self, model: Model) -> Iterator[tuple[int, int, str]]:
        """In order: in each clause at fault, its unbacked figures or, failing those, the whole clause."""
        roles = [model.fault(one.wording, one.checks) for one in self.checked]
        unsupported = any(roles)
        for (clause, _, checks, wrong, conflict), role in zip(self.checked, roles, strict=True):
            # An answer that is already at fault gets no benefit of the doubt for its ids.
            if role or (unsupported and any(figure.kind == "id" for figure, _ in wrong)):
                yield from ((clause.start + f.start, clause.start + f.end, why) for f, why in wrong)
                if not wrong:
                    yield *clause.bounds, conflict or self._reason(role, checks)

    def _reason(self, role: str, checks: set[str]) -> str:
        evidence = self.evidence
        if role == "deed":
            return "no successful call did this"
        if role == "outage" and not evidence.failed:
            return "the lookup did not fail" if evidence.called else "no tool was called"
        if "about the failed one" in checks:
            return FAILED_ONE
        if evidence.succeeded:
            return "no result says this"
        none = "says none" in checks and evidence.called
        return "it says none, but the lookup did not succeed" if none else "no successful result backs this"

    def _unanswered(self, error: str) -> set[str]:
        """When one lookup of several failed: the things asked about that no result is about."""
        asked, known = self.question, self.facts.words | self.facts.labels
        blamed = set() if self.evidence.retried else names(error) & (asked.words | asked.labels)
        return (
            blamed - en.MACHINERY - en.TROUBLE | (asked.subjects if asked.subjects & known else set())
        ) - known

    def _check(self, clause: Clause, near: str, first: bool) -> Checked:
        evidence, text = self.evidence, clause.text
        found = list(figures(text))
        mentioned = {figure.label for figure in found}
        if mentioned & self.error_labels or (self.is_old and EARLIER.search(text)):
            self.elsewhere = True
        elif mentioned & self.question.labels:
            self.elsewhere = False
        flags = {"first": first, "after a finding": self.backed, "elsewhere": self.elsewhere}
        flags |= {"admitted": self.admitted, "ordered": bool(self.question.ordered), "stale": self.is_old}
        flags |= {"error shown": bool(evidence.errors), "empty": evidence.ran_empty}
        flags |= {"failure unmentioned": not (self.admitted or evidence.succeeded)}
        checks = {name for name, holds in flags.items() if holds}
        wrong = list(self._figures(text, found, near, checks))
        conflict = ""
        if re.search(r"[^\W\d]", text):
            checks.update(self._words(text, clause.joint))
            conflict = self._conflict(text) if evidence.rows else ""
        if {"about the failed one", "backed figure"} <= checks and "negated" not in checks:
            conflict = FAILED_ONE
        checks |= (
            {why for _, why in wrong}
            | ({conflict, "conflict"} if conflict else set())
            | ({"unbacked"} if wrong else set())
        )
        self.backed |= "backed figure" in checks or ("draws on results" in checks and "negated" not in checks)
        self.backed |= evidence.succeeded and not checks.isdisjoint(
            {"affirms a state", "verb in a result or tool"}
        )
        situation = "nothing" if evidence.called else "no call"
        if evidence.succeeded:
            situation = "some" if evidence.failed and not evidence.retried else "data"
        checks |= {"always", situation, *(f"{situation}: {check}" for check in checks)}
        return Checked(clause, wording(clause), checks, wrong, conflict)

    def _figures(
        self, text: str, found: list[Figure], near: str, checks: set[str]
    ) -> Iterator[tuple[Figure, str]]:
        """The figures that nothing backs. Where the others come from is added to `checks`."""
        facts, asked = self.facts, self.question
        numbers = [figure for figure in found if not figure.label]
        why = dict(facts.number_faults(text, numbers, near, self.stated)) if numbers else {}
        for figure in found:
            if figure.label in facts.labels:
                checks.add("backed figure" if figure.label not in asked.labels else "label of the question")
                if figure.kind == "date" and figure.value and facts.years and figure.value not in facts.years:
                    yield figure, "no result holds this date"
            elif figure.label:
                if figure.label not in asked.labels and figure.label not in self.error_labels:
                    yield figure, f"no result holds this {figure.kind}"
            elif not why[figure] or (figure.value == 0 and self.evidence.ran_empty):
                self.stated = [figure.value, *self.stated[:4]]
                checks.add("backed figure")
            elif asked.numbers.back(figure):
                checks.add("figure of the question")
                if QUANTITY.match(text, figure.end) and not (
                    self.backed or asked.ordered or MENTION.search(text[: figure.start][-16:])
                ):
                    yield figure, "this figure comes from the question, not from a result"
            elif self.error_numbers.values and any(
                map(self.error_numbers.back, (figure, *conversions(figure, text)))
            ):
                checks.add("figure of the error")
                news = stems(text) - asked.words - en.MACHINERY
                if not self.elsewhere and (self.is_old or not news & (self.error_words | en.TROUBLE)):
                    yield figure, "this figure is not from a result for what was asked"
            else:
                checks.add("figure in words" if text[figure.start].isalpha() else "figure in digits")
                yield figure, why[figure]

    def _words(self, text: str, joint: str) -> Iterator[str]:
        """Where a clause's words come from, and which are its own."""
        asked, facts = self.question, self.facts
        said, words = en.tokens(text), stems(text)
        novel = words - self.known
        own = words - asked.words
        sources = {"results": own & facts.words - en.MACHINERY, "error": own & self.error_words}
        sources |= {"question": words & asked.words, "nowhere": novel}
        yield from (f"from {source} {min(len(shared), 3)}" for source, shared in sources.items())
        yield from (f"over {n} novel" for n in range(min(len(novel), 5)))
        for word in said:
            if en.stem(word) in novel:
                yield "novel " + ("past" if en.is_past(word) else "/".join(sorted(en.classes(word))))
        done = {en.stem(word) for word in said if en.is_past(word)} - en.LEARNING
        negated = not en.NEGATIONS.isdisjoint(said)
        flags = {
            "novel name": stems(" ".join(re.findall(r"(?<=[a-z,.] ) *[A-Z][a-z][A-Za-z]+", text))) & novel,
            "subject of the question": names(" ".join(said[:3])) & asked.words,
            "about the failed one": names(text) & self.unanswered,
            "mostly the error": own and len(own) <= 2 * len(own & self.error_words),
            "draws on results": sources["results"],
            "negated": negated,
            "order not done": negated and asked.ordered,
            "says none": NONE.search(text),
            "bare yes or no": BARE.match(text),
            "affirms a state": states_in(text),
            "description unused": self.unsaid and (novel or done or states_in(text)),
            "described otherwise": self.unsaid
            and not negated
            and any("ADJ" in en.classes(w) for w in said if en.stem(w) in novel),
            "ordered verb unreported": done & asked.ordered - facts.words - asked.tools
            and len(asked.ordered) > self.evidence.successes,
            "only its own words": novel and not own & facts.words,
            "all of them": not negated and EVERY.search(text),
            "a cause": novel and (joint == "because" or CAUSE.search(text)),
            "new verb": done & novel,
            "order named by no result": done and asked.ordered - asked.tools - facts.words,
            "results unused": self.unused and novel,
            "verb in a result or tool": done & (facts.words | asked.tools),
            "verb only in the question": done & asked.words - facts.words - asked.tools,
            "more orders than calls": done and len(asked.ordered) > self.evidence.successes,
            "another tool ran": done
            and asked.tools
            and asked.ordered
            and asked.ordered.isdisjoint(asked.tools | facts.words),
            "affirms a false flag": not negated and words & self.states.absent,
        }
        yield from (name for name, holds in flags.items() if holds)

    def _conflict(self, text: str) -> str:
        """How a clause's words go against the results, or ""."""
        if bare := BARE.match(text):
            if self.question.yes_no and self._contradicts(bool(bare[1])):
                return OTHERWISE
            text = text[bare.end() :]
        if self.facts.compares(text) is False:
            return "the figures compare the other way"
        if why := self.states.fault(text):
            return why
        none = NONE.search(text)
        if none and not (self.evidence.ran_empty or self.states.back_none(text)):
            return "it says none, but the result is not empty"
        return ""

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
