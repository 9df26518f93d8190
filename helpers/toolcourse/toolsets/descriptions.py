"""Which of a description's five parts are present. This reads cues in English, not meaning."""

import re
from collections.abc import Sequence, Set

from toolcourse.api.schemas import properties
from toolcourse.base import Json
from toolcourse.toolsets.words import words

PARTS = {
    "job": "its job, in words that add to its name",
    "when": "when to use it",
    "parameters": "what its parameters mean",
    "returns": "what it returns",
    "boundary": "when to use another tool instead, by name",
}

EMPTY_WORDS = {"get", "return", "retrieve", "fetch", "give", "show", "provide", "look", "up", "information"}
WHEN = re.compile(
    r"\b(use[ds]?|call(ed)?|choose|pick|invoke|reach for|try|prefer)\b.{0,30}?"
    r"\b(when(ever)?|if|for|to|before|after|first|once|while|any ?time)\b"
    r"|\b(useful|best|good|ideal|right|suited|suitable|meant|intended|handy|helpful|appropriate)"
    r"( \w+)? (for|when|if|to)\b"
    r"|\b(when(ever)?|if)\b.{0,40}?\b(ask|want|need|wonder|question|request|say|mention)"
    r"|\b(for|answers?|handles?)\b.{0,20}?\b(questions?|requests? (about|like|such))\b"
    r"|^when(ever)?\b|\banswers (whether|why|how|what|which|[\"'“‘])",
    re.IGNORECASE,
)
RETURNS = re.compile(
    r"\b(return(s|ed|ing)?|outputs?|yields?|(responds?|replies|answers) with"
    r"|(comes?|sends?|hands?|gets?) back"
    r"|gives|reports|you('ll| will)? (get|receive)|leaves out|omits"
    r"|(results?|response|reply) (is|are|has|holds|lists|contains?|includes?))\b",
    re.IGNORECASE,
)
NEGATION = re.compile(r"\b(not|never|avoid|cannot|no use)\b|n['’]t\b", re.IGNORECASE)
REDIRECTION = re.compile(
    r"\b(instead|rather|unlike|otherwise|whereas|prefer|use|call|see|try|ask"
    r"|go(es)? to|belongs?|for|job of)\b",
    re.IGNORECASE,
)


def description_parts(tool: Json, others: Sequence[Json] = ()) -> dict[str, bool]:
    """Each of `PARTS`, and whether the tool has it. `others` may include the tool itself.

    A parameter may be explained in the description or in the schema. A tool alone needs no boundary.
    """
    return parts_among(tool, {text_of(tool, "name"), *(text_of(other, "name") for other in others)})


def parts_among(tool: Json, names: Set[str]) -> dict[str, bool]:
    """As `description_parts`, given every name in the set, the tool's own included."""
    name = text_of(tool, "name")
    sentences = [
        s for s in re.split(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|\n\s*(?:\n|[-*] )", text_of(tool)) if s
    ]
    sentences = [" ".join(sentence.split()) for sentence in sentences]
    outward = {s for s in sentences if named_tools(s, names) - {name}}
    # "Use it for X; for Y, use other_tool" has a clause about this tool and a clause about the other.
    clauses = [clause for s in sentences for clause in re.split(r"; |, but | [—–] ", s)]
    own = [clause for clause in clauses if not named_tools(clause, names) - {name}]
    return {
        "job": any(_states_job(clause, tool, first=n == 0) for n, clause in enumerate(own)),
        "when": any(_is_occasion(clause) for clause in own),
        "parameters": not unexplained_fields(tool),
        "returns": any(RETURNS.search(clause) and _news(clause, name) >= 2 for clause in own),
        "boundary": len(names) < 2 or any(NEGATION.search(s) or REDIRECTION.search(s) for s in outward),
    }


def text_of(node: object, key: str = "description") -> str:
    """A field of a tool or a schema, or nothing if it is missing or is not text."""
    value = node.get(key) if isinstance(node, dict) else None
    return value.strip() if isinstance(value, str) else ""


def named_tools(text: str, names: Set[str]) -> set[str]:
    """The tools that a text names. A name that is a plain word counts only as `x`, "use x" or "x tool"."""
    marked = re.findall(r"(?:`|\b(?:[Uu]se|[Cc]all|[Ss]ee) )(\w+)|\b(\w+) tool\b", text)
    compound = [
        token for token in re.findall(r"[\w-]+", text) if not token[1:].islower() or not token.isalpha()
    ]
    return {token for token in [*compound, *(a or b for a, b in marked)] if token in names}


def unexplained_fields(tool: Json) -> list[str]:
    """Parameters with no description or fixed values of their own, which the tool's text passes over too."""
    text = text_of(tool)
    tokens, plain = set(re.findall(r"\w+", text)), f" {' '.join(words(text))} "
    return [
        name
        for name, field in properties(tool.get("input_schema")).items()
        if not text_of(field)
        and not (isinstance(field, dict) and {"enum", "const", "$ref"} & field.keys())
        and name not in tokens
        and f" {' '.join(words(name))} " not in plain
    ]


def repeats_name(tool: Json) -> bool:
    """Whether the description has no word of substance that the name lacks."""
    return _news(text_of(tool), text_of(tool, "name")) == 0


def _news(clause: str, name: str) -> int:
    """How many words say something that the name does not."""
    return len(set(words(clause)) - set(words(name)) - EMPTY_WORDS)


def _is_occasion(clause: str) -> bool:
    cue = WHEN.search(clause)
    return cue is not None and not NEGATION.search(clause[: cue.end()])


def _states_job(clause: str, tool: Json, first: bool) -> bool:
    about_a_field = any(
        word in properties(tool.get("input_schema")) for word in re.findall(r"\w+", clause)[:2]
    )
    opening = " ".join(clause.split()[:4])
    if about_a_field or NEGATION.search(opening) or (WHEN.match(clause) and " to " not in opening + " "):
        return False
    return _news(clause, text_of(tool, "name")) >= 2 and (
        first or not (RETURNS.search(clause) or WHEN.search(clause))
    )
