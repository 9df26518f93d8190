"""What the Messages API rejects with a 400. Matters of taste belong in `toolsets.lint`."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any
from urllib.parse import unquote

from toolcourse.api.conversations import conversation_errors
from toolcourse.api.forms import form_errors
from toolcourse.api.messages import blocks_of
from toolcourse.api.quoting import shown
from toolcourse.api.schemas import (
    BOUNDS,
    COMBINATORS,
    DEFINITIONS,
    UnusableSchemaError,
    properties,
    subschemas,
    violations,
)
from toolcourse.base import Json

WHOLE_SET = "(all tools)"
MAX_NAME = 128
NAME = re.compile(rf"[a-zA-Z0-9_-]{{1,{MAX_NAME}}}")
PROPERTY_KEY = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
ANTHROPIC_TYPE = re.compile(r"[a-z0-9_]+_\d{8}|mcp_toolset|tool_search_tool_(bm25|regex)")
FIELD_TYPES: dict[str, tuple[type, str]] = {
    "description": (str, "text"),
    "strict": (bool, "true or false"),
    "defer_loading": (bool, "true or false"),
    "eager_input_streaming": (bool, "true or false"),
    "input_examples": (list, "a list"),
    "allowed_callers": (list, "a list"),
    "cache_control": (dict, "an object"),
}
CALLER = re.compile(r"direct|code_execution_(20250825|20260120|20260521)")
# Of the tools that Anthropic defines, only these single client tools take input_examples.
TAKES_EXAMPLES = re.compile(r"(bash|computer|memory|text_editor)_\d{8}")
MAX_CACHE_MARKS = 4

STRICT_LIMITS = {"strict tools": 20, "optional parameters": 24, "parameters with a union type": 16}
STRICT_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid")
NOT_STRICT = (*BOUNDS, "minLength", "maxLength", "maxItems", "contains", "minContains", "maxContains", "not")
KEYWORDS_TEXT = """$anchor $comment $defs $dynamicAnchor $dynamicRef $id $ref $schema $vocabulary
additionalItems additionalProperties allOf anyOf const contains contentEncoding contentMediaType contentSchema
default definitions dependencies dependentRequired dependentSchemas deprecated description else enum examples
exclusiveMaximum exclusiveMinimum format if items maxContains maxItems maxLength maxProperties maximum
minContains minItems minLength minProperties minimum multipleOf not oneOf pattern patternProperties
prefixItems properties propertyNames readOnly required then title type unevaluatedItems unevaluatedProperties
uniqueItems writeOnly"""
KEYWORDS = frozenset(KEYWORDS_TEXT.split())


@dataclass(frozen=True)
class Finding:
    """One fault, and the tool that has it: its name, `tools[n]` if it has none, or `WHOLE_SET`."""

    tool: str
    message: str

    def __str__(self) -> str:
        return f"{self.tool}: {self.message}"


def anthropic_defined(tool: Json) -> bool:
    """Whether Anthropic supplies this tool's schema, as it does for server tools."""
    kind = tool.get("type")
    return isinstance(kind, str) and bool(ANTHROPIC_TYPE.fullmatch(kind))


def label(tool: Any, position: int) -> str:
    """What to call a tool in a message, however broken it is."""
    name = tool.get("name") if isinstance(tool, dict) else None
    return name if isinstance(name, str) and name.strip() else f"tools[{position}]"


def tool_errors(tools: Sequence[Any]) -> list[Finding]:
    """Why the API would refuse these tools. Finding nothing is no promise: a schema can be too complex."""
    found = [Finding(label(tool, n), fault) for n, tool in enumerate(tools) for fault in _faults(tool)]
    objects = [tool for tool in tools if isinstance(tool, dict)]
    names = Counter(tool["name"] for tool in objects if isinstance(tool.get("name"), str))
    found += [
        Finding(name, f"Names must be unique; {n} tools have this one.") for name, n in names.items() if n > 1
    ]
    if objects and all(tool.get("defer_loading") is True for tool in objects):
        found.append(Finding(WHOLE_SET, "Every tool has defer_loading. Keep at least one loaded."))
    found += [Finding(WHOLE_SET, fault) for fault in _mark_faults(objects)]
    strict = [t.get("input_schema") for t in objects if t.get("strict") is True and not anthropic_defined(t)]
    return found + [Finding(WHOLE_SET, fault) for fault in _strict_totals(strict)]


def request_errors(body: Json) -> list[str]:
    """Why the API would refuse a whole request: its tools, its messages, or the two together."""
    tools = body.get("tools") or []
    if not isinstance(tools, list):
        return [f"tools must be a list, not {shown(tools)}."]
    if faults := [*map(str, tool_errors(tools)), *conversation_errors(body.get("messages"))]:
        return faults
    blocks = [block for message in body["messages"] for block in blocks_of(message)]
    inner = [part for block in blocks if block["type"] == "tool_result" for part in blocks_of(block)]
    system = body["system"] if isinstance(body.get("system"), list) else []
    faults += _mark_faults([*tools, *system, *blocks, *inner])
    last = body["messages"][-1]
    # A paused turn is sent back as it is, and holds a server tool's call.
    if last["role"] == "assistant" and not any(
        block["type"].endswith("_tool_use") for block in blocks_of(last)
    ):
        faults.append("The last message must be the user's: current models take no prefilled reply.")
    return faults


def _mark_faults(parts: list[Any]) -> Iterator[str]:
    marks = sum(isinstance(part, dict) and part.get("cache_control") is not None for part in parts)
    if marks > MAX_CACHE_MARKS:
        yield f"A request can have at most {MAX_CACHE_MARKS} cache_control marks; this has {marks}."


def _caller_faults(tool: Json) -> Iterator[str]:
    callers = tool.get("allowed_callers")
    for caller in callers if isinstance(callers, list) else ():
        if not (isinstance(caller, str) and CALLER.fullmatch(caller)):
            yield f'allowed_callers takes "direct" or a version of code execution, not {shown(caller)}.'
        elif caller != "direct" and tool.get("strict") is True:
            yield f"With strict, allowed_callers cannot hold {caller}. Drop one or the other."


def _faults(tool: Any) -> Iterator[str]:
    if not isinstance(tool, dict):
        yield f"A tool must be an object, not {shown(tool)}."
        return
    for key, (kind, wording) in FIELD_TYPES.items():
        if tool.get(key) is not None and not isinstance(tool[key], kind):
            yield f"{key} must be {wording}, not {shown(tool[key])}."
    if tool.get("defer_loading") is True and tool.get("cache_control") is not None:
        yield "defer_loading cannot go with cache_control. Put the breakpoint on a loaded tool."
    name = tool.get("name")
    nameless_toolset = name is None and anthropic_defined(tool) and "toolset" in tool["type"]
    if not nameless_toolset and not (isinstance(name, str) and NAME.fullmatch(name)):
        yield f"name must be 1 to {MAX_NAME} of the characters a-z, A-Z, 0-9, _ and -, not {shown(name)}."
    yield from _caller_faults(tool)
    if anthropic_defined(tool):
        if tool.get("input_examples") is not None and not TAKES_EXAMPLES.fullmatch(tool["type"]):
            yield "A server tool or a toolset cannot have input_examples."
        if tool["type"].startswith("tool_search") and tool.get("defer_loading") is True:
            yield "The search tool cannot have defer_loading: nothing could load it."
    elif tool.get("type") not in (None, "custom"):
        yield f'type must be "custom", a versioned Anthropic type or absent, not {shown(tool["type"])}.'
    else:
        yield from _schema_faults(tool)


def _schema_faults(tool: Json) -> Iterator[str]:
    schema = tool.get("input_schema")
    if not isinstance(schema, dict) or schema.get("type") != "object":
        yield f'input_schema must be a schema with "type": "object" at its root, not {shown(schema)}.'
        return
    for keyword in COMBINATORS:
        if keyword in schema:
            yield f"input_schema cannot have {keyword} at its root. Move it into a property."
    for key in properties(schema):
        if not PROPERTY_KEY.fullmatch(str(key)):
            yield f"The property {shown(key)} must be 1 to 64 of the characters a-z, A-Z, 0-9, _, . and -."
    if malformed := list(form_errors(schema)):
        yield from malformed
        return
    if isinstance(examples := tool.get("input_examples"), list):
        # A schema that Python cannot apply (a \p{L} pattern, say) may still be one that the API can.
        with suppress(UnusableSchemaError):
            for n, example in enumerate(examples):
                yield from (f"input_examples.{n} fails the schema: {x}" for x in violations(schema, example))
    if tool.get("strict") is True:
        for path, node in subschemas(schema):
            yield from (f"With strict, {path} {fault}." for fault in _strict_faults(node))
        yield from _reference_faults(schema)


def _strict_faults(node: Json) -> Iterator[str]:
    banned = [keyword for keyword in NOT_STRICT if keyword in node]
    if banned := banned + ["uniqueItems"] * (node.get("uniqueItems") is True):
        yield f"cannot use {', '.join(banned)}. State the rule in its description and check it in the handler"
    if unknown := [keyword for keyword in node if keyword not in KEYWORDS]:
        hint = '. For nullable, add "null" to its type' if "nullable" in unknown else ""
        yield f"cannot use {shown(unknown)}, which JSON Schema does not define{hint}"
    inner = [*properties(node).values(), node.get("items")]
    inner += [each for key in (*COMBINATORS, "prefixItems") for each in node.get(key, [])]
    inner += [each for key in DEFINITIONS for each in node.get(key, {}).values()]
    if any(each is True for each in inner):
        yield "cannot hold true as a schema. Give it a type"
    if "oneOf" in node:
        yield "cannot use oneOf. Use anyOf"
    if "anyOf" in node and (beside := [key for key in ("type", "properties") if key in node]):
        yield f"cannot have anyOf beside {' and '.join(beside)}. Move that into each branch"
    elif "object" in _types(node) and node.get("additionalProperties") is not False:
        yield 'needs "additionalProperties": false'
    branches = [branch for branch in node.get("allOf", []) if isinstance(branch, dict)]
    if len(branches) > 1 and any(key in branch for branch in branches for key in ("$ref", "anyOf", "allOf")):
        yield "cannot have $ref, anyOf or allOf directly inside an allOf of several schemas"
    typed = [{"number" if kind == "integer" else kind for kind in _types(b)} for b in branches if "type" in b]
    if typed and not set.intersection(*typed):
        yield "has an allOf whose types conflict"
    if any(isinstance(value, dict | list) for value in [*node.get("enum", []), node.get("const")]):
        yield "can have only strings, numbers, booleans and null in enum or const"
    if node.get("minItems", 0) > 1:
        yield "can have a minItems of only 0 or 1"
    if "string" in _types(node) and node.get("format", "date") not in STRICT_FORMATS:
        yield f"cannot use the format {shown(node['format'])}. The formats are {', '.join(STRICT_FORMATS)}"
    # Escapes and [classes] are taken whole, so that an escaped backslash before a b is no word boundary.
    for token in re.findall(r"\\.|\[(?:\\.|[^\]\\])*\]?|\(\?<?[=!]|\(\?P=", node.get("pattern", "")):
        if re.match(r"\\[1-9kbB]|\(", token):
            yield f"cannot have a backreference, lookaround or word boundary in its pattern ({token})"


def _types(node: Json) -> list[str]:
    kind = node.get("type", [])
    return kind if isinstance(kind, list) else [kind]


def _reference_faults(schema: Json) -> Iterator[str]:
    nodes = dict(subschemas(schema))
    needs: dict[str, set[str]] = {}
    for path, node in nodes.items():
        if "$ref" not in node:
            continue
        reference = unquote(node["$ref"])
        target = "input_schema" + reference[1:].replace("/", ".").replace("~1", "/").replace("~0", "~")
        if not reference.startswith("#"):
            yield f"With strict, {path} cannot use the external $ref {shown(reference)}. Copy it into $defs."
        elif reference.startswith("#/") and target not in nodes:
            yield f"With strict, {path} has the $ref {shown(reference)}, which leads to no schema."
        elif target in nodes:
            inside = subschemas(nodes[target], definitions=False) if node["$ref"] not in needs else ()
            needs.setdefault(node["$ref"], {part["$ref"] for _, part in inside if "$ref" in part})
    try:
        TopologicalSorter({reference: sorted(inner) for reference, inner in needs.items()}).prepare()
    except CycleError as cycle:
        yield f"With strict, a schema cannot be recursive: {shown(' -> '.join(cycle.args[1]), 200)}."


def _strict_totals(schemas: list[Any]) -> Iterator[str]:
    optional = unions = 0
    for schema in schemas:
        for _, node in subschemas(schema):
            listed = node.get("required")
            required = {x for x in listed if isinstance(x, str)} if isinstance(listed, list) else set()
            for name, field in properties(node).items():
                optional += name not in required
                unions += isinstance(field, dict) and ("anyOf" in field or len(_types(field)) > 1)
    for (what, limit), count in zip(STRICT_LIMITS.items(), (len(schemas), optional, unions), strict=True):
        if count > limit:
            yield f"With strict, a request can have at most {limit} {what}; this has {count}."
