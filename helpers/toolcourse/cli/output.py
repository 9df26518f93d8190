"""Printing that survives any locale and a closed pipe, and lets no text command the terminal."""

import io
import json
import math
import os
import re
import sys
from typing import Any, TextIO

# Control characters but tab and newline, and the marks that reorder a line.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def tolerate_any_encoding() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def say(text: str = "") -> None:
    """A result, on standard output."""
    _write(sys.stdout, text)


def say_json(value: Any) -> None:
    """Strict JSON in plain ASCII. A figure that is not a finite number is null."""
    say(json.dumps(_finite(value), indent=2))


def note(text: str) -> None:
    """Progress or a problem, on standard error."""
    _write(sys.stderr, text)


def _write(stream: TextIO, text: str) -> None:
    try:
        print(_CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text), file=stream, flush=True)
    except BrokenPipeError:
        # The reader has seen enough. The command carries on, so its exit status stays true.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
