"""JSON Schema: walking one, and checking a call's arguments against it."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from toolcourse.api.quoting import shown
from toolcourse.base import Json

if TYPE_CHECKING:
    from jsonschema import ValidationError

MAX_PROBLEMS = 10
TYPES = ("object", "array", "string", "integer", "number", "boolean", "null")
COMBINATORS = ("anyOf", "oneOf", "allOf")
DEFINITIONS = ("$defs", "definitions")
BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
# The keywords that hold further schemas: by name, in a list, or just one.
NAMED = ("properties", "patternProperties", "dependentSchemas", *DEFINITIONS)
LISTED = (*COMBINATORS, "prefixItems")
SINGLE = ("items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames")
_OPENINGS = ("additionalProperties", "unevaluatedProperties")


class UnusableSchemaError(Exception):
    """The schema cannot be applied, so nothing is known about the arguments."""


def properties(schema: Any) -> Json:
    """The fields that a schema declares, or none if it is malformed."""
    fields = schema.get("properties") if isinstance(schema, dict) else None
    return fields if isinstance(fields, dict) else {}


def subschemas(schema: Any, definitions: bool = True) -> Iterator[tuple[str, Json]]:
    """Every schema within one, with its dotted path. Follows no `$ref`, and takes no data for a schema."""
    stack = [("input_schema", schema)]
    while stack:
        path, node = stack.pop()
        if not isinstance(node, dict):
            continue
        yield path, node
        for key, value in reversed(node.items()):
            if key in SINGLE:
                stack.append((f"{path}.{key}", value))
            elif key in LISTED and isinstance(value, list):
                stack += reversed([(f"{path}.{key}.{n}", child) for n, child in enumerate(value)])
            elif key in NAMED and isinstance(value, dict) and (definitions or key not in DEFINITIONS):
                stack += reversed([(f"{path}.{key}.{name}", child) for name, child in value.items()])


def argument_problems(schema: Json, arguments: Any) -> list[str]:
    """What is wrong with a call: a sentence for each fault, giving the field, the rule and the value seen.

    A schema that cannot be applied is a problem too, so that unchecked arguments never pass as valid.
    """
    try:
        return violations(schema, arguments)
    except UnusableSchemaError as error:
        return [f"The arguments could not be checked against the tool's schema: {error}."]


def violations(schema: Json, arguments: Any) -> list[str]:
    """As `argument_problems`, but raises `UnusableSchemaError` when the fault is the schema's."""
    from toolcourse.api.validator import validator_of

    try:
        errors = islice(validator_of(json.dumps(schema)).iter_errors(arguments), MAX_PROBLEMS)
        return list(dict.fromkeys(sentence for error in errors for sentence in _sentences(error)))
    except Exception as error:  # jsonschema raises almost anything on a malformed schema.
        reason = (
            f"$ref {shown(error.ref)} is not in the schema" if hasattr(error, "ref") else shown(str(error))
        )
        raise UnusableSchemaError(reason) from error


def undeclared(schema: Json, arguments: Json) -> list[str]:
    """A sentence for each field of a valid call that its schema neither declares nor expressly allows.

    JSON Schema lets these through. Within an argument, an object with no declared fields can hold any.
    """
    from toolcourse.api.validator import parts_of, schemas_of

    def search(nodes: list[Any], value: Any, path: tuple[object, ...]) -> Iterator[str]:
        parts = parts_of(nodes, schema)
        if isinstance(value, list):
            for n, item in enumerate(value):
                listed = [child for part in parts for child in part.get("prefixItems", [])[n : n + 1]]
                yield from search(listed or [part.get("items") for part in parts], item, (*path, n))
        elif isinstance(value, dict):
            known = list(dict.fromkeys(name for part in parts for name in properties(part)))
            more = [part[key] for part in parts for key in _OPENINGS if part.get(key) not in (None, False)]
            for name, item in value.items():
                children = [child for part in parts for child in schemas_of(name, part)] or more
                if children or any(name in (part.get("required") or ()) for part in parts):
                    yield from search(children, item, (*path, name))
                elif known or not path:
                    yield _unknown((*path, name), item, known)

    return list(islice(search([schema], arguments, ()), MAX_PROBLEMS))


_RULES = {
    "type": "be of type {}",
    "enum": "be one of {}",
    "const": "be {}",
    "pattern": "match the pattern {}",
    "format": "have the format {}",
    "minimum": "be at least {}",
    "maximum": "be at most {}",
    "exclusiveMinimum": "be more than {}",
    "exclusiveMaximum": "be less than {}",
    "multipleOf": "be a multiple of {}",
    "minLength": "have a length of at least {}",
    "maxLength": "have a length of at most {}",
    "minItems": "have a length of at least {}",
    "maxItems": "have a length of at most {}",
    "anyOf": "match one of {}",
    "oneOf": "match exactly one of {}",
}
_LAYOUTS = {"date": "YYYY-MM-DD", "date-time": "YYYY-MM-DDThh:mm:ssZ", "time": "hh:mm:ssZ"}


def _field(path: Iterable[object]) -> str:
    dotted = ".".join(map(str, path))
    return "`" + shown(dotted).strip('"') + "`" if dotted else "The input"


def _unknown(path: Iterable[object], value: Any, known: Iterable[str]) -> str:
    return (
        f"{_field(path)} is not a known field (got {shown(value)}). The fields are {shown(list(known), 400)}."
    )


def _sentences(error: "ValidationError") -> list[str]:
    from toolcourse.api.validator import schemas_of

    keyword, value, path = str(error.validator), error.instance, error.absolute_path
    rule: Any = error.validator_value
    schema: Any = error.schema
    if keyword == "required" and isinstance(value, dict):
        return [
            f"{_field([*path, name])} is required, but was not given." for name in rule if name not in value
        ]
    if keyword == "additionalProperties" and isinstance(value, dict):
        unknown = [name for name in value if not schemas_of(name, schema)][:MAX_PROBLEMS]
        known = [*properties(schema), *schema.get("patternProperties", ())]
        return [_unknown([*path, name], value[name], known) for name in unknown]
    wording = _RULES.get(keyword, f"satisfy {keyword}: {{}}") if error.validator else "be left out"
    layout = f" ({_LAYOUTS[rule]})" if keyword == "format" and rule in _LAYOUTS else ""
    return [f"{_field(path)} must {wording.format(shown(rule, 400))}{layout}, but got {shown(value)}."]
