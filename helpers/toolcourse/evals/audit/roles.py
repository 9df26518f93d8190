"""What a clause is doing, from its mood and from whom or what it is about."""

from collections.abc import Set
from typing import Literal

from toolcourse.evals.audit import english as en
from toolcourse.evals.audit.english import LEARNING, MODALS, TROUBLE, is_past, pattern, stem, vocabulary
from toolcourse.evals.audit.grammar import Parse, finite, is_order, noun_phrase, parse

# aside: advice, a question or a condition. guess: a possibility. deed: "I have done it". failure: the
# lookup did not deliver. report: anything else about the speaker or the machinery. claim: all the rest.
Role = Literal["aside", "guess", "deed", "failure", "report", "claim"]

# Verbs that pass on what follows them: "it seems", "I can confirm", "the record shows".
BELIEVING = vocabulary("think believe suspect guess assume estimate reckon bet put")
RELAYING = BELIEVING | vocabulary("look seem appear say confirm see mean show indicate suggest tell find")
# What the speaker can have done without a tool.
TALKING = vocabulary("""want fail hope hold hit encounter experience come notice need mean mention include
    draft write outline wish assume interpret pass convert round sort keep expect understand""")
# Denied, these deny only knowledge: "that doesn't mean there are none". "None were found" is a finding.
KNOWING = LEARNING - vocabulary("find see show list use know")
KNOWING |= vocabulary("mean imply prove reflect available reliable trust come same affect complete finish")
UNABLE = pattern(r"""unknown|not known|unclear|unconfirmed|unverified|inconclusive|uncertain|unaffected|
    out of reach|^unable|could not|i can not|(?:says|tells \w+) nothing|
    (?<!be )(?<!been )returned no\w*""")
# Advice or an offer in form, and an assertion in substance.
ASSURANCE = pattern(r"""^(?:you (?:can|may|should|will) )?(?:expect|assume|rest assured|go ahead|proceed)|
    safe to \w+|you (?:can|may) safely|you (?:should|will) (?:be (?!able)\w+|receive|not need)|no need to|
    i will (?:automatically|keep \w+ing|notify|remind|let you know)""")


def role(words: list[str], topic: Set[str]) -> tuple[Role, Parse]:
    """A clause's role and parse. In "it seems that X", both are those of X."""
    said = parse(["it", *words] if words[:1] in (["looks"], ["seems"]) else words)
    first, second, *_ = *words, "", ""
    # "Calling them is quickest" recommends a call.
    activity = first.endswith("ing") and "VERB" in en.classes(first) and second in en.GRAMMAR - en.AUXILIARIES
    if ASSURANCE.search(said.text):
        return "claim", said
    if (
        first in en.SUBORDINATORS | {"", "to", "since"}
        or is_order(words)
        or (activity and stem(first) not in topic)
    ):
        return "aside", said
    if UNABLE.search(said.text):
        return "failure", said
    if said.helpers & {"may", "might", "could"} or {"possible", "possibly", "perhaps", "either"} & set(
        words[:4]
    ):
        return "aside" if said.head in ("i", "we", "you") else "guess", said
    if inner := _relayed(said, topic):
        return role(inner, topic) if finite(inner) else ("claim", said)
    return _of_the_speaker(said) if said.head == "i" else _of_anything_else(said, topic), said


def _machinery(words: list[str], topic: Set[str]) -> bool:
    """A check or a page may be the very thing that was asked about."""
    return any("_" in word or (stem(word) in en.MACHINERY and stem(word) not in topic) for word in words)


def _fails(words: list[str]) -> bool:
    return bool(en.OUTAGE.search(" ".join(words))) or not TROUBLE.isdisjoint(map(stem, words))


def _relayed(said: Parse, topic: Set[str]) -> list[str]:
    """What a clause passes on as true, if that is all it does."""
    verb, inner = stem(said.verb), said.rest[said.rest[:1] in (["you"], ["that"], ["like"]) :]
    source = _machinery([said.head], topic) or said.head in en.PRONOUNS - {"you"}
    if not (source and verb in RELAYING and inner) or "not" in said.helpers or inner[0] in en.PREPOSITIONS:
        return []
    offered = said.helpers & MODALS and verb not in BELIEVING
    return inner if finite(inner) or not (offered or _fails(inner) or _machinery(inner[:3], topic)) else []


def _of_the_speaker(said: Parse) -> Role:
    verb = stem(said.verb)
    if said.negated:
        return "claim" if verb in vocabulary("find see") and "any" in said.rest else "failure"
    if said.helpers & MODALS:
        return "aside"
    acted = is_past(said.verb) and said.helpers.isdisjoint({"am", "are", "was"})
    tried = not vocabulary("attempt try blank wall").isdisjoint(map(stem, noun_phrase(said.rest)))
    if acted and not tried and verb not in LEARNING | TALKING:
        return "deed"
    return "failure" if _fails(said.words) else "report"


def _of_anything_else(said: Parse, topic: Set[str]) -> Role:
    verb, helpers = stem(said.verb), said.helpers
    if said.head == "there" or said.fragment:
        phrase = noun_phrase(said.words if said.fragment else [said.verb, *said.rest])
        machine = _machinery(phrase, topic) or (_fails(phrase) and not said.negated)
    else:
        vague = said.head in ("it", "this", "that", "both", "they", "which", "nothing", "")
        machine = _machinery(said.words if vague else [said.head], topic) or "me" in said.words
    # "Your request has been queued" and "the details did not pass" are claims, whatever their subject.
    outcome = (helpers & {"been", "will"} and is_past(said.verb) and not said.negated) or verb in (
        "pas",
        "clear",
    )
    if (machine or "my" in said.rest) and not (outcome and verb not in LEARNING | TROUBLE):
        return "failure" if said.negated or _fails(said.words) else "report"
    denied = helpers & {"not", "never"} or not en.NOBODY.isdisjoint(said.subject[:1]) or said.verb == "failed"
    predicate = said.rest[:2] if said.verb in ("", "failed") else [said.verb]
    unknown = denied and said.head not in ("there", "you") and {*map(stem, predicate)} & KNOWING - topic
    gone = said.verb in ("down", "offline", "unavailable") and not topic & vocabulary("stock available")
    if unknown or gone or en.OUTAGE.search(said.text):
        return "failure"
    # What the user can do, and where else to look: "the airline will have it".
    pointer = helpers & MODALS and (
        said.head == "you" or verb in LEARNING or said.verb in ("", "able", "need")
    )
    possible = helpers & {"would", "can"} and said.head != "that"
    return (
        "aside"
        if (pointer and ("be" not in helpers or verb in LEARNING)) or possible or said.verb == "able"
        else "claim"
    )
