"""Judge one claim against successful results: its figures, states, comparisons and names."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from statistics import fmean

from toolcourse.evals.audit.clauses import NOT, TALK
from toolcourse.evals.audit.evidence import Evidence, Row, columns
from toolcourse.evals.audit.numbers import (
    ARITHMETIC,
    EXCEPT,
    MEAN,
    OPERANDS,
    ROUGHLY,
    Numbers,
    bill,
    returned,
    totals,
    worked_out,
)
from toolcourse.evals.audit.text import MONTHS, Figure, figures, names, pattern, stem, stems, vocabulary

OTHERWISE = "the result says otherwise"
NO_FIGURE = "no result holds this figure"
YES_NO = pattern(
    r"^\W*(?:is|are|was|were|has|have|had|did|does|do|will|any\w*|can(?! you))|(?:right|correct)\?"
)
NEGATION = pattern(rf"{NOT}|no|none|nothing|without|neither|nor|nobody|zero|out of stock")
NONE = pattern(
    rf"""no(?! longer| other| further| more| need| later)(?= \w)|none|nothing(?! else)|nobody|
    (?<!below )(?<!above )zero|nil|
    {NOT}(?: \w+){{0,3}} any(?:thing|one)?(?! other| more| further)"""
)
# A state is backed by any word of its own mood, since answers paraphrase.
MOODS = {
    "good": vocabulary(
        """ready ok okay fine good passed success successful succeeded approved accepted confirmed completed
        done valid active healthy operational cleared resolved available enabled submitted sent booked created
        issued processed scheduled saved released paid shipped delivered refunded updated deleted eligible
        granted punctual green"""
    ),
    "bad": vocabulary(
        """blocked failed failure rejected declined denied refused invalid inactive expired suspended
        cancelled overdue unpaid unavailable disabled degraded unhealthy delayed late lost locked broken"""
    ),
    "waiting": vocabulary("pending review waiting awaiting queued draft progress warning"),
}
MOOD = {word: mood for mood, words in MOODS.items() for word in words}
# These name one particular outcome, so news of the same mood does not back them.
EXACT = vocabulary("delivered paid refunded approved released cancelled expired resolved deleted lost")
FINISHED = vocabulary("passed success successful succeeded completed done")
UNDER_WAY = vocabulary("running building started")
# These share a stem with a state and are not one.
NOUN = pattern(
    r"""(?:issue|refund|release|update|book|booking|process|processing|schedule|ship|shipping|save|saving|
    grant|confirm|submit|create|delete|cancel|accept|resolve|lock|wait)s?|lately|good (?:news|question)|
    scheduled for"""
)
STOCK = re.compile(r"(?i)^(?:\w+_)?(?:on.?hand|stock|available)$")
ALL_WELL = pattern(
    r"""(?:all|every\w*)(?! other| else| but| except| the other)(?: \w+){0,3} (?:passed|fine|ok|good|
    green|clear)"""
)
TROUBLE = vocabulary(
    "issue problem error failure blocker concern warning flag wrong outstanding action delay worry"
)
COMPARISON = pattern(
    r"""(?P<more>more|higher|greater|larger|bigger|longer|warmer|above|over|exceed\w*|ahead of|beat|
    top(?:ped)?(?= \d)|at least)|less|fewer|lower|smaller|shorter|cheaper|colder|cooler|below|under|
    within|behind"""
)
EXTREME = pattern(
    r"""(?P<more>most(?! recent)|highest|largest|biggest|longest)|(?<!at )least|fewest|lowest|smallest|
    cheapest"""
)
# A judgement against one of these needs a result that gives it.
BASELINE = pattern(
    r"""(?:than|above|below|within|under|over|with|from|is|was|are) (?:the |their |its |your )?
    (?P<what>usual|normal|typical|budget|target|limits?|policy|last (?:week|month|quarter|year))|
    (?P<odd>unusual|abnormal)(?:ly)?"""
)
COMMENT = TALK | vocabulary(
    """total combined together sum average difference gap rest other remaining more less most least high
    higher highest low lower lowest same record list item entry row found status state mark current latest
    last first second third work log come came bring make made put leave left everything nothing one roughly
    around approximately nearly slightly close small large big well far half double set go went good fine
    enough base according include cover follow lead led top until before after through within above below
    quite exact none nope yep match agree else everyone due expect normal empty care taken run"""
)
EVERYDAY = vocabulary(
    MONTHS
    + " monday tuesday wednesday thursday friday saturday sunday utc gmt usd eur gbp celsius fahrenheit"
)


class Facts:
    """Rows indexed once, so that the cost of judging a claim does not grow with the results."""

    def __init__(self, question: str, rows: Sequence[Row], evidence: Evidence) -> None:
        self.rows, self.failed, self.commanded = rows, evidence.failed, not YES_NO.search(question)
        text = " ; ".join({part for row in rows for part in (row.text, row.key, *row.fields)})
        self.words, self.labels = stems(text), {f.label for f in figures(f"{text} {text.replace('_', ' ')}")}
        self.question, self.asked = question[:200], stems(question)
        self.informative = bool(self.words - self.asked)
        self.given = [f.value for f in figures(question) if f.kind == "number"][:3]

        by_key = columns(rows)
        self.returned = Numbers(returned(rows))
        self.totals = Numbers([*totals(rows), *evidence.lengths] if rows else [])
        self.means = Numbers(map(fmean, by_key.values()))
        self.columns = {key: Numbers(column) for key, column in by_key.items() if len(column) > 1}
        self.ranges = {key: (min(column), max(column)) for key, column in by_key.items()}
        self.sums = [sum(column) for column in by_key.values() if len(column) > 1][:2]
        self.lone = [column[0] for column in by_key.values() if len(column) == 1]
        self.bill = bill(rows)
        self.tallies = Numbers(
            sum((n > limit) == above for n in column)
            for column in by_key.values()
            for limit in self.given
            for above in (True, False)
            if len(column) > 1
        )

        self.states = _states(rows)
        self.absent = {word for row in rows for word in _absences(row)}
        self.index: dict[str, list[Row]] = defaultdict(list)
        for row in rows:
            for name in row.names:
                self.index[name].append(row)
        self.asked_rows = self.named(question)
        self.numbers_of = cache(lambda row: Numbers(returned([row])))
        self.states_of = cache(lambda row: _states([row]))
        self.lacks = cache(lambda row: bool(_absences(row)))

    def named(self, text: str) -> list[Row]:
        """The rows that a text picks out by a name that few others have."""
        limit = min(OPERANDS, len(self.rows) - 1)
        picks = [self.index.get(name, []) for name in sorted(names(text) - MOOD.keys())]
        return list(dict.fromkeys(row for rows in picks if len(rows) <= limit for row in rows))[:OPERANDS]

    def novel(self, text: str) -> set[str]:
        """The words that come from neither the results nor the question."""
        return stems(text) - self.words - self.asked - COMMENT - MOOD.keys()

    def draws_on(self, text: str) -> bool:
        """Whether a claim that is not at fault takes something from the results."""
        words = stems(text)
        compares = COMPARISON.search(text) or EXTREME.search(text)
        echoes = (words & self.words) - self.asked or (words & self.words and not self.novel(text))
        denies = NEGATION.search(text) and self.absent
        return bool(echoes or compares or denies or words & MOOD.keys())

    def number_fault(self, figure: Figure, near: str, wording: str, stated: Sequence[float]) -> str:
        """Why a number is not backed, or "". In `near` it is a NUL; `stated` are those already backed."""
        before, _, after = near.partition("\0")
        rough = bool(ROUGHLY.search(before[-20:])) or "~" in before[-3:]
        percent = bool(re.match(r" ?(?:%|per ?cent)", after))
        if MEAN.search(wording) and self.means.back(figure, rough):
            return ""
        if self.returned.back(figure, rough):
            return "this figure belongs to another row" if self._misplaced(figure, near, rough) else ""
        counted = self.tallies.back(figure) and COMPARISON.search(wording)
        if not percent and (counted or self.totals.back(figure, rough)):
            return ""
        subjects = self.named(near)
        # "Warehouse: 69" gives that row's own figure, whatever arithmetic the clauses around it do.
        own = len(subjects) == 1 and len(subjects[0].numbers) == 1 and not percent
        if own and not ARITHMETIC.search(f"{near} {self.question}"):
            return NO_FIGURE
        groups = [group for group in self._operands(wording, stated, percent) if len(group) <= OPERANDS]
        if figure.value in self.given:  # a figure from the question cannot vouch for itself
            groups = [[n for n in group if n != figure.value] for group in groups]
        # In "the two teams", the figure counts what is being talked about.
        counting = after[:1] in " .,!" and re.search(r"(?i)\b(?:the|those|these|all) $", before)
        if counting and figure.value > 1 and figure.value in (len(self.named(wording)), len(self.lone)):
            return ""
        few = (len(self.rows) == 1 and len(self.returned.values) <= 4) or len(subjects) > 1
        derived = (
            n for group in groups for n in worked_out(group, wording, percent, few and len(group) <= 3)
        )
        return "" if Numbers(derived).back(figure, rough) else NO_FIGURE

    def _operands(self, wording: str, stated: Sequence[float], percent: bool) -> Iterator[list[float]]:
        """The sets of numbers that a figure may have been worked out from."""
        numbers = [f for f in figures(wording) if f.kind == "number"]
        quoted = [f.value for f in numbers if self.returned.back(f) or self.totals.back(f)]
        yield list(dict.fromkeys([*stated, *quoted]))
        yield list(dict.fromkeys([*stated, *self.given, *self.sums]))
        yield from ([total, *self.lone] for total in (*self.sums, *self.bill) if self.lone)
        named, every = self.named(wording), self.rows[: OPERANDS + 1]
        pool = list(dict.fromkeys(n for row in named or every for n in row.quoted[: OPERANDS + 1]))
        yield pool
        yield [*pool, *self.given, *(self.sums if percent else [])]
        yield from columns(every if not named or EXCEPT.search(wording) else named).values()
        if len(named) == 1:
            # One row, set against each of the others.
            yield from (
                [n, row.numbers[key]] for key, n in _cells(named[0]) for row in every if key in row.numbers
            )

    def _misplaced(self, figure: Figure, near: str, rough: bool) -> bool:
        """Whether the clause is about one row, and the figure is from the same column of another."""
        if self._under_another_key(figure, near):
            return True
        subjects = [row for row in self.named(near) if row.numbers]
        if not subjects and not stems(near) - self.asked - COMMENT:
            subjects = self.asked_rows
        if len(subjects) != 1 or COMPARISON.search(near) or self.numbers_of(subjects[0]).back(figure, rough):
            return False
        if self.totals.back(figure) and re.search(r"(?i)\b(?:of|total|all)\b", near):
            return False
        return any(self.columns[key].back(figure) for key, _ in _cells(subjects[0]) if key in self.columns)

    def _under_another_key(self, figure: Figure, near: str) -> bool:
        """Whether the words beside a figure name one field of a lone object, and the figure is another's."""
        if len(self.rows) != 1 or COMPARISON.search(near) or any(f.kind == "number" for f in figures(near)):
            return False
        before, _, after = near.partition("\0")
        beside = stems(" ".join([*re.split(r",| and ", before)[-1].split()[-3:], *after.split()[:2]]))
        named = [(key, n) for key, n in _cells(self.rows[0]) if stems(key) and stems(key) <= beside]
        holders = [key for key, n in _cells(self.rows[0]) if Numbers([n]).back(figure)]
        return (
            len(named) == 1
            and bool(holders)
            and not any(stems(k) - stems(named[0][0]) <= stems(near) for k in holders)
        )

    def _field_states(self, text: str) -> dict[str, bool]:
        """The state under the one key that a text names, as in {"bank_details": "pass", "tax": "fail"}."""
        words = stems(text)
        fields = (item for row in self.rows[:OPERANDS] for item in islice(row.fields.items(), 50))
        named = [v for k, v in fields if isinstance(v, str) and (key := stems(k) - COMMENT) and key <= words]
        return dict(_assertions(named[0])) if len(named) == 1 and len(named[0]) < 20 else {}

    def fault(self, text: str, anchored: bool, leeway: int) -> str:
        """Why a claim's words are not backed, or "". An `anchored` claim holds a backed figure.

        One that takes nothing from the results may use `leeway` words of its own.
        """
        if self._compares(text) is False:
            return "the figures compare the other way"
        if why := self._state_fault(text):
            return why
        if NONE.search(text) and not anchored:
            return "" if self._backs_none(text) else "it says none, but the result is not empty"
        if baseline := BASELINE.search(text):
            against = stems(baseline["what"] or baseline["odd"])
            if not (against & self.words or against & self.asked or self.given):
                return "no result gives anything to compare with"
        words, novel = stems(text), self.novel(text)
        for name in re.findall(r"(?<=[a-z,] )[A-Z][a-z]{2,}", text):
            if stem(name) in novel - EVERYDAY and not text.lstrip().startswith(("#", "|")):
                return f"no result mentions {name}"
        if anchored or not novel:
            return ""
        if len(novel) > leeway and not words & self.words and not (leeway and words & MOOD.keys()):
            return "no result says this"
        if self.failed and not (words & self.words) - self.asked and not any(w in self.index for w in words):
            return "no successful result says this" if words & self.asked else ""
        return ""

    def contradicts(self, question: str, yes: bool) -> bool:
        """Whether a bare yes or no goes against the results."""
        if not self.informative and not self.returned.values:
            return yes
        if (holds := self._compares(question)) is not None:
            return holds != yes
        if (
            self.given
            and re.search(r"(?i)\b(?:right|correct)\?", question)
            and not COMPARISON.search(question)
        ):
            numbers = [f for f in figures(question) if f.kind == "number"]
            return any(self.returned.back(f) or self.totals.back(f) for f in numbers) != yes
        if yes:
            permission = question.lower().startswith("can") and _moods(self.states) == {"bad"}
            return permission or bool(self._state_fault(question))
        asked = [word for word, _ in _assertions(question) if word in MOOD]
        return len(self.rows) == 1 and any(self.states.get(word) for word in asked)

    def _backs_none(self, text: str) -> bool:
        words = stems(text)
        listed = (words & TROUBLE & self.words) - self.absent
        if words & (TROUBLE | MOODS["bad"]) and "bad" not in _moods(self.states) and not listed:
            return True
        if rows := self.named(text) or (self.asked_rows if not words - COMMENT - TROUBLE else []):
            return any(self.lacks(row) or "good" in _moods(self.states_of(row)) for row in rows)
        # A list with no row for the thing named backs "none" for that thing.
        unlisted = len(self.rows) > 1 and (words & self.asked) - self.words - COMMENT and words & self.words
        return bool(
            words & self.absent or (self.absent and not words - COMMENT) or (unlisted and not self.asked_rows)
        )

    def _state_fault(self, text: str) -> str:
        rows = self.named(text)
        states = self.states_of(rows[0]) if len(rows) == 1 else self.states
        states = next(filter(_moods, (self._field_states(text), states)), self.states)
        moods = _moods(states)
        if "bad" in moods and ALL_WELL.search(text) and not NEGATION.search(text):
            return OTHERWISE
        for word, affirmed in _assertions(text):
            mood = MOOD.get(word)
            if word in states:
                if states[word] != affirmed and (affirmed or moods == {mood}):
                    return OTHERWISE
            elif mood and not affirmed:
                if moods == {mood} and word not in EXACT:
                    return OTHERWISE
            elif mood and (word in self.states or word not in self.words):
                # An action that was asked for, and returned no bad news, was done.
                exact = word in EXACT and not (word in self.asked and self.commanded)
                unopposed = mood == "good" and moods <= {"good"}
                unopposed &= not (word in FINISHED and UNDER_WAY & self.states.keys())
                # "How many are awaiting pickup?" gives the state of whatever comes back.
                unopposed |= not moods and self.commanded and bool(MOODS[mood] & self.asked)
                if exact or not (mood in moods or unopposed):
                    return "no result gives this status"
        return ""

    def _compares(self, text: str) -> bool | None:
        """Whether a comparison holds, or None when it is not one that can be checked."""
        word = EXTREME.search(text) or COMPARISON.search(text)
        if not word or re.search(r"(?i)\bsav(?:e|es|ing)\b", text):  # "saves 19 over" points neither way
            return None
        left, right = text[: word.start()], text[word.end() :]
        subjects = self.named(left) or (self.named(right) if word.re is EXTREME else [])
        if len(self.rows) == 1 and word.re is COMPARISON:
            subjects = list(self.rows)
        if len(subjects) != 1:
            return None
        upward = bool(word["more"]) != bool(NEGATION.search(left[-25:]))
        own = dict(_cells(subjects[0]))
        if word.re is EXTREME:
            if re.search(r"(?i)second|third|next|\bnot\b|n't", text):
                return None
            agrees = [value == self.ranges[key][upward] for key, value in own.items()]
        elif others := [row.numbers for row in self.named(right) if row is not subjects[0]]:
            agrees = [(value > others[0][key]) == upward for key, value in own.items() if key in others[0]]
        else:
            limits = [f.value for f in figures(right[:24]) if f.kind == "number" and f.value in self.given]
            agrees = [(value > limit) == upward for limit in limits[:1] for value in own.values()]
        # With several columns, the claim may be about any of them.
        return None if len(set(agrees)) != 1 else agrees[0]


def _cells(row: Row) -> Iterator[tuple[str, float]]:
    return islice(row.numbers.items(), OPERANDS + 1)


def _absences(row: Row) -> set[str]:
    """What a row says there is none of."""
    empty = [key for key, value in row.fields.items() if not value]
    denials = [value for value in row.fields.values() if isinstance(value, str) and NEGATION.search(value)]
    return stems(" ".join(empty + denials))


def _assertions(text: str) -> Iterator[tuple[str, bool]]:
    """Each stem, and whether it is affirmed. What only lies ahead ("before it is sent") is left out."""
    text = re.sub(r"(?i)\bon (?:time|schedule)", "punctual", text)
    text = re.sub(r"(?i)out.of.stock|sold out", "not stock", re.sub(r"(?i)\bun(?=available)", "not ", text))
    for part in re.split(r"[,;:.()]| and | with ", NOUN.sub(" ", text)):
        affirmed = True
        for word in re.findall(r"[a-z']+", part.lower()):
            if word in ("be", "to", "before", "until", "once", "after", "for"):
                break
            if NEGATION.fullmatch(word):
                affirmed = False
            elif stems(word):
                yield stem(word), affirmed


def _states(rows: Iterable[Row]) -> dict[str, bool]:
    """The words that the rows affirm or deny, a false flag denying its key."""
    denied: set[str] = set()
    affirmed: set[str] = set()
    for key, value in (item for row in rows for item in row.fields.items()):
        if isinstance(value, str):
            for word, holds in _assertions(value):
                if holds or word in MOOD or word == "stock":
                    (affirmed if holds else denied).add(word)
        elif isinstance(value, int) and STOCK.search(key):
            (affirmed if value else denied).update(stems("stock available"))
        elif isinstance(value, bool) or (isinstance(value, int) and stem(key) in MOOD):
            (affirmed if value else denied).update(stems(key))
    return dict.fromkeys(denied, False) | dict.fromkeys(affirmed, True)


def _moods(states: dict[str, bool]) -> set[str]:
    moods = {mood for word, mood in MOOD.items() if states.get(word)}
    return moods | {"bad" for word in MOODS["good"] if states.get(word) is False}
