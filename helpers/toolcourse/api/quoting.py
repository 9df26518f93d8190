"""Quoting a value, or a user's text, in a message."""

import json
from typing import Any


def shown(value: Any, limit: int = 80) -> str:
    """A value as short, printable JSON, for quoting in a message."""
    try:
        text = json.dumps(value, ensure_ascii=False, default=str)
    except RecursionError:
        return "a deeply nested value"
    return printable(text if len(text) <= limit else text[: limit - 1] + "…")


def printable(text: str) -> str:
    """Control characters spelt out, so that a user's text cannot drive a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
