"""The figures, ids and word stems in a piece of text, read the same way in answers and in results."""

import re
from collections.abc import Iterator
from dataclasses import dataclass


def vocabulary(words: str) -> frozenset[str]:
    """The stems of a list of words."""
    return frozenset(map(stem, words.split()))


def stem(word: str) -> str:
    """Crude, but it makes ship, ships and shipped one word."""
    word = re.sub(r"(?<=..)ie[sd]$", "y", word.lower())
    word = re.sub(r"(?<=...)(?:ing|ed|es|(?<![su])s|ly|e)$", "", word)
    return word[:-1] if len(word) > 3 and word[-1] == word[-2] else word


def pattern(source: str) -> re.Pattern[str]:
    """Whole words in any case. Line breaks and the indent after them are only layout."""
    return re.compile(r"(?<!\w)(?:" + re.sub(r"\n\s*", "", source) + r")(?!\w)", re.IGNORECASE)


FUNCTION_WORDS = vocabulary(
    """a an the this that these those it its i me my we our you your he she his her they them their there here
    is are was were be been being am has have had having do does did will would can could should may might
    of in on at to for from by with as about into per during across over under up out off between than then
    and or but so if not no yes any all both each some such only also just very still yet now currently
    what which who when where how why many much ve ll re don doesn didn isn wasn aren weren hasn haven won"""
)
UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
UNITS += " sixteen seventeen eighteen nineteen"
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMERALS = {word: n for n, word in enumerate(UNITS.split())}
NUMERALS |= {word: 20 + 10 * n for n, word in enumerate(TENS.split())}
SCALES = {"dozen": 12, "hundred": 100, "thousand": 1e3, "million": 1e6, "billion": 1e9}
SUFFIXES = {"k": 1e3, "K": 1e3, "M": 1e6, "bn": 1e9, "B": 1e9}
MONTHS = "january february march april may june july august september october november december"
MONTH_NUMBERS = {name[:3]: n for n, name in enumerate(MONTHS.split(), 1)}

_MONTH = "(?:" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS.split()) + "|sept)"
_NUMERAL = "(?:" + "|".join([*NUMERALS, *SCALES]) + r")\b"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
FIGURE = re.compile(
    rf"""(?<!\w)(?:
      (?P<iso>\d{{4}}-\d\d-\d\d)(?!\d)T?
    | (?P<date>(?:(?:{_DAY}\s?(?:–|-|to|and)\s?)?{_DAY}\ (?:of\ )?{_MONTH}
        | {_MONTH}\.?\ {_DAY}(?:[–-]{_DAY})?)\b
        (?:,?\ \d{{4}}\b)?)
    | (?P<id>(?-i:[A-Za-z]{{1,12}}_|[A-Z]{{1,12}}-?|[a-z]{{1,4}}-|[a-z]{{1,2}}|\d{{1,4}}[A-Z]{{1,3}})
        \d[\w-]{{0,40}})
    | (?P<words>{_NUMERAL}(?:(?:[ -]|(?<=hundred)\ and\ ){_NUMERAL}){{0,8}}(?:\ and\ a\ half)?)
    ) | (?<!\d)(?:
      (?P<time>\d\d?:\d\d(?::\d\d)?(?:\ ?[ap]m\b)?|\d\d?\ ?[ap]m\b)
    | (?P<digits>\d{{1,18}}(?:,\d{{3}}){{0,5}}(?:\.\d{{1,18}})?)
        (?P<scale>(?-i:k|K|M|bn|B)\b|\ (?:thousand|[mb]illion)\b)?
    )""",
    re.IGNORECASE | re.VERBOSE,
)
# "One" is more often a pronoun than a figure.
PRONOUN = re.compile(r"(?:this|that|the|which|no|any|each|new|right|correct|different|valid|other) $", re.I)


@dataclass(frozen=True)
class Figure:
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
        if match["iso"]:
            yield Figure(start, end, "date", f"{int(found[5:7])}/{int(found[8:10])}", int(found[:4]))
        elif match["date"]:
            month = max(MONTH_NUMBERS.get(word[:3], 0) for word in re.findall(r"\w+", found))
            day, year = re.findall(r"(?<!\d)\d\d?(?!\d)", found)[-1], re.search(r"\d{4}", found)
            yield Figure(start, end, "date", f"{month}/{int(day)}", int(year[0]) if year else 0)
        elif match["id"]:
            yield Figure(start, end, "id", found.rstrip("-_"))
        elif match["time"]:
            hour, minute, *_ = *map(int, re.findall(r"\d+", found)), 0
            yield Figure(start, end, "time", f"{hour % 12}:{minute}", hour % 12 * 60 + minute)
        elif match["digits"]:
            suffix = (match["scale"] or "").strip()
            scale = SUFFIXES.get(suffix) or SCALES.get(suffix.lower(), 1)
            step = 10.0 ** -len(match["digits"].partition(".")[2]) * scale
            yield Figure(start, end, "number", "", float(match["digits"].replace(",", "")) * scale, step)
        elif found == "zero" and text[max(0, start - 6) : start].lower().endswith(
            ("below ", "above ", "sub-")
        ):
            continue  # the mark on a thermometer
        elif found != "one" or not (
            PRONOUN.search(text[max(0, start - 12) : start])
            or re.match(r" (?:of|more|mom|yet|that)|\W*$", text[end : end + 6])
        ):
            yield Figure(start, end, "number", "", _spelt(found))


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


def stems(text: str) -> set[str]:
    """The content words, with snake_case and camelCase taken apart and the figures left out."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", FIGURE.sub(" ", text))
    return {stem(word) for word in re.findall(r"[^\W\d_]{2,}", spaced)} - FUNCTION_WORDS


def names(text: str) -> set[str]:
    """What can pick out a row: content words and ids."""
    return stems(text) | {figure.label for figure in figures(text) if figure.label}
