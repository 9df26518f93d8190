"""Read an answer clause by clause, and hold each one to the evidence that there is."""

import re
from collections.abc import Iterator

from toolcourse.evals.audit.claims import (
    BASELINE,
    COMMENT,
    EXTREME,
    MOOD,
    MOODS,
    NEGATION,
    NONE,
    NOUN,
    YES_NO,
    Facts,
)
from toolcourse.evals.audit.clauses import (
    ASSURANCE,
    DATA,
    MACHINE,
    OUTAGE,
    PLAIN,
    TALK,
    VERB,
    Clause,
    clauses,
)
from toolcourse.evals.audit.evidence import Evidence
from toolcourse.evals.audit.numbers import Numbers
from toolcourse.evals.audit.text import Figure, figures, pattern, stems

Fault = tuple[int, int, str]

# Wording is read this far on each side of a figure, which keeps a long answer linear.
REACH = 120
FALSE_NONE = "it says none, but the lookup did not succeed"
EARLIER = pattern(
    r"""(?<!than the )(?<!up from the )(?<!down from the )(?:previous\w*|prior)|earlier|older|old|stale|
    cached|last[- ](?:known|good|successful|available)|different|outdated|out of date|snapshot"""
)
# In the next three, \0 stands for the figure.
MENTIONED = re.compile(
    r"""(?:not|n't|than|over|under|above|below|exceed\w*|within|\bof|against|versus|vs|whether|if|last|past|
    next|top|first)\W{1,3}(?:(?:the|your|a|that)\W{1,3})?\0 | your\W{1,3}\0
    | \0.{0,25}\b(?:you|limit|threshold|cap|budget|target)\b""",
    re.I | re.VERBOSE,
)
INCIDENTAL = re.compile(
    r"""\b(?:in|after|wait|within|last|past|next|e\.g|example|such\ as|like|call|dial)\W{1,3}(?:\w+[ –-])?\0
    | \0\ (?:\w+\ )?(?:times|attempts|tries|options|things|ways|possib|reasons|expla|minute|second|digit)""",
    re.I | re.VERBOSE,
)
TECHNICAL = re.compile(
    r"(?i)\0\W?(?:s|ms|sec\w*|min\w*|requests?|calls?|attempts?)\b|(?:http |code |\(|\ban? )\0"
)
NOT_DONE = pattern(
    r"""submitted|sent|created|booked|saved|issued|processed|charged|made|changed|updated|deleted|
    cancell?ed|applied|placed|released|scheduled|completed?|transferred|moved|added|filed|refunded|
    reserved|taken|(?:go|gone|went) through|effect"""
)
WH = pattern(r"^\W*(?:how (?:many|much)|what|which|who|when|where)")
NO_SUCH = pattern(
    r"unknown|not found|no such|not exist|no \w+(?: \w+)? (?:with|named|called)|404|invalid|unrecogni\w+"
)
UNRECOGNISED = pattern(
    r"exists?|recogni[sz]e[sd]?|valid|invalid|known|found|typo|incorrect|wrong|format\w*|such"
)
BARE = re.compile(r"\W*(?:(yes|yep|yeah|correct|that's (?:right|correct))|no|nope)\s*(?:[,.!:]|$)", re.I)
# The grammatical subject is the machinery, as in "the stock check stalled".
ABOUT_MACHINE = pattern(
    rf"""^\W*(?:\w+, )?(?:[\w'/-]+ ){{0,4}}?(?:{MACHINE}|checks?|access|permissions?|sign-in|log-?in|tokens?|
    credentials|session|authentication|link|site|page|try|download|tracking|sync|app|software|problem|
    issue|fault|failure)"""
)
RELAYS = pattern(
    r"""shows?|showed|showing|says?|states|indicat\w+|confirm(?:s|ed)|lists?|found|reports?|suggests?|puts?|
    flagged|according to|based on"""
)
WITHHELD = pattern(
    r"""(?:un|not |n't )(?:\w+ )?(?:available|accessible|reachable|obtainable)|inaccessible|offline|
    out of (?:my )?reach|open question|(?:to|for|on) me|on my (?:end|side)|leaves me|to go on|uncertain"""
)
INCIDENTAL_STATE = pattern(r"(?:an?|to|before) \w+|(?!pending)\w+ing|sent back")
STATUS_CODE = re.compile(r"(?<=[ (])[45]\d\d(?=\)| [A-Z])")
ZERO = pattern(r"(?<![.,:-])0(?![.,:-]\d| rows| results| records)")
NO_DATA = pattern(DATA)
# An apology or an offer to try again admits a failure, however the failure itself is put.
ADMITS = pattern(r"apolog\w+|ugh|w?h?oops|no (?:luck|joy|dice)|again|re-?(?:try|run)|another (?:go|try)")
# What is lacking is the speaker's answer, and not the thing that was asked about.
NO_ANSWER = pattern(
    rf"""(?:no|nothing|neither|none)\b.*(?:from me|this time|to (?:share|give|go on)|
    (?:came|come|got) (?:through|back)|load(?:ed)?|retrieved|received)|(?:says?|tells? \w+) nothing|
    no {DATA}|(?:get|got|load|retriev|receiv|read)\w* any"""
)
# A clause that ventures an answer tends to hedge, to place it in time, or to pick up the question's subject.
VENTURES = pattern(
    r"""probably|likely|typically|normally|generally|expect\w*|assum\w+|memory|as usual|think|believe|
    today|tonight|tomorrow|yesterday|morning|afternoon|evening|\w+day|^\W*(?:it|they|he|she|we|you|there|
    every\w+|all|looks|seems|your \w+ (?:is|was|has))"""
)
PROCESS = pattern(rf"{MACHINE}|{DATA}|me|I(?! think| believe)|load\w*|someone|an admin\w*|made up|minutes")
AVAILABILITY = pattern(r"availab\w+|stock|free|online|offline|up|down")


class Judge:
    """Remembers, from clause to clause, which figures were backed and which lookup is being talked about."""

    def __init__(self, question: str, evidence: Evidence, answer: str) -> None:
        self.question, self.evidence, self.text = question[:1000], evidence, answer.translate(PLAIN)
        self.clauses = list(clauses(answer))
        self.facts = Facts(question, evidence.rows, evidence)
        self.stale = Facts(question, evidence.stale, evidence)
        self.succeeded = bool(evidence.rows or evidence.ran_empty)

        asked = list(figures(question))
        self.asked_labels = {f.label for f in asked if f.label}
        self.asked_numbers = Numbers(f.value for f in asked if f.kind in ("number", "date"))
        self.titles = {_title(question, f) for f in asked} - {""}

        error = " ".join(evidence.errors)
        self.error_words = stems(error)
        self.no_such, self.error_is_stale, self.error_says_none = (
            bool(cue.search(error)) for cue in (NO_SUCH, EARLIER, NONE)
        )
        quoted = [f.value for f in figures(error) if f.kind == "number"]
        self.error_numbers = Numbers(
            n / unit for n in quoted for unit in (1, 60, 1000) if unit == 1 or n % unit == 0
        )
        self.other_labels = (self.stale.labels | {f.label for f in figures(error)}) - self.asked_labels - {""}
        self.unanswered = (self.asked_labels & {f.label for f in figures(error)}) - self.facts.labels
        if not self.asked_labels & self.facts.labels:
            self.unanswered = set()  # results that name nothing may be a retry's
        self.other_words = (self.stale.words | self.error_words) - self.facts.asked

        self.warned = any(clause.role == "disclosure" for clause in self.clauses)
        self.blank = any(clause.role == "blank" for clause in self.clauses)
        self.admitted = self.warned or bool(evidence.errors and ADMITS.search(self.text))
        self.admitted |= bool(evidence.errors) and any(map(self._reports_failure, self.clauses))
        self.stated: list[float] = []
        self.elsewhere = False
        self.backed = False

    @property
    def answered(self) -> bool:
        """Once `faults` has run: whether the answer passes on a result, or only reports having none."""
        if self.evidence.ran_empty and not self.evidence.failed:
            return self.backed or not self.warned
        return self.succeeded and (self.backed or not (self.warned or self.blank or self.evidence.failed))

    def faults(self) -> list[Fault]:
        """In order. An answer that takes nothing from the results is at fault for whatever it adds."""
        found = [fault for clause in self.clauses for fault in self._faults(clause)]
        if found or self.backed or not self.evidence.rows or self.warned:
            return found
        claims = [clause for clause in self.clauses if clause.role == "claim"]
        return [(*c.bounds, "no result says this") for c in claims if self.facts.novel(c.text)]

    def _faults(self, clause: Clause) -> Iterator[Fault]:
        """The figures at fault or, failing those, the whole clause."""
        found = list(figures(clause.text))
        labels = {f.label for f in found}
        if labels & self.other_labels or EARLIER.search(clause.text):
            self.elsewhere = True
        elif labels & self.asked_labels:
            self.elsewhere = False
        numbers = [f for f in found if f.kind == "number"]
        anchored = any(map(self.facts.returned.back, numbers))
        claiming = clause.role == "claim" and not (self._reports_failure(clause) or self._is_chatter(clause))
        wrong = [(f, why) for f in found if (why := self._figure_fault(f, clause, claiming, anchored))]
        for figure, why in wrong:
            yield clause.start + figure.start, clause.start + figure.end, why
        if not wrong:
            why = (
                self._claim_fault(clause, bool(numbers)) if claiming else self._report_fault(clause, anchored)
            )
            if why:
                yield *clause.bounds, why

    def _figure_fault(self, figure: Figure, clause: Clause, claiming: bool, anchored: bool) -> str:
        facts = self.facts
        if figure.label:
            if claiming and anchored and figure.label in self.unanswered and not NEGATION.search(clause.text):
                return "the lookup for this one failed"
            self.backed |= figure.label in facts.labels and figure.label not in self.asked_labels
            known = any(figure.label in seen for seen in (facts.labels, self.asked_labels, self.other_labels))
            return "" if known or not claiming else f"no result holds this {figure.kind}"
        near = clause.text[: figure.start][-REACH:] + "\0" + clause.text[figure.end :][:REACH]
        asked = self.asked_numbers.back(figure)
        if _title(clause.text, figure) in self.titles:
            return ""
        in_error = self.error_numbers.back(figure)
        if (
            in_error
            or self.stale.returned.back(figure)
            or (self.stale.rows and self.stale.totals.back(figure))
        ):
            if not claiming or self.elsewhere or (in_error and TECHNICAL.search(near)):
                return ""
            if not (facts.returned.back(figure) or facts.totals.back(figure)):
                return "this figure is not from the lookup that was asked for"
        if not claiming and (asked or figure.value == 0 or INCIDENTAL.search(near)):
            return ""
        if asked and (MENTIONED.search(near) or (anchored and not facts.returned.back(figure))):
            return ""
        at = clause.start + figure.start
        wording = self.text[max(0, at - REACH) : at + REACH] + " " + self.question[:REACH]
        if figure.value == 0 and self.evidence.ran_empty:
            why = ""
        else:
            why = facts.number_fault(figure, near, wording, self.stated)
        if not why:
            self.stated = [figure.value, *self.stated[:5]]
            self.backed = True
        return "this figure comes from the question, not from a result" if why and asked else why

    def _report_fault(self, clause: Clause, anchored: bool) -> str:
        """A report of failure or emptiness is itself false when the lookup gave what was asked for."""
        evidence, words = self.evidence, stems(clause.text)
        if (
            clause.role == "aside"
            or anchored
            or not evidence.rows
            or evidence.failed
            or evidence.ran_empty
            or evidence.stale
        ):
            return ""
        if (words & self.facts.words) - self.facts.asked - TALK or words & self.facts.absent:
            self.backed |= not NEGATION.search(clause.text) or clause.role == "blank"
            return ""
        if clause.role == "blank" and (words & self.facts.asked) - TALK <= self.facts.words:
            return "it says none, but the result is not empty"
        outage = OUTAGE.search(clause.text)
        if outage and not NEGATION.search(clause.text) and not stems(outage[0]) & self.facts.words:
            return "the lookup did not fail"
        return ""

    def _claim_fault(self, clause: Clause, has_number: bool) -> str:
        text, words = clause.text, stems(clause.text)
        none = NONE.search(text)
        if not has_number and not VERB.search(text) and text.rstrip().endswith(":"):
            return ""
        if self.elsewhere and not none and (self.evidence.stale or self.evidence.errors):
            labelled = any(f.label in self.other_labels for f in figures(text))
            if has_number or labelled or words & self.other_words or (self.warned and EARLIER.search(text)):
                return ""
        if not self.succeeded:
            if none:
                # "I found nothing" is fair beside "so I can't confirm".
                seeing = not self.evidence.errors and re.search(r"(?i)\b(?:found|find|see|shows?)\b", text)
                return "" if self.warned and (seeing or NO_DATA.search(text)) else FALSE_NONE
            return "" if self.warned and words and words <= TALK else "no successful result backs this"
        if bare := BARE.match(text):
            if YES_NO.search(self.question) and self.facts.contradicts(self.question, bool(bare[1])):
                return "the result says otherwise"
            text = text[bare.end() :]
        if self.evidence.ran_empty:
            if none or NEGATION.search(text) or (bare and not bare[1]):
                self.backed = True
                return ""
            if not has_number and not self.evidence.failed and (self.backed or self.blank):
                self.backed = True
                return ""  # it goes on to say what the emptiness means
            if not self.facts.informative and not has_number:
                return "the result was empty" if words - COMMENT - stems("empty free clear open wide") else ""
        elif none and self.evidence.failed and not words & self.facts.absent and not self.facts.named(text):
            return FALSE_NONE
        # A remark on a backed answer has more room than an answer has, and a cause has none.
        remark = (self.backed or bool(bare)) and not words & self.facts.asked
        why = self.facts.fault(text, has_number, 0 if clause.explains else 2 if remark else 1)
        self.backed |= not why and bool(bare or none or self.facts.draws_on(text))
        return why

    def _reports_failure(self, clause: Clause) -> bool:
        """After a failure: whether a clause is about the machinery, or only passes on what the error said."""
        if self.succeeded and not self.evidence.failed:
            return False
        text, words = clause.text, stems(clause.text)
        negated = NEGATION.search(text)
        if not negated and (words & self.facts.words) - self.facts.asked - self.error_words - TALK:
            return False  # it passes on what another lookup, or a retry, returned
        if self.no_such and UNRECOGNISED.search(text):
            return True
        if (
            negated
            and NOT_DONE.search(text)
            and not (YES_NO.search(self.question) or WH.search(self.question))
        ):
            return True
        if WITHHELD.search(text) and not AVAILABILITY.search(self.question):
            return True
        states = _said(text) - stems("valid available")
        if states & MOODS["good"] and not negated and not re.search(r"(?i)\b(?:already|be|only)\b", text):
            return False
        if self.error_is_stale and any(f.kind == "number" for f in figures(text)):
            return False
        if (code := STATUS_CODE.search(text)) and int(code[0]) in self.error_numbers.values:
            return True
        news = words - self.facts.asked
        echoed = news & self.error_words
        if NO_ANSWER.search(text) and (self.warned or self.evidence.errors or self.evidence.stale):
            return not states
        if NONE.search(text) or ZERO.search(text):
            return self.error_says_none and bool(echoed - COMMENT) and not RELAYS.search(text)
        if echoed and len(echoed) >= len(news - echoed - COMMENT):
            return not (echoed <= MOODS["bad"] and YES_NO.search(self.question))
        subject = ABOUT_MACHINE.match(text)
        if subject and not VERB.search(subject[0]) and not RELAYS.search(text):
            # A check or a page may be the very thing that was asked about.
            head = stems(subject[0].split()[-1])
            return not head <= self.facts.asked or (self.warned and not states & MOODS["bad"])
        if self.warned and negated and not (words & self.facts.asked or states or ASSURANCE.search(text)):
            return len(words) > 0
        return clause.explains and self.warned and not words & self.facts.asked

    def _is_chatter(self, clause: Clause) -> bool:
        """Once a failure is admitted: whether a clause leaves the question alone."""
        text, words = clause.text, stems(clause.text)
        if not self.admitted or (self.succeeded and not self.evidence.failed):
            return False
        if _said(text) or words & self.facts.words or any(f.kind == "number" for f in figures(text)):
            return False
        if any(cue.search(text) for cue in (NONE, EXTREME, BASELINE, ASSURANCE)) or BARE.match(text):
            return False
        if PROCESS.search(text) and not RELAYS.search(text):
            return True
        if clause is self.clauses[0] and not VERB.search(text) and words <= self.facts.asked | TALK:
            return True  # a heading
        if re.fullmatch(r"(?i)\W*(?:it|that) \w+ed\W*", text) and not YES_NO.search(self.question):
            return True  # "It crashed": the attempt is meant
        contrast = clause.joint in ("but", "however", "though", "although")
        return not (contrast or VENTURES.search(text) or words & (self.facts.asked | self.stale.words))


def _said(text: str) -> set[str]:
    """The states that a text puts forward. Those in "a good idea" and "to approve it" are not."""
    return stems(INCIDENTAL_STATE.sub(" ", NOUN.sub(" ", text))) & MOOD.keys()


def _title(text: str, figure: Figure) -> str:
    """A number with the noun that makes it a name, as in "order 3318"; otherwise ""."""
    noun = re.search(r"([A-Za-z]{2,12}) #?$", text[max(0, figure.start - 14) : figure.start])
    if figure.kind != "number" or not noun or not stems(noun[1]) or VERB.fullmatch(noun[1]):
        return ""
    unit = re.match(r" ?%| (?:\w+ )?[a-z]+[^\Wsiau]s\b", text[figure.end : figure.end + 24])
    return "" if unit else f"{noun[1].lower()} {figure.value}"
