"""jsonschema, set up for tools' schemas. It is slow to import, so only `schemas` does, and on first use."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib import import_module
from importlib.util import find_spec
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, cast

import regex
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from toolcourse.api.schemas import COMBINATORS
from toolcourse.base import Json

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

PATTERN_SECONDS = 2.0
IRI_PARSER = "rfc3987_syntax"


@contextmanager
def _iri_parser_deferred() -> Iterator[None]:
    """jsonschema imports this for the `iri` formats, and it spends over a second in building its grammars."""
    if IRI_PARSER in sys.modules or not find_spec(IRI_PARSER):
        yield
        return
    later = SimpleNamespace(is_valid_syntax=lambda *given: import_module(IRI_PARSER).is_valid_syntax(*given))
    sys.modules[IRI_PARSER] = cast(Any, later)
    try:
        yield
    finally:
        del sys.modules[IRI_PARSER]


with _iri_parser_deferred():
    import jsonschema


@lru_cache(maxsize=8192)
def validator_of(schema_text: str) -> "Validator":
    schema = {key: value for key, value in json.loads(schema_text).items() if value is not None}
    dialect = jsonschema.validators.validator_for(schema, default=jsonschema.Draft202012Validator)
    schema.pop("$schema", None)  # A `$ref` to the root would otherwise bring back the stock keywords.
    keywords = {"pattern": _pattern, "patternProperties": _by_pattern, "additionalProperties": _additional}
    dialect = jsonschema.validators.extend(dialect, keywords)  # type: ignore[no-untyped-call]
    # With a registry of its own, however empty, jsonschema never fetches a remote $ref.
    validator: Validator = dialect(schema, registry=Registry(), format_checker=jsonschema.FormatChecker())
    return validator


def _matches(pattern: str, text: str) -> bool:
    """Python's `re` lacks parts of JSON Schema's patterns, such as `\\p{L}`, and can run for ever."""
    return regex.search(pattern, text, timeout=PATTERN_SECONDS) is not None


def schemas_of(name: str, schema: Json) -> list[Any]:
    """What one schema declares for the field called `name`, by name or by pattern."""
    patterned = schema.get("patternProperties") or {}
    fields = schema.get("properties") or {}
    named = [fields[name]] if name in fields else []
    return named + [child for pattern, child in patterned.items() if _matches(pattern, name)]


def _pattern(validator: Any, pattern: str, value: Any, _schema: Json) -> Iterator[jsonschema.ValidationError]:
    if isinstance(value, str) and not _matches(pattern, value):
        yield jsonschema.ValidationError("does not match")


def _by_pattern(
    validator: Any, patterned: Json, value: Any, _schema: Json
) -> Iterator[jsonschema.ValidationError]:
    for name in value if isinstance(value, dict) else ():
        for child in schemas_of(name, {"patternProperties": patterned}):
            yield from validator.descend(value[name], child, path=name)


def _additional(validator: Any, rule: Any, value: Any, schema: Json) -> Iterator[jsonschema.ValidationError]:
    others = [name for name in value if not schemas_of(name, schema)] if isinstance(value, dict) else []
    if rule is False and others:
        yield jsonschema.ValidationError("has unknown fields")
    elif rule is not False:
        for name in others:
            yield from validator.descend(value[name], rule, path=name)


def parts_of(nodes: list[Any], root: Json) -> list[Json]:
    """These schemas, and all those that they bring to bear on the same value."""
    found: dict[int, Json] = {}
    waiting = list(nodes)
    for node in waiting:
        if isinstance(node, dict) and id(node) not in found:
            found[id(node)] = node
            waiting += [child for key in COMBINATORS for child in node.get(key) or ()]
            waiting += [node.get("then"), node.get("else"), *(node.get("dependentSchemas") or {}).values()]
            waiting.append(_referred_to(node["$ref"], root) if "$ref" in node else None)
    return list(found.values())


def _referred_to(ref: str, root: Json) -> Any:
    try:
        return Registry().resolver_with_root(DRAFT202012.create_resource(root)).lookup(ref).contents
    except Unresolvable:  # It declares nothing.
        return None
