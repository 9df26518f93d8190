"""Whether a JSON Schema is well formed."""

from collections.abc import Callable, Iterator
from typing import Any

from toolcourse.api.quoting import shown
from toolcourse.api.schemas import BOUNDS, LISTED, NAMED, SINGLE, TYPES, subschemas
from toolcourse.base import Json

_COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")


def _is_schema(value: Any) -> bool:
    return isinstance(value, dict | bool)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_names(value: Any) -> bool:
    return (
        isinstance(value, list) and all(isinstance(x, str) for x in value) and len(set(value)) == len(value)
    )


_FORMS: list[tuple[tuple[str, ...], str, Callable[[Any], object]]] = [
    (
        ("type",),
        f"one of {', '.join(TYPES)}",
        lambda v: v in TYPES or (_is_names(v) and v and {*v} <= {*TYPES}),
    ),
    (("required",), "a list of different field names", _is_names),
    (("enum", "examples"), "a list", lambda v: isinstance(v, list)),
    (("description", "title", "pattern", "format", "$ref"), "text", lambda v: isinstance(v, str)),
    (BOUNDS, "a number", _is_number),
    (_COUNTS, "a whole number, 0 or more", lambda v: _is_number(v) and v >= 0 and v % 1 == 0),
    (SINGLE, "a schema", _is_schema),
    (LISTED, "a list of schemas", lambda v: isinstance(v, list) and v and all(map(_is_schema, v))),
    (NAMED, "an object of schemas", lambda v: isinstance(v, dict) and all(map(_is_schema, v.values()))),
]
_FORM_OF = {keyword: (form, fits) for keywords, form, fits in _FORMS for keyword in keywords}


def form_errors(schema: Json) -> Iterator[str]:
    """Common keywords whose value draft 2020-12 forbids.

    jsonschema can tell too, but importing it takes several times as long as the whole of `lint`.
    """
    for path, node in subschemas(schema):
        for keyword, value in node.items():
            # The SDK's types allow these two to be null at the root.
            if node is schema and value is None and keyword in ("properties", "required"):
                continue
            if keyword in _FORM_OF and not _FORM_OF[keyword][1](value):
                yield f"{path}.{keyword} must be {_FORM_OF[keyword][0]}, not {shown(value)}."
