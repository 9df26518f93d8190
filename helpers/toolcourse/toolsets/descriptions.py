"""What can be read from a description's words, without judging what they mean."""

import re
from collections.abc import Set

from toolcourse.base import Json
from toolcourse.toolsets.words import words

EMPTY_WORDS = {"get", "return", "retrieve", "fetch", "give", "show", "provide", "look", "up", "information"}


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


def repeats_name(tool: Json) -> bool:
    """Whether the description has no word of substance that the name lacks."""
    return set(words(text_of(tool))) <= {*words(text_of(tool, "name")), *EMPTY_WORDS}
