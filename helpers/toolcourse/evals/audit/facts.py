"""What can be settled exactly about each figure and word of an answer. The reader weighs it.

Nothing here asks what a sentence means. That 43.5 is the difference of two returned numbers is a fact;
whether the sentence calls it one is for the reader to say.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, lru_cache
from itertools import islice, pairwise
from statistics import fmean

from toolcourse.evals.audit import numbers as sums
from toolcourse.evals.audit.evidence import Lookup, Row, columns
from toolcourse.evals.audit.numbers import OPERANDS, Numbers
from toolcourse.evals.audit.text import WORD, Figure, calendar_words, days, figures, names, stem, stems

# The ways in which a successful result can give a figure.
BACKING = (
    "returned",
    "converted",
    "rounded",
    "total",
    "mean",
    "sum",
    "difference",
    "ratio",
    "product",
    "share",
)
NOTES = (
    *BACKING,
    *("figure", "unbacked", "asked", "in a result", "in a failure", "negative", "highest", "lowest"),
    *("own name before", "other name before", "own name after", "other name after"),
    *("two steps", "by chance", "newest", "oldest", "rival"),
    *("over a limit", "under a limit", "over the last", "under the last"),
)
NEAR = 60  # characters on each side of a figure, in which its name is looked for
DIGITS = re.compile(r"\d{1,18}")
Noted = tuple[int, int, set[str]]


class Facts:
    """The results indexed once, so that the cost of a clause does not grow with them."""

    def __init__(self, question: str, lookups: Sequence[Lookup]) -> None:
        self.rows = rows = [row for lookup in lookups for row in lookup.good]
        bad = [row for lookup in lookups for row in lookup.bad]
        asked = " ".join([question, *(lookup.call for lookup in lookups)])
        self.words = {
            "asked": names(asked),
            "in a result": set().union(*(row.words for row in rows)),
            "in a failure": set().union(*(row.words for row in bad)),
        }
        self.given = [f.value for f in figures(question) if f.kind == "number"][:3]
        self.years: dict[str, set[float]] = defaultdict(set)
        for date in (f for row in rows for f in row.figures if f.kind == "date" and f.value):
            self.years[date.label].add(date.value)
        self.times = [f.value for row in rows[:OPERANDS] for f in row.figures if f.kind == "time"]

        by_key = columns(rows)
        tables = [column for column in by_key.values() if len(column) > 1]
        # How many rows lie on each side of a limit in the question.
        over = [(sum(n > limit for n in column), len(column)) for column in tables for limit in self.given]
        counts = [n for lookup in lookups if lookup.standing == "result" for n in lookup.lengths]
        counts += [n for above, size in over for n in (above, size - above)]
        # Of several columns, the highest and lowest are those of the ones that the question names.
        ranked = [c for key, c in by_key.items() if len(c) > 1 and stems(key) & self.words["asked"]] or tables
        dated = {day: row.quoted for row in rows if row.quoted for day in islice(days(row.figures), 1)}
        self.pools = {
            "returned": Numbers(sums.returned(rows)),
            "total": Numbers([*sums.totals(rows), *counts]),
            "mean": Numbers(map(fmean, tables)),
            "asked": Numbers(f.value for f in figures(asked) if f.kind in ("number", "date")),
            "in a failure": Numbers([*sums.returned(bad), *sums.totals(bad)]),
            "negative": Numbers(n for column in by_key.values() for n in column if n < 0),
            "highest": Numbers(map(max, ranked)),
            "lowest": Numbers(map(min, ranked)),
            "newest": Numbers(dated[max(dated)] if len(dated) > 1 else ()),
            "oldest": Numbers(dated[min(dated)] if len(dated) > 1 else ()),
            "in a result": Numbers(float(n) for row in rows for n in DIGITS.findall(row.shown)),
        }
        self.sums = [*map(sum, tables[:2]), *sums.bill(rows)]
        self.lone = [column[0] for column in by_key.values() if len(column) == 1][:OPERANDS]

        self.rows_named: dict[str, list[Row]] = defaultdict(list)
        self.names_of: dict[float, set[str]] = defaultdict(set)
        cells = []
        for row in rows:
            for name in row.names:
                self.rows_named[name].append(row)
            own = row.names | calendar_words(row.figures)
            cells += [(abs(n), own | stems(key)) for key, n in row.numbers.items()]
        shared = frozenset.intersection(*(own for _, own in cells)) if cells else frozenset()
        for n, own in cells:
            self.names_of[n] |= own - shared
        self.cell_names = set().union(*self.names_of.values())
        for end in ("highest", "lowest"):
            self.words[end] = set().union(*(self.names_of.get(n, ()) for n in self.pools[end].values))
        self.words["highest"], self.words["lowest"] = (
            self.words["highest"] - self.words["lowest"],
            self.words["lowest"] - self.words["highest"],
        )
        self.asked_rows = self._named(question)
        self.derived, self.is_worked = cache(self._derived), cache(self._is_worked)

    def notes(self, text: str, clauses: Sequence[tuple[int, int]]) -> Iterator[Noted]:
        """Where each word and figure of the answer is, and which of `NOTES` are true of it."""
        for word in WORD.finditer(text):
            yield *word.span(), self._of_name(stem(word[0]))
        stated: list[float] = []
        every = [list(figures(text[start:end])) for start, end in clauses]
        for place, ((start, end), found) in enumerate(zip(clauses, every, strict=True)):
            clause = text[start:end]
            few = len(found) <= OPERANDS  # a long list of figures is no sum
            named = self._named(clause) if found and few else ()
            here = [f.value for f in found if not f.label and self.pools["returned"].back(f)]
            gaps = pairwise([0, *(at for f in found for at in (f.start, f.end)), len(clause)])
            around = [clause[a:b] for a, b in gaps][::2]
            for figure, (before, after) in zip(found, pairwise(around), strict=True):
                if figure.label:
                    notes = self._of_label(figure)
                else:
                    notes = self._of_number(figure, clause) | self._of_place(figure, before, after)
                    if few and "returned" not in notes:
                        known = tuple(n for n in dict.fromkeys([*here, *stated]) if n != figure.value)
                        notes |= self._of_arithmetic(figure, clause, self.derived(known, named))
                    if few and notes.isdisjoint(BACKING):
                        later = [f for near in every[place : place + 5] for f in near[:OPERANDS]]
                        notes |= self._of_working(figure, clause, stated, later)
                    notes |= against(figure.value, stated[:1], "the last")
                    notes |= against(figure.value, self.given[:1], "a limit")
                    stated = stated if notes.isdisjoint(BACKING) else [figure.value, *stated[:3]]
                notes |= {"figure", "unbacked"} if notes.isdisjoint(BACKING) else {"figure"}
                yield start + figure.start, start + figure.end, notes

    def _of_name(self, name: str) -> set[str]:
        return {note for note, words in self.words.items() if name in words}

    def _of_label(self, figure: Figure) -> set[str]:
        notes = self._of_name(figure.label)
        if figure.value and figure.value not in self.years.get(figure.label, [figure.value]):
            notes.discard("in a result")  # the right day of another year
        if "in a result" in notes:
            return notes - {"in a result"} | {"returned"}
        if figure.kind == "time" and figure.value in [hour % 12 * 60 for hour in self.given]:  # "at 7"
            notes.add("asked")
        if figure.kind == "time":  # 14:05 and a delay of 25 minutes give 14:30
            gaps = [(figure.value - time) * way % 720 for time in self.times[:OPERANDS] for way in (1, -1)]
            if self.pools["returned"].back(*(figure._replace(value=gap) for gap in gaps if gap)):
                notes.add("sum")
        return notes

    def _of_number(self, figure: Figure, clause: str) -> set[str]:
        notes = {note for note, pool in self.pools.items() if pool.back(figure)}
        notes -= {"in a result"} if "returned" in notes else set()  # it is for part of a key, id or date
        converted = list(sums.conversions(figure, clause))
        notes |= {"in a failure"} if self.pools["in a failure"].back(*converted) else set()
        if notes.isdisjoint(BACKING):
            pools = [self.pools[note] for note in ("returned", "total", "mean")]
            for note, forms in (("converted", converted), ("rounded", [sums.loosely(figure)])):
                notes |= {note} if any(pool.back(*forms) for pool in pools) else set()
        return notes

    def _of_place(self, figure: Figure, before: str, after: str) -> set[str]:
        """Whether the words beside a returned number name the row or field that holds it, or another."""
        holders = self.pools["returned"].matching(figure)[:OPERANDS]
        if not (own := [self.names_of[n] for n in holders if n in self.names_of]):
            return set()
        sides = {"before": names(before[-NEAR:]), "after": names(after[:NEAR])}
        return {
            f"{'own' if any(name in held for held in own) else 'other'} name {side}"
            for side, near in sides.items()
            for name in near & self.cell_names
        }

    def _of_arithmetic(self, figure: Figure, clause: str, derived: dict[str, Numbers]) -> set[str]:
        percent = _is_percent(figure, clause)
        forms = [figure] if percent else [figure, *sums.conversions(figure, clause)]
        kinds = ("share", "sum", "difference") if percent else ("sum", "difference", "ratio", "product")
        if exact := {kind for kind in kinds if derived[kind].back(*forms)}:
            possible = Numbers(n for kind in kinds for n in derived[kind].values)
            return exact | {"by chance"} if possible.crowd(figure) else exact
        return {"rounded"} if any(derived[kind].back(sums.loosely(figure)) for kind in kinds[:2]) else set()

    def _of_working(self, figure: Figure, clause: str, stated: list[float], later: list[Figure]) -> set[str]:
        """Whether a longer sum gives the figure, from the results or from working that is shown beside it."""
        form = figure
        if _is_percent(figure, clause):
            form = figure._replace(value=figure.value / 100, step=figure.step / 100)
        shown = [f.value for f in later if not f.label and f.value != figure.value and self.is_worked(f)]
        pools = (self._far, *_from_working(*[*dict.fromkeys([*stated[:2], *shown])][:4]))
        return {"two steps"} if any(pool.back(form) and not pool.crowd(form) for pool in pools) else set()

    def _is_worked(self, figure: Figure) -> bool:
        pools = [self.pools["returned"], self.pools["total"], *self.derived((), ()).values()]
        return any(pool.back(figure) for pool in pools)

    @cached_property
    def _far(self) -> Numbers:
        """Twelve is among the operands, for the months in a year."""
        own = [*dict.fromkeys(n for row in self.rows[: OPERANDS + 1] for n in row.quoted[: OPERANDS + 1])]
        return sums.in_two_steps([*own, *self.given[:2], 12] if 0 < len(own) <= 6 else [])

    def _named(self, text: str) -> tuple[Row, ...]:
        """The rows with numbers that a text picks out by a name that few others have."""
        limit = min(OPERANDS, len(self.rows) - 1)
        picks = [self.rows_named.get(name, []) for name in sorted(names(text))]
        picked = (row for rows in picks if len(rows) <= limit for row in rows if row.quoted)
        return tuple(dict.fromkeys(picked))[:OPERANDS]

    def _derived(self, stated: tuple[float, ...], named: tuple[Row, ...]) -> dict[str, Numbers]:
        """One step of arithmetic, on each small set of numbers that the clause may have had in mind."""
        every = self.rows[: OPERANDS + 1]
        pool = list(dict.fromkeys(n for row in named or every for n in row.quoted[: OPERANDS + 1]))
        groups = [[*stated, *self.given, *self.sums], list(stated), pool, [*pool, *self.given]]
        groups += [[total, *others] for total in self.sums for others in (pool, self.lone)]
        groups += [*columns(every).values(), *columns(named).values(), *columns(self.asked_rows).values()]
        return sums.worked_out(groups if self.rows else [])


@lru_cache(maxsize=16)  # neighbouring figures have the same numbers beside them
def _from_working(*near: float) -> tuple[Numbers, Numbers]:
    return sums.in_two_steps(near), sums.worked_out([near])["sum"]


def _is_percent(figure: Figure, clause: str) -> bool:
    return clause.startswith(("%", " %", " per"), figure.end)


def against(value: float, others: Sequence[float], name: str) -> set[str]:
    return {f"{'over' if value > other else 'under'} {name}" for other in others if other != value}
