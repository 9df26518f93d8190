"""Which numbers a set of rows backs: those returned, and those that a little arithmetic gives."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, permutations
from math import isfinite, prod

from toolcourse.evals.audit.evidence import Row, columns
from toolcourse.evals.audit.text import Figure, days

# With more operands than this, nearly any number is the sum or difference of two of them.
OPERANDS = 10
# A unit in the answer, and how many of the result's units it may stand for.
UNITS = {
    r"%|per ?cent": (0.01,),
    r"s\b|sec": (1000,),
    r"min": (60, 60_000),
    r"h\b|hr|hour": (60, 3600),
    r"day": (24, 86_400),
    r"week": (7,),
    r"year": (12, 365),
    r"m\b|met": (0.001, 1 / 0.3048),
    r"[kmgt]i?b": (1e3, 1e6, 1e9, 2**10, 2**20, 2**30),
    r"km|kilomet|kph": (1000, 1 / 1.609344),
    r"mi\b|mile|mph": (1.609344, 1609.344),
    r"kg": (1000, 2.20462),
    r"[km]w|tonne|l\b|lit(?:re|er)": (1000,),
    r"lb|pound": (1 / 2.20462,),
    r"in\b|inch": (25.4, 2.54),
    r"ft|feet": (0.3048,),
    r"° ?f": (5 / 9,),
    r"° ?c": (9 / 5,),
}
UNIT = re.compile("[ -]{0,3}(?:" + "|".join(f"({unit})" for unit in UNITS) + ")", re.IGNORECASE)
SIZES = list(UNITS.values())


class Numbers:
    """A sorted set that matches a figure to the precision that it was written in."""

    def __init__(self, values: Iterable[float]) -> None:
        self.values = sorted({abs(value) for value in values if isfinite(value)})

    def matching(self, figure: Figure) -> list[float]:
        margin = figure.step / 2 * bool(figure.value) + 1e-9  # nobody rounds something to nothing
        low, high = figure.value - margin, figure.value + margin
        return self.values[bisect_left(self.values, low) : bisect_right(self.values, high)]

    def crowd(self, figure: Figure) -> bool:
        """Whether so many lie about the figure that a wrong one would often match too."""
        near = bisect_right(self.values, figure.value * 1.25) - bisect_left(self.values, figure.value * 0.75)
        return (near - 1) * figure.step > figure.value / 10

    def back(self, *forms: Figure) -> bool:
        return any(map(self.matching, forms))


def loosely(figure: Figure) -> Figure:
    """The figure as "about" would mean it: trailing zeros are rounding, up to a tenth of the whole."""
    digits = f"{figure.value:.0f}"
    place = max(5, 10 ** (len(digits) - len(digits.rstrip("0")))) * (figure.value % 5 == 0)
    return figure._replace(step=max(1.98 * figure.step, min(1.98 * place, figure.value / 5)))


def conversions(figure: Figure, text: str) -> Iterator[Figure]:
    """The figure in the other units that a result may have given it in."""
    unit = UNIT.match(text, figure.end)
    money = text.endswith(("$", "£", "€"), 0, figure.start)
    for size in SIZES[(unit.lastindex or 1) - 1] if unit else (100,) if money else ():
        offset = {5 / 9: -160 / 9, 9 / 5: 32}.get(size, 0)  # the two thermometers' zeros differ
        # A converted figure is often rounded more freely.
        step = max(figure.step, figure.value / 25 * (size % 1 > 0.1)) * size
        yield figure._replace(value=abs(figure.value * size + offset), step=step)


def returned(rows: Iterable[Row]) -> Iterator[float]:
    """Every number in the rows, the minutes between a row's times, and the days between its dates."""
    for row in rows:
        yield from (figure.value for figure in row.figures if figure.kind in ("number", "date"))
        times = [figure.value for figure in row.figures if figure.kind == "time"][:4]
        yield from ((b - a) % 720 for a, b in permutations(times, 2))
        yield from ((b - a).days for a, b in combinations([*days(row.figures)][:3], 2))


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


def worked_out(groups: Iterable[Sequence[float]]) -> dict[str, Numbers]:
    """What one step of each kind of arithmetic gives, within each group."""
    small = [group for group in groups if 1 < len(group) <= OPERANDS]
    pairs = {pair for group in small for pair in combinations(group, 2)}
    ratios = [n for a, b in pairs if a and b for n in (a / b, b / a)]
    rests = [sum(group) - part for group in small for part in group]
    return {
        "sum": Numbers([*map(sum, small), *map(sum, pairs), *rests]),
        "difference": Numbers([*(a - b for a, b in pairs), *(2 * max(g) - sum(g) for g in small)]),
        "ratio": Numbers([*(n for n in ratios if n > 1), *(sum(pair) / 2 for pair in pairs)]),
        "product": Numbers(n for a, b in pairs for n in (a * b, a * b / 100)),
        "share": Numbers(n for ratio in ratios for n in (100 * ratio, 100 * ratio - 100)),
    }


def in_two_steps(operands: Sequence[float]) -> Numbers:
    """What any three of the operands give. Each step adds, subtracts, multiplies or divides."""

    def step(a: float, b: float) -> list[float]:
        return [a + b, abs(a - b), a * b, a / b, b / a] if a and b else []

    triples = ((a, b, c) for a, b in combinations(operands, 2) for c in operands)
    return Numbers(round(n, 9) for a, b, c in triples for first in step(a, b) for n in step(first, c))
