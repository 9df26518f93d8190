"""Which numbers a set of rows backs: those returned, and a few that the wording says were worked out."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from math import isfinite

from toolcourse.evals.audit.evidence import Row, columns
from toolcourse.evals.audit.text import Figure, figures, pattern

# With more operands than this, nearly any number is the sum or difference of two of them.
OPERANDS = 10
SUM = pattern(
    r"""total\w*|combined|together|altogether|sum|both|plus|overall|between|in all|including|adds?|
    comes? to|of \d+"""
)
DIFFERENCE = pattern(
    r"""more|less|fewer|differ\w*|gap|\w+er than|than|up|down|rose|fell|grew|increas\w+|decreas\w+|
    drop\w*|ris\w+|chang\w+|left|leav\w+|remain\w*|above|below|over|under|short|ahead|behind|exceed\w*|
    by|minus|after|extra|net|spare|higher|lower|cheaper|warmer|colder|cooler|longer|shorter|sav\w+|
    available|outstanding|owe\w*"""
)
MEAN = pattern(r"averag\w+|mean|each|per|apiece")
PRODUCT = pattern(r"costs?|worth|total\w*|times|convert\w*|rate|comes? to|get|equals?|at")
ROUGHLY = pattern(
    r"about|around|roughly|approx\w*|nearly|almost|close to|some|over|under|more than|less than"
)


class Numbers:
    """A sorted set that matches a figure to the precision that it was written in."""

    def __init__(self, values: Iterable[float]) -> None:
        self.values = sorted({abs(value) for value in values if isfinite(value)})

    def back(self, figure: Figure, rough: bool = False) -> bool:
        """With `rough`, trailing zeros are taken for rounding, up to a tenth of the figure."""
        slack = figure.step / 2
        if rough and figure.value and figure.value % 5 == 0:
            digits = f"{figure.value:.0f}"
            place = max(5, 10 ** (len(digits) - len(digits.rstrip("0"))))
            slack = max(slack, min(place / 2, figure.value / 10))
        elif rough:
            slack = figure.step * 0.99
        at = bisect_left(self.values, figure.value - slack - 1e-9)
        return at < len(self.values) and self.values[at] <= figure.value + slack + 1e-9


def returned(rows: Iterable[Row]) -> Iterator[float]:
    """Every number in the rows, in the other units that prose is likely to use too."""
    for row in rows:
        for figure in figures(row.text):
            if figure.kind in ("number", "date"):
                yield figure.value
        for key, number in row.numbers.items():
            if 0 < abs(number) < 1:
                yield number * 100
            for unit, size in (
                ("cent", 100),
                ("pence", 100),
                ("minor", 100),
                ("min", 60),
                ("sec", 60),
                ("ms", 1000),
            ):
                if unit in key.lower():
                    yield number / size


def totals(rows: Sequence[Row]) -> Iterator[float]:
    """The sum of each column, whole and for each group of rows that share a value, and the groups' sizes."""
    groups: dict[tuple[str, object], list[Row]] = defaultdict(list)
    for row in rows:
        for key, value in row.fields.items():
            if isinstance(value, str | bool) and key:
                groups[key, value].append(row)
    kinds = Counter(key for key, _ in groups)
    for group, members in groups.items():
        if kinds[group[0]] <= OPERANDS:
            yield len(members)
            yield from (sum(column) for column in columns(members).values())
    yield from kinds.values()
    yield from (sum(column) for column in columns(rows).values())
    pairs = [list(row.numbers.values()) for row in rows if len(row.numbers) == 2]
    yield sum(a * b for a, b in pairs) or float("nan")


def worked_out(operands: Sequence[float], wording: str, percent: bool) -> Iterator[float]:
    """What one step of arithmetic gives, for the operations that the wording names."""
    adding, subtracting, averaging, multiplying = (
        cue.search(wording) for cue in (SUM, DIFFERENCE, MEAN, PRODUCT)
    )
    for a, b in combinations(operands[:OPERANDS], 2):
        if percent:
            for part, whole in ((a, b), (b, a)):
                if whole:
                    yield 100 * (part - whole if subtracting else part) / whole
                    yield 100 * part / whole
        elif adding:
            yield a + b
        if subtracting:
            yield a - b
        if averaging and not percent:
            yield (a + b) / 2
        if (averaging or "times" in wording) and a and b:
            yield max(a / b, b / a)
        if multiplying and not percent:
            yield a * b
    if adding and len(operands) <= OPERANDS:
        yield sum(operands) or float("nan")
