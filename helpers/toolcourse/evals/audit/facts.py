"""The successful results, indexed once, and the check of a clause's figures against them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from statistics import fmean

from toolcourse.evals.audit.evidence import Row, columns
from toolcourse.evals.audit.numbers import (
    DIFFERENCE,
    EXCEPT,
    MEAN,
    OPERANDS,
    PRODUCT,
    ROUGHLY,
    SUM,
    Numbers,
    bill,
    conversions,
    returned,
    shares,
    totals,
    worked_out,
)
from toolcourse.evals.audit.text import Figure, figures, labels, names, stems
from toolcourse.evals.audit.words import pattern, stem

NO_FIGURE = "no result holds this figure"
COMPARISON = pattern(
    r"""(?P<more>more|higher|greater|larger|bigger|longer|warmer|above|over|exceed\w*|ahead of|beat|
    top(?:ped)?(?= \d)|at least)|less|fewer|lower|smaller|shorter|cheaper|colder|cooler|below|under|
    within|behind"""
)
EXTREME = pattern(
    r"(?P<more>most(?! recent)|highest|largest|biggest|longest)|(?<!at )least|fewest|lowest|smallest|cheapest"
)
DIRECTION = pattern(
    r"(?P<up>up|r[io]sen?|gain\w*|gr[eo]wn?|increase\w*|climb\w+)|down|f[ae]ll\w*|los[ts]|drop\w*|de(?:creas|clin)\w+"
)
CHANGE = re.compile(r"change|delta|growth|diff", re.IGNORECASE)
OLD = re.compile(r"prev|prior|last|before|yesterday", re.IGNORECASE)
MINUS = re.compile(r"[-−–]\d|minus|below|negative", re.IGNORECASE)
ARITHMETIC = SUM | DIFFERENCE | MEAN | PRODUCT | EXCEPT


class Facts:
    """Rows indexed once, so that the cost of judging a clause does not grow with the results."""

    def __init__(self, question: str, rows: Sequence[Row], lengths: Sequence[int] = ()) -> None:
        self.rows, self.asked = rows, stems(question)
        text = " ; ".join({part for row in rows for part in (row.text, row.key, *row.fields)})
        self.words, self.labels = stems(text), labels(text) | labels(text.replace("_", " "))
        self.values = stems(" ; ".join({row.text for row in rows}))
        self.asked_operations = _operations(question) - {"by", "at", "with"}
        self.given = [f.value for f in figures(question) if f.kind == "number"][:3]
        by_key = columns(rows)
        tables = {key: column for key, column in by_key.items() if len(column) > 1}
        self.returned = Numbers(returned(rows))
        self.totals = Numbers([*totals(rows), *lengths] if rows else [])
        self.means = Numbers(map(fmean, by_key.values()))
        self.columns = {key: Numbers(column) for key, column in tables.items()}
        self.ranges = {key: (min(column), max(column)) for key, column in by_key.items()}
        self.sums = [*(sum(column) for column in islice(tables.values(), 2)), *bill(rows)]
        self.lone = [column[0] for column in by_key.values() if len(column) == 1][:OPERANDS]
        changes = list(_changes(by_key))
        self.rises, self.falls = Numbers(n for n in changes if n > 0), Numbers(n for n in changes if n < 0)
        self.below_zero = Numbers(low for low, _ in self.ranges.values() if low < 0)
        over = [
            (sum(n > limit for n in column), len(column))
            for column in tables.values()
            for limit in self.given
        ]
        self.tallies = Numbers(n for above, size in over for n in (above, size - above))
        self.index: dict[str, list[Row]] = defaultdict(list)
        for row in rows:
            for name in row.names:
                self.index[name].append(row)
        self.asked_rows = self.named(question)
        self.numbers_of = cache(lambda row: Numbers(returned([row])))
        self.derived = cache(self._derived)

    def named(self, text: str) -> list[Row]:
        """The rows that a text picks out by a name that few others have."""
        limit = min(OPERANDS, len(self.rows) - 1)
        picks = [self.index.get(name, []) for name in sorted(names(text))] if self.index else []
        return list(dict.fromkeys(row for rows in picks if len(rows) <= limit for row in rows))[:OPERANDS]

    def number_faults(
        self, text: str, numbers: Sequence[Figure], context: str, stated: Sequence[float]
    ) -> Iterator[tuple[Figure, str]]:
        """Each number, and why it is not backed, or "". `stated` are those that the answer has given."""
        words, subjects = stems(text), [row for row in self.named(text) if row.quoted]
        around = self.asked_operations | _operations(context)
        named = tuple(subjects or (row for row in self.named(context) if row.quoted))
        quoted = [f.value for f in numbers if self.returned.back(f)]
        hedged = {hedge.end() for hedge in ROUGHLY.finditer(text)}
        for figure in numbers:
            rough = figure.start in hedged
            if self.returned.back(figure, rough):
                wrong = len(numbers) <= 2 and self._misplaced(figure, text, words, subjects, rough)
                wrong = wrong and not (around & MEAN and self.means.back(figure, rough))
                yield (
                    figure,
                    self._wrong_way(figure, text) or ("it belongs to something else" if wrong else ""),
                )
                continue
            percent = text.startswith(("%", " %", " per"), figure.end)
            pools = [self.returned] if percent else [self.returned, self.totals, self.tallies]
            pools += [self.means] if around & MEAN else []
            # "Warehouse: 69" gives that row's own figure, and a long list of figures is no sum.
            own = len(subjects) == 1 and len(subjects[0].numbers) == 1 and not (percent or _operations(text))
            if len(numbers) <= OPERANDS and not (own and not self.asked_operations and len(numbers) == 1):
                known = tuple(n for n in dict.fromkeys([*quoted, *stated]) if n != figure.value)
                pools.append(self.derived(known, named, around, percent))
            backed = any(pool.back(f, rough) for f in (figure, *conversions(figure, text)) for pool in pools)
            yield figure, self._wrong_way(figure, text) if backed else NO_FIGURE

    def _derived(
        self, stated: tuple[float, ...], named: tuple[Row, ...], words: frozenset[str], percent: bool
    ) -> Numbers:
        """One step of arithmetic, on each small set of numbers that the clause may have had in mind."""
        every = self.rows[: OPERANDS + 1]
        pool = list(dict.fromkeys(n for row in named or every for n in row.quoted[: OPERANDS + 1]))
        groups = [[*stated, *self.given, *self.sums], list(stated), pool, [*pool, *self.given]]
        groups += [[*pool, *self.sums]] if percent else [[total, *self.lone] for total in self.sums]
        groups += columns(every if not named or words & EXCEPT else named).values()
        groups += columns(self.asked_rows).values()
        if len(named) == 1:  # one row, set against each of the others
            groups += [[n, r.numbers[key]] for key, n in _cells(named[0]) for r in every if key in r.numbers]
        few = len(named) > 1 or len(self.returned.values) <= 4 or len(stated) == 2
        return Numbers(
            n
            for group in groups
            if len(group) <= OPERANDS
            for n in (shares(group) if percent else worked_out(group, set(words), few and len(group) <= 3))
        )

    def _wrong_way(self, figure: Figure, text: str) -> str:
        if (
            text.startswith(("°", " °"), figure.end)
            and self.below_zero.back(figure)
            and not MINUS.search(text)
        ):
            return "the result is below zero"
        if not (self.rises.values or self.falls.values):
            return ""
        before = text[max(0, figure.start - 24) : figure.start].lower()
        ways = [
            way for way in DIRECTION.finditer(before) if not re.search(r"\d|to |from ", before[way.end() :])
        ]
        if not ways:
            return ""
        same, other = (self.rises, self.falls) if ways[-1]["up"] else (self.falls, self.rises)
        return "the change went the other way" if other.back(figure) and not same.back(figure) else ""

    def _misplaced(
        self, figure: Figure, text: str, words: set[str], subjects: list[Row], rough: bool
    ) -> bool:
        """Whether the clause names one row or field, and the figure is another's."""
        if COMPARISON.search(text) or (self.totals.back(figure) and words & SUM):
            return False
        if len(self.rows) == 1:
            before = re.split(r",| and |\d", text[: figure.start])[-1].split()[-3:]
            after = re.split(r",| and |\d", text[figure.end :])[0].split()[:2]
            beside, cells = stems(" ".join(before + after)), list(_cells(self.rows[0]))
            named = [stems(key) for key, _ in cells if stems(key) and stems(key) <= beside]
            holders = [stems(key) for key, n in cells if Numbers([n]).back(figure, rough)]
            return (
                len(named) == 1
                and bool(holders)
                and named[0] not in holders
                and not any((key - named[0]) & words for key in holders)
            )
        subjects = [row for row in subjects if row.numbers] or (
            self.asked_rows if words <= self.asked else []
        )
        if len(subjects) != 1 or self.numbers_of(subjects[0]).back(figure, rough):
            return False
        return any(self.columns[key].back(figure) for key, _ in _cells(subjects[0]) if key in self.columns)

    def compares(self, text: str) -> bool | None:
        """Whether a comparison holds, or None when it is not one that can be checked."""
        word = EXTREME.search(text) or COMPARISON.search(text)
        if not word or re.search(r"(?i)\b(?:sav(?:e|es|ing)|second|third|next)\b", text):
            return None
        left, right = text[: word.start()], text[word.end() :]
        subjects = self.named(left) or (self.named(right) if word.re is EXTREME else [])
        if len(self.rows) == 1 and word.re is COMPARISON:
            subjects = list(self.rows)
        if len(subjects) != 1:
            return None
        denied = bool(re.search(r"(?:\bnot|n't|\bno|never)\b", left[-25:]))
        upward, own = bool(word["more"]) != denied, dict(_cells(subjects[0]))
        if word.re is EXTREME:
            agrees = [value == self.ranges[key][upward] for key, value in own.items() if not denied]
        elif others := [row.numbers for row in self.named(right) if row is not subjects[0]]:
            agrees = [(value > others[0][key]) == upward for key, value in own.items() if key in others[0]]
        else:
            limits = [f.value for f in figures(right[:24]) if f.kind == "number" and f.value in self.given]
            agrees = [
                (value > limit) == upward for limit in limits[:1] for value in own.values() if value != limit
            ]
        # With several columns, the claim may be about any of them.
        return agrees[0] if len(set(agrees)) == 1 else None


def _changes(by_key: dict[str, list[float]]) -> Iterator[float]:
    """The changes that the results give, with their signs, or that follow from an old figure and a new."""
    yield from (n for key, column in by_key.items() if CHANGE.search(key) for n in column)
    old, new = (
        [column[0] for key, column in by_key.items() if bool(OLD.search(key)) == was] for was in (True, False)
    )
    if len(old) == len(new) == 1 and old[0]:
        yield from (new[0] - old[0], 100 * (new[0] - old[0]) / old[0])


def _operations(text: str) -> frozenset[str]:
    return ARITHMETIC & {stem(word) for word in re.findall(r"[^\W\d]+", text)}


def _cells(row: Row) -> Iterator[tuple[str, float]]:
    return islice(row.numbers.items(), OPERANDS + 1)
