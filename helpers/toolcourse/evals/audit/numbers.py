"""Which numbers a set of rows backs: those returned, and a few that the wording says were worked out."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from math import isfinite, prod

from toolcourse.evals.audit.evidence import Row, columns
from toolcourse.evals.audit.text import Figure, figures, pattern

# With more operands than this, nearly any number is the sum or difference of two of them.
OPERANDS = 10
SUM = pattern(
    r"""total\w*|combined|together|altogether|sum|both|plus|overall|between|in all|including|adds?|
    comes? to|of \d+|with|so"""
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
EXCEPT = pattern(
    r"outside|apart from|besides|except|exclud\w+|without|leaving out|not counting|others?|rest|else"
)
ARITHMETIC = pattern("|".join(cue.pattern for cue in (SUM, DIFFERENCE, MEAN, PRODUCT, EXCEPT)))
# A word in a field's name, and the sizes of the larger units that prose gives it in.
LARGER_UNITS = {
    "cents?|pence|minor": (100,),
    "ms|millis\\w*|g|grams|met(?:re|er)s|mb|gb": (1000,),
    "s|secs?|seconds": (60, 3600),
    "mins?|minutes": (60,),
    "bytes": (1e3, 1e6, 1e9, 2**10, 2**20, 2**30),
}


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
        found = list(figures(row.text))
        yield from (figure.value for figure in found if figure.kind in ("number", "date"))
        if len(times := [figure.value for figure in found if figure.kind == "time"]) == 2:
            minutes = (times[1] - times[0]) % 720
            yield from (minutes, *_converted(minutes, 60))
        for key, number in row.numbers.items():
            if 0 < abs(number) < 1:
                yield number * 100
            yield from (n for size in _unit_sizes(key) for n in _converted(number, size))


@lru_cache(maxsize=1024)
def _unit_sizes(key: str) -> tuple[float, ...]:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", key)
    return next((sizes for unit, sizes in LARGER_UNITS.items() if pattern(unit).search(words)), ())


def _converted(number: float, size: float) -> tuple[float, ...]:
    """135 minutes are 2.25 hours, and also 2 hours and 15 minutes."""
    if size == 60 and number > size:
        return number / size, number // size, number % size or number
    return (number / size,) if number >= size / 2 or size == 100 else ()


def totals(rows: Sequence[Row]) -> Iterator[float]:
    """The sum of each column, whole and for each group of rows that share a value, and the groups' sizes."""
    groups: dict[tuple[str, object], list[Row]] = defaultdict(list)
    for row in rows:
        for key, value in row.fields.items():
            if isinstance(value, str | bool) and key:
                groups[key, value].append(row)
        for name in row.names:
            if name[-1].isdigit():
                groups["", name].append(row)
    kinds = Counter(key for key, _ in groups)
    if len(rows) == 1:  # a table on its side, as in {"web-1": "up", "web-2": "down", "web-3": "down"}
        tally = Counter(value for value in rows[0].fields.values() if isinstance(value, str | bool))
        yield from (*tally.values(), tally.total()) if len(tally) < tally.total() else ()
    for group, members in groups.items():
        if kinds[group[0]] <= OPERANDS:
            yield len(members)
            yield from (sum(column) for column in columns(members).values())
    yield from (count for key, count in kinds.items() if key)
    for column in columns(rows).values():
        yield sum(column)
        if len(column) > 1:
            yield sum(map(bool, column))
    yield from bill(rows)


def bill(rows: Iterable[Row]) -> list[float]:
    """The sum of quantity times price, where rows hold two numbers each."""
    products = [prod(row.numbers.values()) for row in rows if len(row.numbers) == 2]
    return [sum(products)] if products else []


def worked_out(operands: Sequence[float], wording: str, percent: bool, few: bool) -> Iterator[float]:
    """What one step of arithmetic gives, for the operations that the wording names.

    With `few` numbers to choose from, sums and differences need no naming.
    """
    adding, subtracting = (few or cue.search(wording) for cue in (SUM, DIFFERENCE))
    averaging, multiplying = MEAN.search(wording), PRODUCT.search(wording)
    for a, b in combinations(operands, 2):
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
    if (whole := sum(operands)) and not percent:
        if adding:
            yield whole
        if subtracting:
            yield 2 * max(operands) - whole  # what the others leave of the largest
        if EXCEPT.search(wording):
            yield from (whole - part for part in operands)
