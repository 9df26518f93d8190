"""The figures, ids and word stems in a piece of text, read the same way in answers and in results."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import NamedTuple

import snowballstemmer

# These name nothing, so sharing one with a result shows nothing.
GRAMMAR = """an the and or but of in on at to for from by with as is are was were be been has have had do does
    did it its this that you your we our they their there not no so if can will""".split()  # noqa: SIM905
UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
UNITS += " sixteen seventeen eighteen nineteen"
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMERALS = {word: n for n, word in enumerate(UNITS.split())}
NUMERALS |= {word: 20 + 10 * n for n, word in enumerate(TENS.split())}
SCALES = {"dozen": 12, "hundred": 100, "thousand": 1e3, "million": 1e6, "billion": 1e9}
SUFFIXES = {"k": 1e3, "K": 1e3, "M": 1e6, "bn": 1e9, "B": 1e9}
MONTHS = "january february march april may june july august september october november december"
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
MONTH_NUMBERS = {name[:3]: n for n, name in enumerate(MONTHS.split(), 1)}

_MONTH = "(?:" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS.split()) + "|sept)"
_NUMERAL = "(?:" + "|".join([*NUMERALS, *SCALES]) + r")\b"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
FIGURE = re.compile(
    rf"""(?=\w)(?:(?<!\w)(?:
      (?P<address>[\w.+-]{{1,40}}@[\w-]{{1,40}}(?:\.\w{{2,20}}){{1,4}})
    | (?P<iso>\d{{4}}-\d\d-\d\d)(?!\d)T?
    | (?P<date>(?:(?:{_DAY}\s?(?:–|-|to|and)\s?)?{_DAY}\ (?:of\ )?{_MONTH}
        | {_MONTH}\.?\ {_DAY}(?:[–-]{_DAY})?)\b
        (?:,?\ \d{{4}}\b)?)
    | (?P<id>(?-i:[A-Za-z]{{1,12}}_|[A-Z]{{1,12}}-?|[a-z]{{1,4}}-|[a-z]{{1,2}}|\d{{1,4}}[A-Z]{{1,3}})
        \d[\w-]{{0,40}})
    | (?P<hours>(?:\d\d?|an|one)\ ?(?:h|hrs?|hours?),?\ (?:and\ )?\d\d?)(?=\ ?m)
    | (?P<words>{_NUMERAL}(?:(?:[ -]|(?<=hundred)\ and\ ){_NUMERAL}){{0,8}}(?:\ and\ a\ half)?)
    ) | (?<!\d)(?:
      (?P<time>\d\d?:\d\d(?::\d\d)?(?:\ ?[ap]\.?m\b)?|\d\d?\ ?(?:[ap]\.?m|o'clock)\b)
    | (?P<digits>\d{{1,18}}(?:,\d{{3}}){{0,5}}(?:\.\d{{1,18}})?)
        (?P<scale>(?-i:k|K|M|bn|B)\b|\ (?:thousand|[mb]illion)\b)?
    ))""",
    re.IGNORECASE | re.VERBOSE,
)
# Letters alone, with snake_case and camelCase taken apart. The start of an id is no word.
WORD = re.compile(r"(?:(?<![^\W_])|(?<=[a-z])(?=[A-Z]))(?:[A-Z]{2,}s?|[^\W\d_][^\W\d_A-Z]+)(?![^\W_A-Z]|-\d)")


class Figure(NamedTuple):
    """A number, or a label: an id, date or time in one spelling. `step` is the number's last place."""

    start: int
    end: int
    kind: str
    label: str = ""
    value: float = 0.0
    step: float = 1.0


def figures(text: str) -> Iterator[Figure]:
    """Every number, id, date and time, in order. Signs are dropped, since prose says "fell by 3"."""
    for match in FIGURE.finditer(text):
        start, end = match.span()
        found = match[0].lower()
        if digits := match["digits"]:
            suffix = (match["scale"] or "").strip()
            scale = SUFFIXES.get(suffix) or SCALES.get(suffix.lower(), 1)
            step = 10.0 ** -len(digits.partition(".")[2]) * scale
            yield Figure(start, end, "number", "", float(digits.replace(",", "")) * scale, step)
        elif match["iso"]:
            yield Figure(start, end, "date", f"{int(found[5:7])}/{int(found[8:10])}", int(found[:4]))
        elif match["date"]:
            month = max(MONTH_NUMBERS.get(word[:3], 0) for word in re.findall(r"\w+", found))
            day, year = re.findall(r"(?<!\d)\d\d?(?!\d)", found)[-1], re.search(r"\d{4}", found)
            yield Figure(start, end, "date", f"{month}/{int(day)}", int(year[0]) if year else 0)
        elif match["id"] or match["address"]:
            yield Figure(start, end, "id" if match["id"] else "address", found.rstrip("-_"))
        elif match["words"]:
            # Alone, "one" is more often a pronoun than a figure.
            if found != "one":
                yield Figure(start, end, "number", "", _spelt(found))
        else:
            hour, minute, *_ = *map(int, re.findall(r"\d+", re.sub("^(?:an|one)", "1", found))), 0
            if match["time"]:
                yield Figure(start, end, "time", f"{hour % 12}:{minute}", hour % 12 * 60 + minute)
            else:
                yield Figure(start, end, "number", "", hour * 60 + minute)


def days(found: Iterable[Figure]) -> Iterator[date]:
    """The dates among the figures that have a year and exist."""
    for figure in found:
        if figure.kind == "date":
            with suppress(ValueError):
                yield date(int(figure.value), *map(int, figure.label.split("/")))


def calendar_words(found: Iterable[Figure]) -> set[str]:
    """The month and the day of the week of each date."""
    named = (f"{MONTHS.split()[day.month - 1]} {WEEKDAYS.split()[day.weekday()]}" for day in days(found))
    return stems(" ".join(named))


def _spelt(words: str) -> float:
    total = part = 0.0
    for word in re.findall("[a-z]+", words):
        if word not in SCALES:
            part += 0.5 if word == "half" else NUMERALS.get(word, 0)
        elif SCALES[word] < 1000:
            part = (part or 1) * SCALES[word]
        else:
            total, part = total + (part or 1) * SCALES[word], 0
    return total + part


@lru_cache(maxsize=2**14)
def stem(word: str) -> str:
    """One spelling for ship, ships and shipped, and none for a numeral or a word of grammar."""
    word = word.lower()
    # A stemmer keeps state, so threads cannot share one.
    return "" if word in GRAMMAR or word in NUMERALS else snowballstemmer.stemmer("english").stemWord(word)


def stems(text: str) -> set[str]:
    return set(map(stem, WORD.findall(text))) - {""}


def labels(text: str) -> set[str]:
    """The ids, dates and times."""
    return {figure.label for figure in figures(text) if figure.label}


def names(text: str) -> set[str]:
    """What can pick out a row: content words and ids."""
    return stems(text) | labels(text)
