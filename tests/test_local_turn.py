"""The local endpoint without torch: what it refuses, what the model is shown, and how its reply is read."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mock_api import question
from scheduling import running
from toolcourse.base import CourseError
from toolcourse.client import endpoint
from toolcourse.local import calls
from toolcourse.local.conversation import Refusal, parse
from toolcourse.local.template import Prompt
from toolcourse.local.turn import LONGEST_REPLY, Writer

SCHEMA = {
    "type": "object",
    "properties": {"town": {"type": "string"}},
    "required": ["town"],
    "additionalProperties": False,
}
BUSES = {"name": "buses", "description": "Lists bus departures.", "input_schema": SCHEMA}
TRAINS = {"name": "trains", "description": "Lists train departures.", "input_schema": SCHEMA}
ASK = question("How do I get to Ely?", tools=[BUSES, TRAINS])
USER = ASK["messages"][0]
CACHED = {"cache_control": {"type": "ephemeral"}}


def after(result="09:15", **fields):
    use = {"type": "tool_use", "id": "t1", "name": "buses", "input": {"town": "Ely"}}
    answer = {"type": "tool_result", "tool_use_id": "t1", "content": result, **fields}
    turns = [USER, {"role": "assistant", "content": [use]}, {"role": "user", "content": [answer]}]
    return ASK | {"messages": turns}


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"stream": True}, "support stream"),
        ({"thinking": {"type": "adaptive"}}, "support thinking"),
        ({"stop_sequences": ["."]}, "support stop_sequences"),
        ({"output_config": {"effort": "low"}}, "support output_config"),
        ({"tools": [BUSES | {"strict": True}]}, "support strict"),
        ({"tools": [BUSES | CACHED]}, "support cache_control"),
        ({"tools": [BUSES | {"defer_loading": True}, TRAINS]}, "support defer_loading"),
        ({"tools": [{"type": "web_search_20250305", "name": "web_search"}]}, "web_search_20250305"),
        ({"system": [{"type": "text", "text": "Hi", **CACHED}]}, "support cache_control"),
        (question([{"type": "image", "source": {}}]), "support image blocks"),
        (after([{"type": "search_result"}]), "support search_result blocks"),
        ({"messages": [USER, {"role": "assistant", "content": "Take"}]}, "prefill"),
        ({"messages": [USER, {"role": "system", "content": "Be brief."}, USER]}, "system messages"),
        # What the real API rejects too.
        ({"messages": []}, "at least one message"),
        ({"tools": [BUSES, BUSES]}, "buses"),
        ({"tools": [BUSES | {"name": "bus.times"}]}, r"bus\.times"),
        ({"tools": [BUSES | {"input_examples": [{"town": 3}]}]}, "input_examples"),
        ({"messages": [*after()["messages"][:2], USER]}, "no tool_result"),
        (after("", is_error=True), "is_error needs content"),
        ({"tool_choice": {"type": "tool", "name": "ferries"}}, "ferries"),
        ({"tool_choice": "auto"}, "tool_choice.type"),
        ({"tool_choice": {"type": "any"}, "tools": []}, "at least one tool"),
        ({"system": 7}, "string or a list"),
    ],
)
def test_what_is_lacking_or_wrong_is_refused_by_name(change, named):
    with pytest.raises(Refusal, match=named):
        parse(ASK | change)


def test_a_default_spelled_out_asks_for_nothing():
    spelled = {
        "stream": False,
        "thinking": {"type": "disabled"},
        "metadata": {"user_id": "u"},
        "system": None,
    }
    assert parse(ASK | spelled) == parse(ASK)
    assert parse(ASK | {"tools": [BUSES | {"type": "custom", "strict": False}]}).tools[0]["name"] == "buses"


def test_neighbouring_messages_of_one_role_are_one_turn():
    [turn] = parse(ASK | {"messages": [USER, USER]}).messages
    assert [block["text"] for block in turn.blocks] == [USER["content"]] * 2


BUS = '{"name": "buses", "arguments": {"town": "Ely"}}'
TRAIN = '{"name": "trains", "arguments": {}}'
BY_BUS, BY_TRAIN = ("buses", {"town": "Ely"}), ("trains", {})


def summary(blocks):
    return [block.get("text") or (block["name"], block["input"]) for block in blocks]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (f"<tool_call>\n{BUS}\n</tool_call>", [BY_BUS]),
        (f"<tools>\n{BUS}\n</tools>", [BY_BUS]),
        (f"```json\n[{BUS}, {TRAIN}]\n```", [BY_BUS, BY_TRAIN]),
        (BUS.replace('"', "'"), [BY_BUS]),
        ("{'arguments': {'late': True}, 'name': 'trains'}", [("trains", {"late": True})]),
        (
            f"I'll look.\n<tool_call>{BUS}</tool_call>\n<tool_call>{TRAIN}</tool_call> Wait.",
            ["I'll look.", BY_BUS, BY_TRAIN, "Wait."],
        ),
        ('{"name": "ferries", "arguments": {"town": 3}}', [("ferries", {"town": 3})]),
        (f'{{"name": "log", "arguments": {{"what": {BUS}}}}}', [("log", {"what": json.loads(BUS)})]),
        ("  \n", []),
    ],
)
def test_calls_are_read_by_one_rule_and_never_mended(written, expected):
    assert summary(calls.read(written)) == expected


@pytest.mark.parametrize(
    "written",
    [
        "Take the bus [the 9], or walk.",
        f"<tool_call>{BUS[:-1]}</tool_call>",
        "<tools>{'name': 'buses', 'description': 'Lists.', 'parameters': {}}</tools>",
        '{"name": "buses", "arguments": "Ely"}',
        '{"name": "buses", "arguments": {"town": NaN}}',
        "{'name': 'buses', 'arguments': {'town': {1, 2}}}",
        '{"name": "buses", "arguments": {"town": "\\ud83d"}}',
    ],
)
def test_what_is_no_call_is_passed_on_as_text(written):
    assert summary(calls.read(written)) == [written]


@given(st.integers(1, 2 * calls.LONGEST_LEAD_IN))
def test_a_call_after_a_long_lead_in_is_an_example_and_stays_text(length):
    written = f"{'x' * length}\n<tool_call>{BUS}</tool_call>"
    kinds = [block["type"] for block in calls.read(written)]
    assert kinds == (["text", "tool_use"] if length <= calls.LONGEST_LEAD_IN else ["text"])


def test_a_call_stands_when_an_example_follows_it():
    example = f"{'You could also ask for more. ' * 8}<tool_call>{BUS}</tool_call>"
    first, second = calls.read(BUS + example)
    assert (first["name"], second["text"]) == ("buses", example)


def test_an_echoed_definition_is_no_lead_in():
    echo = repr({"name": "buses", "description": "Lists the buses. " * 20})
    assert calls.read(f"<tools>{echo}</tools><tool_call>{BUS}</tool_call>")[-1]["name"] == "buses"


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(), lambda inner: st.lists(inner, max_size=3)
)


@given(st.dictionaries(st.text(), VALUES, max_size=3), st.sampled_from([json.dumps, repr]))
def test_any_arguments_come_through_in_either_quotes(arguments, write):
    written = f"<tool_call>{write({'name': 'buses', 'arguments': arguments})}</tool_call>"
    assert summary(calls.read(written)) == [("buses", arguments)]


class Letters:
    """A template whose tokens are letters."""

    end = 0

    def render(self, conversation):
        text = repr(conversation.messages)
        return Prompt(text, [*map(ord, text), 1], "")

    def decode(self, tokens):
        return "".join(chr(token) for token in tokens if token)


class Scripted:
    """An engine that writes one text."""

    def __init__(self, text):
        self.script = [*map(ord, text), 0]

    def advance(self, steps):
        return [[self.script[step.context[::-1].index(1)]] for step in steps]


def respond(text, request=ASK, max_tokens=4096, context=8192):
    program = Writer(Letters(), context).respond(parse(request), max_tokens)
    return running(Scripted(text)).submit(program).result(60)


def test_one_turn_holds_text_and_calls_to_different_tools():
    reply = respond(f"Looking. {BUS} {TRAIN} {BUS}")
    assert summary(reply["content"]) == ["Looking.", BY_BUS, BY_TRAIN, BY_BUS]
    assert reply["stop_reason"] == "tool_use"
    assert len({block["id"] for block in reply["content"][1:]}) == 3
    assert reply == respond(f"Looking. {BUS} {TRAIN} {BUS}")


def test_tool_choice_limits_the_calls():
    alone = ASK | {"tool_choice": {"type": "auto", "disable_parallel_tool_use": True}}
    assert summary(respond(BUS + TRAIN, alone)["content"]) == [BY_BUS]
    never = respond(BUS, ASK | {"tool_choice": {"type": "none"}})
    assert (summary(never["content"]), never["stop_reason"]) == ([BUS], "end_turn")


@pytest.mark.parametrize(("max_tokens", "length"), [(5, 5), (4096, LONGEST_REPLY)])
def test_a_reply_that_is_cut_off_says_so(max_tokens, length):
    reply = respond("a" * 2000, max_tokens=max_tokens)
    assert (reply["stop_reason"], reply["usage"]["output_tokens"]) == ("max_tokens", length)


def test_a_prompt_that_does_not_fit_is_refused_with_the_numbers():
    with pytest.raises(Refusal, match=r"too long: \d+ tokens with 2 tools.*holds 20\b"):
        respond("Hi", context=20)


def test_the_scheduler_outlives_a_failure_and_serves_many():
    engine, writer = Scripted(BUS), Writer(Letters(), 8192)
    scheduler, working = running(engine), engine.advance
    engine.advance = lambda steps: 1 / 0
    with pytest.raises(ZeroDivisionError):
        scheduler.submit(writer.respond(parse(ASK), 100)).result(60)
    engine.advance = working
    futures = [scheduler.submit(writer.respond(parse(ASK), 100)) for _ in range(5)]
    futures.pop().cancel()
    assert [summary(future.result(60)["content"]) for future in futures] == [[BY_BUS]] * 4


def test_the_endpoint_knows_nothing_of_the_course_and_only_its_engine_imports_torch():
    words = r"payroll|payslip|salar|wage|employee|\bpay\b|\btax\b|refund|ticket|customer|\bpapers?\b"
    sources = list(Path(calls.__file__).parent.rglob("*.py"))
    assert len(sources) > 5
    for source in sources:
        text = source.read_text("utf-8")
        assert re.findall(words, text, re.IGNORECASE) == [], source.name
        assert source.parent.name == "engine" or "import torch" not in text


def test_an_unknown_precision_is_named_before_anything_starts(monkeypatch):
    monkeypatch.setenv("TOOLCOURSE_PRECISION", "half")
    with pytest.raises(CourseError, match="TOOLCOURSE_PRECISION must be int8, float32"):
        endpoint.ensure("any", "any")
