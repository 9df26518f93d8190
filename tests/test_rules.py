import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from toolcourse.api.conversations import conversation_errors
from toolcourse.api.forms import form_errors
from toolcourse.api.rules import WHOLE_SET, request_errors, tool_errors
from toolcourse.api.schemas import argument_problems

OUTSIDE = Path(__file__).parents[2] / "shared/outside"
outside = pytest.mark.skipif(not OUTSIDE.is_dir(), reason="the public data is absent")

KEYWORDS = "type properties required items anyOf allOf enum const $ref $defs pattern format minItems minimum"
WORDS = st.sampled_from([*KEYWORDS.split(), "object", "string", "#", "#/$defs/type", "(", "$schema"])
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 3) | st.floats() | WORDS | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=8,
)
SCHEMAS = st.dictionaries(WORDS, ANY_JSON, max_size=3)


def closed(**fields):
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def tool(schema=None, name="t", **extra):
    return {"name": name, "input_schema": closed() if schema is None else schema, **extra}


def messages_of(*tools):
    return " ".join(finding.message for finding in tool_errors(tools))


@pytest.mark.parametrize(
    ("definition", "words"),
    [
        (tool(name="a.b"), "name must be"),
        (tool(name="a\n"), "name must be"),
        (tool(name="a" * 129), "name must be"),
        ({"name": "t"}, "input_schema must be"),
        (tool({}), '"type": "object"'),
        (tool({"type": "string"}), '"type": "object"'),
        (tool({"type": "object", "anyOf": [closed()]}), "anyOf at its root"),
        (tool(closed(**{"a b": {}})), '"a b"'),
        (tool(closed(a={"type": "dict"})), "properties.a.type must be"),
        (tool(closed(a={"required": True})), "list of different field names"),
        (tool(closed(a={"type": "integer"}), input_examples=[{"a": "x"}]), "input_examples.0"),
        (tool(description=3), "description must be text"),
        (tool(type="function"), "type must be"),
        (tool(defer_loading=True), "Every tool"),
        (tool(defer_loading=True, cache_control={"type": "ephemeral"}), "cache_control"),
        ({"type": "tool_search_tool_bm25_20251119", "name": "s", "defer_loading": True}, "search tool"),
        ("t", "must be an object"),
        (tool(allowed_callers=["code_execution"]), "allowed_callers takes"),
        (tool(allowed_callers=["code_execution_20260120"], strict=True), "With strict, allowed_callers"),
        ({"type": "web_search_20250305", "name": "w", "input_examples": [{}]}, "cannot have input_examples"),
        ({"type": "computer_toolset_20260801", "input_examples": [{}]}, "cannot have input_examples"),
    ],
)
def test_rejected_tools(definition, words):
    assert words in messages_of(definition)


def test_duplicate_names():
    assert [finding.tool for finding in tool_errors([tool(), tool(name="u"), tool()])] == ["t"]


def test_accepted_tools():
    keywords_as_data = closed(minimum={"enum": ["oneOf"]}, pattern={"default": {"maximum": 1}})
    assert not tool_errors(
        [
            tool(keywords_as_data, strict=True),
            tool(closed(a={"type": "string", "pattern": r"^\\b[(?=\b]\(?=$"}), "escapes", strict=True),
            tool(closed(a={"pattern": r"\p{L}"}), "ecma", input_examples=[{"a": "é"}]),
            tool(name="a" * 128, defer_loading=True),
            {"type": "web_search_20250305", "name": "web_search", "max_uses": 2},
            {"type": "bash_20250124", "name": "bash", "input_examples": [{"command": "ls"}]},
            {"type": "computer_toolset_20260801"},
            tool(name="called", allowed_callers=["direct", "code_execution_20260120"]),
            {"type": "mcp_toolset", "mcp_server_name": "crm"},
        ]
    )


@pytest.mark.parametrize(
    ("field", "words"),
    [
        ({"type": "integer", "minimum": 1, "maximum": 5}, "minimum, maximum"),
        ({"type": "array", "items": {"type": "string", "maxLength": 3}}, "items cannot use maxLength"),
        ({"type": "array", "minItems": 2}, "minItems"),
        ({"type": "array", "uniqueItems": True}, "uniqueItems"),
        ({"type": "object"}, "additionalProperties"),
        ({"oneOf": [{"type": "string"}]}, "oneOf"),
        ({"not": {"type": "string"}}, "use not"),
        ({"type": "string", "anyOf": [{"const": "a"}]}, "beside type"),
        ({"allOf": [{"type": "string"}, {"type": "integer"}]}, "conflict"),
        ({"allOf": [{"type": "string"}, {"anyOf": [{"const": "a"}]}]}, "directly inside"),
        ({"type": "string", "nullable": True}, '["nullable"], which JSON Schema does not define'),
        (True, "true as a schema"),
        ({"type": "array", "items": True}, "true as a schema"),
        ({"enum": [[1]]}, "enum or const"),
        ({"type": "string", "format": "slug"}, '"slug"'),
        ({"pattern": r"(a)\1"}, "backreference"),
        ({"pattern": r"a(?!b)"}, "lookaround"),
        ({"pattern": r"\bword"}, "boundary"),
        ({"$ref": "other.json"}, "external"),
        ({"$ref": "#/$defs/gone"}, "leads to no schema"),
        ({"$ref": "#"}, "recursive"),
    ],
)
def test_rejected_only_with_strict(field, words):
    assert words in messages_of(tool(closed(a=field), strict=True))
    assert not messages_of(tool(closed(a=field)))


def test_a_shared_definition_is_not_recursion_but_a_mutual_one_is():
    a, b = {"$ref": "#/$defs/A"}, {"$ref": "#/$defs/B"}
    assert not messages_of(tool(closed(x=a, y=b) | {"$defs": {"A": closed(b=b), "B": closed()}}, strict=True))
    mutual = closed(x=a) | {"$defs": {"A": closed(b=b), "B": closed(a=a)}}
    assert "recursive" in messages_of(tool(mutual, strict=True))


@pytest.mark.parametrize(
    ("limit", "build"),
    [
        (20, lambda n: [tool(name=f"t{i}", strict=True) for i in range(n)]),
        (24, lambda n: [tool(closed(**{f"f{i}": {} for i in range(n)}) | {"required": []}, strict=True)]),
        (
            16,
            lambda n: [tool(closed(a={"type": ["string", "null"]}), f"t{i}", strict=True) for i in range(n)],
        ),
    ],
)
def test_strict_limits_are_exact(limit, build):
    assert not tool_errors(build(limit))
    [finding] = tool_errors(build(limit + 1))
    assert finding.tool == WHOLE_SET and f"at most {limit}" in finding.message


@settings(max_examples=150)
@given(SCHEMAS, ANY_JSON)
def test_any_json_gets_findings_and_never_a_crash(schema, junk):
    tools = [
        junk,
        tool(closed(a=schema), strict=True, input_examples=[{"a": junk}]),
        tool(junk, junk, type=junk),
    ]
    assert "tools[0]" in {finding.tool for finding in tool_errors(tools)}
    assert all(isinstance(problem, str) for problem in argument_problems(schema, junk))
    assert conversation_errors([junk, {"role": "user", "content": junk}])


@settings(max_examples=150)
@given(SCHEMAS)
def test_a_form_error_is_one_that_the_metaschema_finds_too(schema):
    if list(form_errors({"items": schema})):
        assert not Draft202012Validator(Draft202012Validator.META_SCHEMA).is_valid(schema)


def test_great_depth():
    deep = {"minimum": 1}
    for _ in range(3000):
        deep = {"items": deep}
    assert "minimum" in messages_of(tool(closed(a=deep), strict=True, input_examples=[{"a": []}]))


LEAVE = closed(
    start={"type": "string", "format": "date"},
    days={"type": "integer", "minimum": 1},
    kind={"enum": ["annual", "sick"]},
)
GOOD = {"start": "2026-04-17", "days": 2, "kind": "sick"}


@pytest.mark.parametrize(
    ("arguments", "sentence"),
    [
        (
            GOOD | {"start": "2026-02-30"},
            '`start` must have the format "date" (YYYY-MM-DD), but got "2026-02-30".',
        ),
        (GOOD | {"days": 0}, "`days` must be at least 1, but got 0."),
        (GOOD | {"kind": "x"}, '`kind` must be one of ["annual", "sick"], but got "x".'),
        (GOOD | {"who": 1}, '`who` is not a known field (got 1). The fields are ["start", "days", "kind"].'),
        ({"start": "2026-04-17", "days": 2}, "`kind` is required, but was not given."),
        ([], 'The input must be of type "object", but got [].'),
    ],
)
def test_argument_problems_give_field_rule_and_value(arguments, sentence):
    assert argument_problems(LEAVE, GOOD) == []
    assert argument_problems(LEAVE, arguments) == [sentence]


def test_an_edited_schema_is_not_served_from_the_cache():
    schema = closed(a={"type": "string"})
    assert not argument_problems(schema, {"a": "x"})
    schema["properties"]["a"]["type"] = "integer"
    assert argument_problems(schema, {"a": "x"})


def test_an_outside_ref_is_never_fetched(tmp_path):
    # Were this file fetched, the argument would be valid.
    (tmp_path / "any.json").write_text("{}")
    [problem] = argument_problems(closed(a={"$ref": (tmp_path / "any.json").as_uri()}), {"a": 1})
    assert "could not be checked" in problem


ASK = {"role": "user", "content": "Hello"}


def calls(*ids):
    return {
        "role": "assistant",
        "content": [{"type": "tool_use", "id": i, "name": "t", "input": {}} for i in ids],
    }


def results(*ids, **extra):
    return {"role": "user", "content": [{"type": "tool_result", "tool_use_id": i, **extra} for i in ids]}


@pytest.mark.parametrize(
    ("messages", "words"),
    [
        ([], "at least one"),
        ([ASK, results("a")], 'messages.1: tool_result "a"'),
        ([ASK, calls("a", "b"), results("a")], 'messages.1: tool_use "b"'),
        ([ASK, calls("a")], "has no tool_result"),
        ([ASK, calls("a"), ASK, calls("b"), results("a", "b")], 'tool_use "a"'),
        ([ASK, calls("a"), results("a", "a")], "no unanswered tool_use"),
        ([ASK, calls("a", "a"), results("a")], "two tool_use"),
        ([ASK, calls("a"), ASK, results("a")], "must come before"),
        ([ASK, calls("a"), results("a", is_error=True, content="")], "says what failed"),
        ([ASK, calls("a"), results("a", content={"rows": 1})], "text or a list"),
        ([ASK, calls("a"), results("a", content=[1])], "object with a type"),
        ([calls("a") | {"role": "user"}], "from the assistant"),
        ([{"role": "tool", "content": "x"}], "role"),
        ([{"role": "user", "content": ""}], "cannot be empty"),
        ([{"role": "user", "content": [{"type": "text"}]}], "needs text"),
    ],
)
def test_rejected_conversations(messages, words):
    assert words in " ".join(conversation_errors(messages))


def test_results_may_be_empty_reordered_or_split():
    assert not conversation_errors([ASK, calls("a", "b"), results("b", "a"), ASK])
    assert not conversation_errors([ASK, calls("a", "b"), results("a"), results("b")])


def test_cache_marks_are_counted_over_the_whole_request():
    mark = {"cache_control": {"type": "ephemeral"}}
    block = {"type": "text", "text": "x"} | mark
    body = {
        "tools": [tool(**mark)],
        "system": [block],
        "messages": [{"role": "user", "content": [block] * 2}],
    }
    assert not request_errors(body)
    assert "this has 5" in request_errors(body | {"system": [block] * 2})[0]
    assert "this has 5" in messages_of(*(tool(name=f"t{n}", **mark) for n in range(5)))


def test_a_prefill_is_rejected_but_a_paused_turn_is_not():
    paused = [{"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}]
    assert "prefilled" in request_errors({"messages": [ASK, {"role": "assistant", "content": "So"}]})[0]
    assert not request_errors({"messages": [ASK, {"role": "assistant", "content": paused}]})


@outside
def test_real_verdicts_on_strict_schemas():
    rows = [
        json.loads(line)
        for line in (OUTSIDE / "strict_schema_verdicts.jsonl").read_text("utf-8").splitlines()
    ]
    judged = [row for row in rows if "too complex" not in (row["error"] or "")]
    assert {row["status"] for row in judged} == {200, 400}
    assert [row["case"] for row in judged if bool(tool_errors(row["tools"])) != (row["status"] == 400)] == []


@outside
def test_real_exchanges():
    paths = [path for path in (OUTSIDE / "wire").glob("*.json") if "too_complex" not in path.name]
    assert paths
    for path in paths:
        exchange = json.loads(path.read_text("utf-8"))
        found = request_errors(exchange["request"])
        assert bool(found) == (exchange["status"] == 400), (path.name, found)
