"""Find a clause's subject and verb."""

import re
from dataclasses import dataclass
from functools import cached_property

from toolcourse.evals.audit import english as en

CONTRACTIONS = {
    r"\b(?:can'?t|cannot)\b": "can not",
    r"\bwon't\b": "will not",
    r"(?<=\w)n't\b|(?:(?<=\bis|\bdo)|(?<=\bdid|\bwas)|(?<=ould|does))nt\b": " not",
    r"\b(it|that|there|here|he|she|what|one|\w+thing)'s\b": r"\1 is",
    r"'(?:m|re)\b": " are",
    r"'ve\b": " have",
    r"'ll\b": " will",
    r"'d\b": " would",
}
CITATION = re.compile(r"(?:according to|based on) the (?:\w+ )?(?:data|results?|output|response|records?)\b")


@dataclass(frozen=True)
class Parse:
    """`helpers` are the auxiliaries. A fragment is all subject, and `rest` stops at a dependent clause."""

    subject: list[str]
    helpers: set[str]
    verb: str
    rest: list[str]
    words: list[str]

    @cached_property
    def head(self) -> str:
        """The subject's own noun: "link" in "the link in your email"."""
        return "i" if "i" in self.subject[-2:] else "".join(noun_phrase(self.subject)[-1:])

    @property
    def text(self) -> str:
        return " ".join(self.words)

    @property
    def fragment(self) -> bool:
        return not (self.helpers or self.verb)

    @property
    def negated(self) -> bool:
        return not en.NEGATIONS.isdisjoint(self.words)


def tokens(text: str) -> list[str]:
    """Lower-case words, with contractions written out and the opening adverbs left off."""
    text = CITATION.sub(" ", text.lower())
    for short, full in CONTRACTIONS.items() if re.search("'|nt|cannot", text) else ():
        text = re.sub(short, full, text)
    words: list[str] = re.findall(r"\w(?:[\w'/-]|[.,](?=\w))*", text)
    return words[next((n for n, word in enumerate(words) if not _is_adverb(word)), len(words)) :]


def _is_adverb(word: str) -> bool:
    return word in en.FILLERS or (word.endswith("ly") and en.classes(word).keys() == {"ADV"})


def _before(words: list[str], stops: frozenset[str]) -> list[str]:
    return words[: next((n for n, word in enumerate(words) if n and word in stops), None)]


def noun_phrase(words: list[str]) -> list[str]:
    """The words up to and including the first noun's head."""
    return [w for w in _before(words, en.PREPOSITIONS | en.SUBORDINATORS | en.PRONOUNS) if not _is_adverb(w)]


def finite(words: list[str]) -> int | None:
    """Where the main verb is. An auxiliary is surer than an ending, and a past tense than an "s"."""
    past: list[int] = []
    present: list[int] = []
    before = ""
    for n, word in enumerate(_before(words, en.SUBORDINATORS)):
        if word in en.AUXILIARIES and before not in en.PREPOSITIONS:
            return n
        if (past or present) and (word in en.PRONOUNS or word in en.DETERMINERS):
            break
        verb = "VERB" in en.classes(word) and word not in en.GRAMMAR
        if verb and before not in en.DETERMINERS and before not in en.PREPOSITIONS:
            # In "the hours you mention could not be found", the main verb is still to come.
            personal = before in ("i", "we", "you", "they", "it", "which")
            if personal and n <= 2:
                return n
            past += [n] * (personal or en.is_past(word))
            present += [n] * (word.endswith("s") and 0 < n < len(words) - 1)
        before = before if _is_adverb(word) else word
    return past[0] if past else present[-1] if present else None


def parse(words: list[str]) -> Parse:
    at = finite(words)
    start = end = len(words) if at is None else at
    while end < len(words) and (words[end] in en.AUXILIARIES | {"not", "never"} or _is_adverb(words[end])):
        end += 1
    verb = words[end] if end < len(words) and words[end] not in en.GRAMMAR - {"unable"} else ""
    rest = _before(["", *words[end + bool(verb) :]], en.SUBORDINATORS)[1:]
    return Parse(words[:start], set(words[start:end]), verb, rest, words[: end + bool(verb) + len(rest)])


def is_order(words: list[str]) -> bool:
    """Whether a clause is in the imperative: "check the site", but not "order 12 shipped"."""
    first, second, *_ = *words, "", ""
    kinds = en.classes(first)
    if first not in kinds.get("VERB", ()) or first in en.GRAMMAR or second == "of":
        return (first, second) == ("do", "not") or (second == "me" and not kinds and first not in en.GRAMMAR)
    if kinds.keys() == {"VERB"} or second in en.DETERMINERS | en.PRONOUNS | en.SUBORDINATORS | {"me", "them"}:
        return True
    main = _before(words, en.SUBORDINATORS | en.PRONOUNS)
    plain = second in en.GRAMMAR or not any(word[0].isdigit() for word in main)
    return bool(second) and plain and "ADJ" not in kinds and finite(main) is None
