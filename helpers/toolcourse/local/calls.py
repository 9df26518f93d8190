"""Reads the calls out of what the model wrote, by one rule for every request.

A call is an object with just a `name` and its `arguments`, in JSON or in Python's quotes. Whatever wraps it
(`<tool_call>`, `<tools>`, a code fence, or nothing) is dropped. All else is text, and nothing is mended.

A model that means to call says little first. One that has declined, or is explaining, often goes on to show
the user what a call would look like. So after more than a short lead-in, the rest of the reply is text.
"""

import ast
import json
import re
import warnings
from contextlib import suppress

from toolcourse.base import Json

LONGEST_LEAD_IN = 160  # characters of prose before a call: a sentence or two

_START = re.compile(r"""\{\s*["'](?:name|arguments)["']\s*:""")
_PART = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[{}]""", re.DOTALL)
_OBJECTS = re.compile(r"\{.*\}", re.DOTALL)  # no prose: the model may first echo the tool's definition
_WRAPPING = r"(?:[\s,\[\]]*(?:</?(?:tool_call|tools)>|```(?:json|python|xml)?))*[\s,\[\]]*"
_BEFORE, _AFTER = re.compile(_WRAPPING + r"\Z"), re.compile(_WRAPPING)


def read(written: str) -> list[Json]:
    """Content blocks in the order written. Calls have no `id` yet."""
    blocks: list[Json] = []
    done = 0
    for start in _START.finditer(written):
        source = _braced(written, start.start()) if start.start() >= done else ""
        if call := _call(source):
            lead_in = _BEFORE.sub("", written[done : start.start()]).strip()
            if len(_OBJECTS.sub("", lead_in)) > LONGEST_LEAD_IN:
                break
            blocks += text_blocks(lead_in)
            blocks.append({"type": "tool_use", "name": call["name"], "input": call["arguments"]})
            wrapping = _AFTER.match(written, start.start() + len(source))
            done = wrapping.end() if wrapping else done
    return blocks + text_blocks(written[done:])


def text_blocks(text: str) -> list[Json]:
    return [{"type": "text", "text": text.strip()}] if text.strip() else []


def _braced(text: str, start: int) -> str:
    depth = 0
    for part in _PART.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(part[0], 0)
        if not depth:
            return text[start : part.end()]
    return ""


def _call(source: str) -> Json | None:
    for parse in (json.loads, ast.literal_eval):
        with (
            suppress(ValueError, SyntaxError, TypeError, RecursionError),
            warnings.catch_warnings(action="ignore"),
        ):
            # The round trip refuses what a reply cannot carry, such as a set, NaN or half an emoji.
            found = json.loads(json.dumps(parse(source), allow_nan=False, ensure_ascii=False).encode())
            if {key: type(value) for key, value in found.items()} == {"name": str, "arguments": dict}:
                return dict(found)
    return None
