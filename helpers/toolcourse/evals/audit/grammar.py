"""Find a clause's subject and verb, and from them what the clause is doing."""

import re
from collections.abc import Set
from dataclasses import dataclass
from typing import Literal

from toolcourse.evals.audit.words import (
    AUXILIARIES,
    DETERMINERS,
    FILLERS,
    GRAMMAR,
    LEARNING,
    MACHINERY,
    MODALS,
    NEGATIONS,
    NOBODY,
    OUTAGE,
    PREPOSITIONS,
    PRONOUNS,
    SUBORDINATORS,
    TROUBLE,
    classes,
    pattern,
    stem,
    vocabulary,
)

# aside: advice, a question or a condition. guess: a possibility. deed: "I have done it". failure: the
# lookup did not deliver. report: anything else about the speaker or the machinery. claim: all the rest.
Role = Literal["aside", "guess", "deed", "failure", "report", "claim"]

CONTRACTIONS = {
    r"\b(?:can'?t|cannot)\b": "can not",
    r"\bwon't\b": "will not",
    r"(?<=\w)n't\b|(?:(?<=\bis)|(?<=\bdo)|(?<=\bdid)|(?<=ould)|(?<=does)|(?<=\bwas))nt\b": " not",
    r"\b(it|that|there|here|he|she|what|one|\w+thing)'s\b": r"\1 is",
    r"'(?:m|re)\b": " are",
    r"'ve\b": " have",
    r"'ll\b": " will",
    r"'d\b": " would",
}
CITATION = re.compile(r"(?:according to|based on) the (?:\w+ )?(?:data|results?|output|response|records?)\b")
# Verbs that pass on what follows them: "it seems", "I can confirm", "the record shows".
BELIEVING = vocabulary("think believe suspect guess assume expect estimate reckon bet anticipate put")
RELAYING = BELIEVING | vocabulary(
    "look seem appear say confirm see mean show indicate suggest report state tell find assure note"
)
# What the speaker can have done without a tool.
TALKING = vocabulary(
    """want hope hold hit encounter experience come notice need mean mention include draft write outline stop wish
    assume interpret pass convert round sort keep expect understand"""
)
# "That doesn't mean there are none" and "it can't be verified" deny knowledge, and assert nothing.
KNOWING = LEARNING | vocabulary(
    "mean imply prove reflect available known clear reliable trust come same affect complete finish"
)
STOCK = vocabulary("stock available free")
SIGHT = vocabulary("find see show list use run open")
UNABLE = pattern(
    r"unknown|unclear|unconfirmed|unverified|inconclusive|uncertain|unaffected|out of reach|^unable|could not|i can not|(?:says|tells \w+) nothing"
)
# Advice in form, and an assertion in substance.
ASSURANCE = pattern(
    r"""^(?:you (?:can|may|should|will) (?:\w+ly )?)?(?:expect|assume|rest assured|go ahead|proceed|count on)|
    safe to \w+|you (?:can|may) safely|you (?:should|will) (?:be (?!able)\w+|receive|not need)|no need to|
    i will (?:automatically|keep \w+ing|notify|remind|let you know)"""
)


@dataclass(frozen=True)
class Parse:
    """`helpers` are the auxiliaries. A fragment is all subject; `rest` stops at a dependent clause."""

    subject: list[str]
    helpers: list[str]
    verb: str
    rest: list[str]
    dependent: list[str]

    @property
    def words(self) -> list[str]:
        return [*self.subject, *self.helpers, *filter(None, [self.verb]), *self.rest]

    @property
    def head(self) -> str:
        """The subject's own noun: "link" in "the link in your email"."""
        return _head(self.subject)

    @property
    def fragment(self) -> bool:
        return not (self.helpers or self.verb)

    @property
    def negated(self) -> bool:
        return not NEGATIONS.isdisjoint(self.words)


def tokens(text: str) -> list[str]:
    """Lower-case words, with contractions written out and the opening adverbs left off."""
    text = CITATION.sub(" ", text.lower())
    if "'" in text or "nt" in text or "cannot" in text:
        for short, full in CONTRACTIONS.items():
            text = re.sub(short, full, text)
    words: list[str] = re.findall(r"\w(?:[\w'/-]|[.,](?=\w))*", text)
    return words[next((n for n, word in enumerate(words) if not _is_adverb(word)), len(words)) :]


def _is_adverb(word: str) -> bool:
    return word in FILLERS or (word.endswith("ly") and "ADV" in classes(word) and "ADJ" not in classes(word))


def _is_base(word: str) -> bool:
    return word in classes(word).get("VERB", ()) and word not in GRAMMAR


def is_past(word: str) -> bool:
    """Whether a word is a past tense or a past participle."""
    inflected = word not in classes(word).get("VERB", [word.removesuffix("ed")]) and not word.endswith(
        ("s", "ing")
    )
    return inflected or word in ("put", "let", "set", "hit", "cut", "reset", "found")


def _head(phrase: list[str]) -> str:
    ends = (n for n, word in enumerate(phrase) if n and word in PREPOSITIONS | SUBORDINATORS | PRONOUNS)
    if "i" in phrase[-2:] and phrase[0] in PREPOSITIONS:  # "at this point I"
        return "i"
    nouns = [word for word in phrase[: next(ends, None)] if not _is_adverb(word)]
    return nouns[-1] if nouns else ""


def finite(words: list[str]) -> int | None:
    """Where the main verb is. An auxiliary is surer than an ending, and a past tense than an "s"."""
    past = present = None
    for n, word in enumerate(words):
        before = next((w for w in reversed(words[max(0, n - 3) : n]) if not _is_adverb(w)), "")
        if word in SUBORDINATORS and n and past is present is None:
            return None
        if word in AUXILIARIES and before != "to" and not (word == "may" and before in PREPOSITIONS):
            return n
        if n and (word in SUBORDINATORS or word in PRONOUNS or word in DETERMINERS) and (past or present):
            break
        if word in GRAMMAR or before in DETERMINERS or before in PREPOSITIONS or "VERB" not in classes(word):
            continue
        if before in PRONOUNS - {"this", "that", "these", "those"} and not word.endswith("ing"):
            if n <= 2:
                return n
            past = past or n  # in "the hours you mention could not be found", the main verb is still to come
        elif is_past(word):
            past = n if past is None else past
        elif n and word.endswith("s") and not _is_base(word) and n + 1 < len(words):
            present = n if present is None or present == n - 1 else present
    return past if past is not None else present


def parse(words: list[str]) -> Parse:
    at = finite(words)
    start = end = len(words) if at is None else at
    while end < len(words) and (words[end] in AUXILIARIES | {"not", "never"} or _is_adverb(words[end])):
        end += 1
    verb = words[end] if end < len(words) and words[end] not in GRAMMAR - {"unable"} else ""
    rest = words[end + bool(verb) :]
    cut = next((n for n, word in enumerate(rest) if word in SUBORDINATORS), len(rest))
    return Parse(words[:start], words[start:end], verb, rest[:cut], rest[cut:])


def is_order(words: list[str]) -> bool:
    """Whether a clause is in the imperative: "check the site", but not "order 12 shipped"."""
    first, second, *_ = *words, "", ""
    if (first, second) == ("do", "not") or first == "let":
        return True
    if not _is_base(first) or second == "of" or second in AUXILIARIES:
        return False
    if second in DETERMINERS - {"no"} | PRONOUNS | SUBORDINATORS | {"me", "them"} or classes(
        first
    ).keys() == {"VERB"}:
        return True
    main = next((words[:n] for n, word in enumerate(words) if word in SUBORDINATORS | PRONOUNS), words)
    bare = (
        "ADJ" not in classes(first)
        and second
        and (second in GRAMMAR or not any(w[0].isdigit() for w in main))
    )
    return (stem(first) in LEARNING and is_past(second) and len(main) > 2 and main[2] not in GRAMMAR) or (
        bool(bare) and finite(main) is None
    )


def is_machinery(word: str, topic: Set[str]) -> bool:
    """A check or a page may be the very thing that was asked about."""
    return (stem(word) in MACHINERY and stem(word) not in topic) or "_" in word


def role(words: list[str], topic: Set[str]) -> tuple[Role, Parse]:
    """What a clause does, and its parse. In "it seems that X", both are those of X."""
    said = parse(["it", *words] if words[:1] in (["looks"], ["seems"]) else words)
    helpers = set(said.helpers)
    if ASSURANCE.search(" ".join(said.words)):
        return "claim", said
    if not words or words[0] in SUBORDINATORS | {"to", "since"} or is_order(words) or _is_activity(said):
        return "aside", said
    if UNABLE.search(" ".join(said.words)):
        return "failure", said
    hedged = helpers & {"may", "might"} or ("could" in helpers and "not" not in helpers)
    if hedged or (
        "not" not in helpers and not {"possible", "possibly", "perhaps", "either"}.isdisjoint(words[:4])
    ):
        return "aside" if said.head in ("i", "we", "you") else "guess", said
    if inner := _relayed(said, topic):
        return role([*inner, *said.dependent], topic) if finite(inner) else ("claim", said)
    if said.head == "i" or (
        said.head == "we" and (helpers & MODALS or is_past(said.verb) or _fails(said.words))
    ):
        return _speaker(said), said
    return _third_person(said, topic), said


def _is_activity(said: Parse) -> bool:
    """Whether the subject is something to do, as in "calling them is quickest"."""
    first, second, *_ = *said.subject, "", ""
    doing = first.endswith("ing") and "VERB" in classes(first) and first not in PREPOSITIONS
    return doing and second in GRAMMAR and not said.fragment


def _relayed(said: Parse, topic: Set[str]) -> list[str]:
    """What a clause passes on as true, if that is all it does."""
    verb, helpers = stem(said.verb), set(said.helpers)
    source = is_machinery(said.head, topic) or said.head in PRONOUNS - {"you"}
    inner = said.rest[said.rest[:1] == ["you"] :]
    inner = inner[inner[:1] in (["that"], ["like"]) :]
    if (
        not (source and verb in RELAYING and inner)
        or "not" in helpers
        or inner[0] in PREPOSITIONS | SUBORDINATORS
        or ("to" in inner[1:4] and verb == "expect")
    ):
        return []
    offered = (helpers & MODALS and verb not in BELIEVING) or (said.verb == "put" and not helpers & MODALS)
    return inner if finite(inner) or not (offered or _fails(inner) or _names_machinery(inner, topic)) else []


def _speaker(said: Parse) -> Role:
    verb, helpers = stem(said.verb), set(said.helpers)
    if said.negated:
        return (
            "claim"
            if verb in vocabulary("find see") and "any" in said.rest and not helpers & MODALS
            else "failure"
        )
    if helpers & MODALS:
        return "aside"
    acted = is_past(said.verb) and helpers.isdisjoint({"am", "are", "was", "were"})
    tried = _head(said.rest) in ("attempt", "attempts", "tries", "blank", "wall")
    if acted and not tried and verb not in LEARNING - {stem("open")} | TALKING | TROUBLE:
        return "deed"
    return "failure" if _fails(said.words) else "report"


def _third_person(said: Parse, topic: Set[str]) -> Role:
    text, verb, helpers = " ".join(said.words), stem(said.verb), set(said.helpers)
    if verb in vocabulary("pass clear") and "do" in map(stem, helpers):  # a finding, whatever it is said of
        return "claim"
    if said.head == "there" or said.fragment:
        machine = _names_machinery(
            said.words if said.fragment else [*filter(None, [said.verb]), *said.rest], topic
        )
    elif said.head in ("it", "this", "that", "both", "they", "which", "nothing", ""):
        machine = any(is_machinery(word, topic) for word in said.words)
    else:
        machine = is_machinery(said.head, topic) or (stem(said.head) in TROUBLE - topic and not said.negated)
    machine = machine or "me" in said.words or "my" in said.rest
    # "Your request has been queued" has machinery for its subject, and is a claim all the same.
    handled = helpers & {"been", "will"} and is_past(said.verb) and verb not in LEARNING | TROUBLE
    if machine and not (handled and not said.negated):
        return "failure" if said.negated or _fails(said.words) else "report"
    # "None were found" is a finding, where "none could be found" and "nothing came back" are failures.
    predicate = {stem(word) for word in (said.verb, *said.rest[:2])}
    denied = helpers & {"not", "never"} or not NOBODY.isdisjoint(said.subject[:1]) or said.verb == "failed"
    denied = (
        denied
        and said.head != "there"
        and predicate & KNOWING
        and bool(helpers & MODALS or verb not in SIGHT)
        and verb not in topic
    )
    out = said.verb or "".join(said.rest[:1])
    out = (out in ("down", "offline") and stem(said.head) not in topic) or (
        out == "unavailable" and not topic & STOCK
    )
    if (
        denied
        or out
        or OUTAGE.search(text)
        or (verb == "return" and said.negated and "be" not in helpers and "been" not in helpers)
    ):
        return "failure"
    if said.head == "you" and (helpers & MODALS or verb in vocabulary("need want ask mention say")):
        return "aside"
    # Where else to look, as in "the airline will have it".
    pointer = helpers & MODALS and (
        verb in LEARNING or said.verb in ("able", "need") or said.helpers[-1] == "have"
    )
    if (
        pointer
        or (helpers & {"would", "can"} and (said.head != "that" or "be" not in helpers))
        or "if" in said.dependent
    ):
        return "aside"
    return "claim"


def _names_machinery(phrase: list[str], topic: Set[str]) -> bool:
    """Whether the noun that a phrase opens with is machinery: "no overtime data", but not "none in the data"."""
    ends = (n for n, word in enumerate(phrase) if n and word in PREPOSITIONS)
    return any(
        is_machinery(word, topic) or (stem(word) in TROUBLE - topic and phrase[0] not in NEGATIONS)
        for word in phrase[: next(ends, None)]
    )


def _fails(words: list[str]) -> bool:
    return bool(OUTAGE.search(" ".join(words))) or any(stem(word) in TROUBLE for word in words)
