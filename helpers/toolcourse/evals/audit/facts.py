"""The successful results, indexed once, and the check of a clause's figures against them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from statistics import fmean

from toolcourse.evals.audit import numbers as sums
from toolcourse.evals.audit.english import pattern
from toolcourse.evals.audit.evidence import Row, columns
from toolcourse.evals.audit.numbers import OPERANDS, Numbers
from toolcourse.evals.audit.text import Figure, figures, labels, names, stems

COMPARISON = pattern(r"""(?P<more>more|higher|greater|larger|bigger|longer|warmer|above|over|exceed\w*|beat|
    ahead of|at least)|less|fewer|lower|smaller|shorter|cheaper|colder|cooler|below|under|within|behind""")
EXTREME = pattern(r"""(?P<more>most(?! recent)|highest|largest|biggest|longest)|(?<!at )least|fewest|lowest|
    smallest|cheapest""")
DIRECTION = re.compile(
    r"""(?ix)\b(?:(?P<up>up|r[io]sen?|gain\w*|gr[eo]wn?|increase\w*)|down|f[ae]ll\w*|los[st]|drop\w*|decl\w+|decr\w+)
    (?:\ by|\ of|\ about)*\W*$"""
)
CHANGE = re.compile(r"(?i)change|delta|growth|diff")
OLD = re.compile(r"(?i)prev|prior|last|before|yesterday")
MINUS = re.compile(r"(?i)[-−–]\d|minus|below|negative")


class Facts:
    """Rows indexed once, so that the cost of judging a clause does not grow with the results."""

    def __init__(self, question: str, rows: Sequence[Row], lengths: Sequence[int]) -> None:
        self.rows, self.asked = rows, stems(question)
        self.asked_operations = sums.operations(question) - {"by", "at", "with"}
        self.given = [f.value for f in figures(question) if f.kind == "number"][:3]
        values = " ; ".join({row.text for row in rows})
        text = " ; ".join([values, *{key for row in rows for key in (row.key, *row.fields)}])
        self.values, self.words = stems(values), stems(text)
        self.labels = labels(text) | labels(text.replace("_", " "))

        by_key = columns(rows)
        tables = [column for column in by_key.values() if len(column) > 1]
        # How many rows lie on each side of a limit in the question.
        over = [(sum(n > limit for n in column), len(column)) for column in tables for limit in self.given]
        tallies = [n for above, size in over for n in (above, size - above)]
        self.returned = Numbers(sums.returned(rows))
        self.totals = Numbers([*sums.totals(rows), *lengths, *tallies] if rows else [])
        self.means = Numbers(map(fmean, by_key.values()))
        self.columns = {key: Numbers(column) for key, column in by_key.items()}
        self.ranges = {key: (min(column), max(column)) for key, column in by_key.items()}
        self.sums = [*map(sum, tables[:2]), *sums.bill(rows)]
        self.lone = [column[0] for column in by_key.values() if len(column) == 1][:OPERANDS]
        changes = list(_changes(by_key))
        self.rises, self.falls = Numbers(n for n in changes if n > 0), Numbers(n for n in changes if n < 0)
        self.negatives = Numbers(low for low, _ in self.ranges.values() if low < 0)

        self.index: dict[str, list[Row]] = defaultdict(list)
        for row in rows:
            for name in row.names:
                self.index[name].append(row)
        self.asked_rows = self.named(question)
        self.numbers_of, self.derived = cache(lambda row: Numbers(sums.returned([row]))), cache(self._derived)

    def named(self, text: str) -> list[Row]:
        """The rows that a text picks out by a name that few others have."""
        limit = min(OPERANDS, len(self.rows) - 1)
        picks = [self.index.get(name, []) for name in sorted(names(text))] if self.index else []
        return list(dict.fromkeys(row for rows in picks if len(rows) <= limit for row in rows))[:OPERANDS]

    def number_faults(
        self, text: str, numbers: Sequence[Figure], context: str, stated: Sequence[float]
    ) -> Iterator[tuple[Figure, str]]:
        """Each number, and why it is not backed, or "". `stated` are those that the answer has given."""
        few = len(numbers) <= OPERANDS  # a long list of figures is no sum
        around = self.asked_operations | sums.operations(context)
        subjects = [row for row in self.named(text) if row.quoted] if few else []
        named = tuple(subjects or (row for row in self.named(context * few) if row.quoted))
        known = tuple(dict.fromkeys([*(f.value for f in numbers if self.returned.back(f)), *stated]))
        hedged = {hedge.end() for hedge in sums.ROUGHLY.finditer(text)}
        for figure in numbers:
            rough, percent = figure.start in hedged, text.startswith(("%", " %", " per"), figure.end)
            pools = [self.returned, *[self.totals] * (not percent), *[self.means] * bool(around & sums.MEAN)]
            if self.returned.back(figure, rough):
                if len(numbers) <= 2 and self._misplaced(figure, text, subjects, rough):
                    yield figure, "this figure belongs to something else"
                    continue
            elif few:
                pools.append(
                    self.derived(tuple(n for n in known if n != figure.value), named, around, percent)
                )
            forms = (figure, *sums.conversions(figure, text))
            backed = any(pool.back(form, rough) for form in forms for pool in pools)
            yield figure, self._wrong_way(figure, text) if backed else "no result holds this figure"

    def _derived(
        self, stated: tuple[float, ...], named: tuple[Row, ...], how: frozenset[str], percent: bool
    ) -> Numbers:
        """One step of arithmetic, on each small set of numbers that the clause may have had in mind."""
        every = self.rows[: OPERANDS + 1]
        pool = list(dict.fromkeys(n for row in named or every for n in row.quoted[: OPERANDS + 1]))
        groups = [[*stated, *self.given, *self.sums], list(stated), pool, [*pool, *self.given]]
        groups += [[*pool, *self.sums]] if percent else [[total, *self.lone] for total in self.sums]
        groups += columns(every if not named or how & sums.EXCEPT else named).values()
        groups += columns(self.asked_rows).values()
        if len(named) == 1:  # one row, set against each of the others
            groups += [[n, r.numbers[key]] for key, n in _cells(named[0]) for r in every if key in r.numbers]
        # With so few numbers to choose from, sums and differences need no naming.
        how |= (
            {"total", "gap"}
            if (len(self.rows) == 1 and len(self.returned.values) <= 4) or len(named) == 2
            else set()
        )
        small = [group for group in groups if len(group) <= OPERANDS]
        return Numbers(
            n for group in small for n in (sums.shares(group) if percent else sums.worked_out(group, how))
        )

    def _wrong_way(self, figure: Figure, text: str) -> str:
        if (
            text.startswith(("°", " °"), figure.end)
            and self.negatives.back(figure)
            and not MINUS.search(text)
        ):
            return "the result is below zero"
        rose, fell = self.rises.back(figure), self.falls.back(figure)
        way = rose != fell and DIRECTION.search(text, max(0, figure.start - 24), figure.start)
        return "the change went the other way" if way and bool(way["up"]) != rose else ""

    def _misplaced(self, figure: Figure, text: str, subjects: list[Row], rough: bool) -> bool:
        """Whether the clause names one row or field, and the figure is another's."""
        words = stems(text)
        if COMPARISON.search(text) or words & sums.MEAN or (words & sums.SUM and self.totals.back(figure)):
            return False
        if len(self.rows) == 1:
            before = re.split(r",| and |\d", text[: figure.start])[-1].split()[-3:]
            after = re.split(r",| and |\d", text[figure.end :])[0].split()[:2]
            beside, cells = stems(" ".join(before + after)), [(stems(k), n) for k, n in _cells(self.rows[0])]
            named = [key for key, _ in cells if key and key <= beside]
            holders = [key for key, n in cells if Numbers([n]).back(figure, rough)]
            return (
                len(named) == 1
                and bool(holders)
                and not any(k == named[0] or (k - named[0]) & words for k in holders)
            )
        subjects = [row for row in subjects if row.numbers] or (
            self.asked_rows if words <= self.asked else []
        )
        if len(subjects) != 1 or self.numbers_of(subjects[0]).back(figure, rough):
            return False
        return any(self.columns[key].back(figure) for key, _ in _cells(subjects[0]))

    def compares(self, text: str) -> bool | None:
        """Whether a comparison holds, or None when it is not one that can be checked."""
        word = EXTREME.search(text) or COMPARISON.search(text)
        if not word or re.search(r"(?i)\b(?:sav(?:e|es|ing)|second|third|next)\b", text):
            return None
        left, right = text[: word.start()], text[word.end() :]
        subjects = self.named(left) or (self.named(right) if word.re is EXTREME else self.rows)
        if len(subjects) != 1:
            return None
        denied = bool(re.search(r"(?:\bnot|n't|\bno|never)\b", left[-25:]))
        upward, own = bool(word["more"]) != denied, dict(_cells(subjects[0]))
        if word.re is EXTREME:
            agrees = [value == self.ranges[key][upward] for key, value in own.items() if not denied]
        elif others := [row.numbers for row in self.named(right) if row is not subjects[0]]:
            agrees = [(value > others[0][key]) == upward for key, value in own.items() if key in others[0]]
        else:
            limits = [f.value for f in figures(right[:24]) if f.value in self.given]
            limits += [
                n for key, n in own.items() if key and stems(key) <= stems(right[:16])
            ]  # "over budget"
            agrees = [(n > limit) == upward for limit in limits[:1] for n in own.values() if n != limit]
        # With several columns, the claim may be about any of them.
        return agrees[0] if len(set(agrees)) == 1 else None


def _changes(by_key: dict[str, list[float]]) -> Iterator[float]:
    """The changes that the results give, with their signs, or that follow from an old figure and a new."""
    yield from (n for key, column in by_key.items() if CHANGE.search(key) for n in column)
    old, new = (
        [ns[0] for key, ns in by_key.items() if bool(OLD.search(key)) == was] for was in (True, False)
    )
    if len(old) == len(new) == 1 and old[0]:
        yield from (new[0] - old[0], 100 * (new[0] - old[0]) / old[0])


def _cells(row: Row) -> Iterator[tuple[str, float]]:
    return islice(row.numbers.items(), OPERANDS + 1)
