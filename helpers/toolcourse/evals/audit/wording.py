"""The features from which a clause's role is learned: its words, their shapes, and what leads up to it."""

import re
from functools import lru_cache
from itertools import pairwise

from toolcourse.evals.audit import english as en
from toolcourse.evals.audit.clauses import Clause
from toolcourse.evals.audit.states import STATES
from toolcourse.evals.audit.text import NUMERALS


def wording(clause: Clause) -> frozenset[str]:
    """Which figure a clause gives says nothing about its role, so all figures read alike."""
    text, earlier, lead_in = (re.sub(r"\d+", "0", t) for t in (clause.text, clause.earlier, clause.lead_in))
    return _features(text, clause.joint, earlier, clause.mark, lead_in)


@lru_cache(maxsize=256)
def _features(text: str, joint: str, earlier: str, mark: str, lead_in: str) -> frozenset[str]:
    words = en.tokens(text)
    found = {"always", f"joint {joint}", f"mark {mark}", f"length {min(len(words) // 2, 4)}"}
    stems, shapes = ["^", *map(_stem, words), "$"], ["^", *map(_shape, words), "$"]
    kinds = ["^", *(_kind(word) or _shape(word) for word in words), "$"]
    found |= {*stems[1:-1], *kinds[1:-1], *(word for word in words if word.isalpha())}
    for row in (stems, shapes, kinds):
        found |= {" ".join(pair) for pair in pairwise(row)}
    for row in (shapes, kinds):
        found |= {" ".join(row[n : n + 3]) for n in range(len(row) - 2)}
    found |= {f"early {word}" for word in (*stems[1:4], *kinds[1:4])}
    if before := en.tokens(earlier):
        found |= {f"opened {before[0]}", f"opened {_shape(before[0])} {joint}", f"{joint} then {shapes[1]}"}
        found |= {f"after {word}" for word in before if word in en.MODALS | en.SUBORDINATORS}
    return frozenset(found | {f"under {_stem(word)}" for word in en.tokens(lead_in)})


def _stem(word: str) -> str:
    return word if word in en.GRAMMAR else en.stem(word) if word.isalpha() else _shape(word)


@lru_cache(maxsize=2**14)
def _shape(word: str) -> str:
    """A word of grammar stands for itself, and any other for its class and ending."""
    if word in en.GRAMMAR:
        return word
    if word in NUMERALS or "0" in word:
        return "ID" if word[0].isalpha() and "0" in word else "NUMBER"
    kinds = en.classes(word)
    if "VERB" in kinds and (en.is_past(word) or word.endswith("ing")):
        return "DOING" if word.endswith("ing") else "DONE"
    return ("/".join(sorted(kinds)) or "NAME") + "-S" * word.endswith("s")


def _kind(word: str) -> str:
    """Words that play the same part share their weights, so that a rare one is read like a common one."""
    stem = en.stem(word)
    if stem in en.TROUBLE:
        return "TROUBLE"
    if stem in en.LEARNING:
        return "LEARNT" if en.is_past(word) else "LEARN"
    return "MACHINE" if stem in en.MACHINERY or "_" in word else "STATE" * (word in STATES)
