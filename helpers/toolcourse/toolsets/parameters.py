"""Lint's advice on a tool's parameters. Each finder yields the names of those at fault."""

import re
from collections.abc import Callable, Iterator, Set

from toolcourse.api.schemas import properties, subschemas
from toolcourse.base import Json
from toolcourse.toolsets.descriptions import named_tools, text_of
from toolcourse.toolsets.words import words

VALUE = r"""(?:['"`][\w -]{1,30}['"`]|[\w-]{1,30})"""
QUOTED = r"""['"`][\w -]{1,30}['"`]"""
CLOSED_SET = re.compile(
    rf"(?i:\b(?:one of|either|must be|can be|(?:valid|allowed|possible|accepted|supported) (?:values|options)"
    rf"(?: are)?|options(?: are)?)):? \(?{VALUE}(?:, {VALUE})*(?:,? or |, |, and | ?\| ?){VALUE}(?=[.,;)]|$)"
    rf"|{QUOTED}(?:, {QUOTED})*,? or {QUOTED}"
    r"|\b[A-Z_]{2,30}(?:, [A-Z_]{2,30})+,? or [A-Z_]{2,30}\b"
    rf"|(?:^|[:(] ?){VALUE}(?:, {VALUE})+,? or {VALUE}(?=[.)]|$)"
)
OPEN_ENDED = re.compile(r"\b(e\.g|such as|for (example|instance)|examples?|like|etc|comma)\b", re.IGNORECASE)
# These two match a name's words, which are singular and joined by spaces.
SECRET = re.compile(
    r"(.* )?(password|passwd|passphrase|secret|credential|apikey|authorization|jwt|bearer|cookie"
    r"|connection string|(api|access|private|secret|signing|ssh|auth|license|encryption) key)"
    r"|(?!.*\b(page|pagination|next|continuation|cursor|sync|resume|idempotency|client|max|stop|from|to)\b)"
    r"(.* )?token"
)
LIMIT = re.compile(
    r"(result |row |page )?limit|count|top [kn]|per page|(page|batch) size"
    r"|(max|maximum|num|number|n) (count|result|row|item|record|line|entry|hit|match|page|file|message)"
)
STATED_BOUND = re.compile(
    r"(?i)\b(max(imum)?( of| is)?|at most|up to|no more than|capped at)[ :=]+\d|\d+ ?(-|–|to|and) ?\d"
)


def _nested(tool: Json) -> Iterator[tuple[str, Json, Json]]:
    """Every parameter at any depth, with its schema and its siblings."""
    for _, node in subschemas(tool.get("input_schema")):
        fields = properties(node)
        yield from ((name, field, fields) for name, field in fields.items() if isinstance(field, dict))


def _open(field: Json, kinds: str, *limits: str) -> bool:
    """Whether a field can be of one of `kinds`, with nothing to limit its values."""
    inside = [part for _, part in subschemas(field)]
    limited = any({"enum", "const", "$ref", *limits} & part.keys() for part in inside)
    return not limited and any(re.search(kinds, str(part.get("type"))) for part in inside)


def secrets(tool: Json, names: Set[str]) -> Iterator[str]:
    for name, field, _ in _nested(tool):
        if SECRET.fullmatch(" ".join(words(name))) and _open(field, "string|object"):
            yield name


def unbounded(tool: Json, names: Set[str]) -> Iterator[str]:
    for name, field, _ in _nested(tool):
        # Prose counts, since a strict tool can state a bound in no other way.
        if LIMIT.fullmatch(" ".join(words(name))) and not STATED_BOUND.search(text_of(field)):
            yield from [name] * _open(field, "integer|number", "maximum", "exclusiveMaximum")


def sets_in_prose(tool: Json, names: Set[str]) -> Iterator[str]:
    for name, field, siblings in _nested(tool):
        text = text_of(field)[:2000]
        listed = CLOSED_SET.search(text)
        if listed and not OPEN_ENDED.search(text) and _open(field, "string", "pattern", "properties"):
            # A list of other fields or tools is a pointer to them, not a set of values.
            pointer = named_tools(listed[0], names) or named_tools(listed[0], siblings.keys())
            if not pointer and not re.search(r"\b(by|from|with|when|in) $", text[: listed.start()]):
                yield name


def unexplained(tool: Json, names: Set[str]) -> Iterator[str]:
    """Parameters with no description or fixed values of their own, which the tool's text passes over too."""
    text = text_of(tool)
    tokens, plain = set(re.findall(r"\w+", text)), f" {' '.join(words(text))} "
    for name, field in properties(tool.get("input_schema")).items():
        own = text_of(field) or (isinstance(field, dict) and {"enum", "const", "$ref"} & field.keys())
        if not own and name not in tokens and f" {' '.join(words(name))} " not in plain:
            yield name


FIELD_RULES: dict[str, tuple[Callable[[Json, Set[str]], Iterator[str]], str]] = {
    "secret-parameter": (
        secrets,
        "A secret passed as {} goes through the model's context and your logs. Let the handler fetch it.",
    ),
    "unbounded-limit": (unbounded, "Nothing bounds {}, so one call can fill the context. Give a maximum."),
    "closed-set": (sets_in_prose, "Only prose lists the values of {}. Put them in an enum."),
    "undescribed-field": (unexplained, "Nothing explains {}. Give the meaning, with any unit or format."),
}
