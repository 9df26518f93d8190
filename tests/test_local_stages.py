"""The local endpoint without torch: what it refuses, and its stages over a scripted engine."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from mock_api import question
from toolcourse.api.models import LOCAL_MODEL
from toolcourse.base import CourseError
from toolcourse.client import endpoint
from toolcourse.client.cassettes import CassetteSet, shipped_cassettes
from toolcourse.local import prompts
from toolcourse.local.conversation import Call, Refusal, Said, parse
from toolcourse.local.probes import Reading
from toolcourse.local.scheduler import Scheduler
from toolcourse.local.stages import LONGEST_REPLY, Turn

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


def test_a_result_is_paired_with_its_call():
    conversation = parse(
        after([{"type": "text", "text": "No"}, {"type": "text", "text": "buses"}], is_error=True)
    )
    assert conversation.events == (
        Said("user", USER["content"]),
        Call("buses", {"town": "Ely"}, "No\nbuses", True),
    )


class Letters:
    """A tokenizer with one token to a character."""

    end = 0

    def encode(self, text):
        return [ord(letter) for letter in text]

    def chat(self, chat):
        return self.encode(str(chat))

    def decode(self, tokens):
        return "".join(chr(token) for token in tokens if token)


TASKS = {
    "gate": "can handle the request",
    "blank": "Request: N/A",
    "pick": "best handles the request",
    "arguments": "Write the call",
    "continue": "After each result",
    "answer": "",
}


class Scripted:
    """An engine that is told, stage by stage, each option's score or the text to write.

    The prompt opens a call as far as `name({"`, so the script for the arguments starts after that.
    """

    def __init__(self, **script):
        self.script = {"arguments": 'town": "Ely"})', "answer": "By bus.", **script}
        self.read = {}

    def step(self, probes):
        prompt = Letters().decode(probes[0].prompt)  # one at a time, as when the cache is full
        stage = next(stage for stage, words in TASKS.items() if words in prompt)
        self.read.setdefault(stage, prompt)
        wanted, endings = self.script.get(stage, {}), probes[0].endings
        if isinstance(wanted, str):
            rest = Letters().encode(wanted[len(prompt) - len(self.read[stage]) :]) + [0] * 20
            return [[Reading(0, rest[: len(endings[0])])]]
        starts = [Letters().decode(ending).strip() for ending in endings]
        return [[Reading(next((v for k, v in wanted.items() if k.startswith(s)), -9), []) for s in starts]]


def respond(body, engine, context=8192, max_tokens=1000):
    return Scheduler(engine).submit(Turn(parse(body), Letters(), context, max_tokens).respond()).result(60)


def summary(reply):
    return [(b["name"], b["input"]) if b["type"] == "tool_use" else b["text"] for b in reply["content"]]


BY_BUS, BY_TRAIN, WORDS = [("buses", {"town": "Ely"})], [("trains", {"town": "Ely"})], ["By bus."]


@pytest.mark.parametrize(
    ("body", "script", "expected", "stages"),
    [
        (ASK, {"pick": {"trains": -1}}, BY_TRAIN, "gate pick blank arguments"),
        (ASK, {"gate": {"none": -1}}, WORDS, "gate answer"),
        # "none" is likelier than either tool, but not than the two together.
        (ASK, {"gate": {"none": -1, "buses": -1.2, "trains": -1.2}}, BY_BUS, "gate pick blank arguments"),
        # The model favours buses whatever is asked.
        (
            ASK,
            {"pick": {"buses": -1, "trains": -2}, "blank": {"buses": -0.1, "trains": -5}},
            BY_TRAIN,
            "gate pick blank arguments",
        ),
        (ASK | {"tools": [TRAINS]}, {"gate": {"trains": -1}}, BY_TRAIN, "gate arguments"),
        (ASK | {"tools": []}, {}, WORDS, "answer"),
        (ASK | {"tool_choice": {"type": "none"}}, {}, WORDS, "answer"),
        (ASK | {"tool_choice": {"type": "any"}}, {"gate": {"none": 0}}, BY_BUS, "pick blank arguments"),
        (ASK | {"tool_choice": {"type": "tool", "name": "trains"}}, {}, BY_TRAIN, "arguments"),
        (after(), {"continue": {"answer": -1}}, WORDS, "continue answer"),
        (after(), {"continue": {"call": -1, "trains": -1}}, BY_TRAIN, "continue arguments"),
        (
            after() | {"tool_choice": {"type": "any"}},
            {"continue": {"answer": 0}},
            BY_BUS,
            "continue arguments",
        ),
    ],
)
def test_the_model_makes_each_choice(body, script, expected, stages):
    engine = Scripted(**script)
    reply = respond(body, engine)
    assert (summary(reply), list(engine.read)) == (expected, stages.split())
    assert reply["stop_reason"] == ("end_turn" if expected == WORDS else "tool_use")


def test_several_calls_in_a_turn_unless_that_is_disabled():
    two = 'town": "Ely"})\nbuses({"town": "Ely"})'
    reply = respond(ASK, Scripted(arguments=two))
    assert summary(reply) == BY_BUS * 2
    assert len({block["id"] for block in reply["content"]}) == 2
    assert respond(ASK, Scripted(arguments=two)) == reply
    single = ASK | {"tool_choice": {"type": "auto", "disable_parallel_tool_use": True}}
    assert summary(respond(single, Scripted(arguments=two))) == BY_BUS


@pytest.mark.parametrize("written", ["I cannot.", 'town": NaN})', 'town": "Ely"'])
def test_what_is_no_call_is_passed_on_as_text(written):
    reply = respond(ASK, Scripted(arguments=written))
    assert (summary(reply), reply["stop_reason"]) == (['buses({"' + written], "end_turn")


def test_arguments_are_not_mended():
    assert summary(respond(ASK, Scripted(arguments='city": 3})'))) == [("buses", {"city": 3})]


@pytest.mark.parametrize(("max_tokens", "length"), [(5, 5), (4096, LONGEST_REPLY)])
def test_a_reply_that_is_cut_off_says_so(max_tokens, length):
    reply = respond(question("Sing."), Scripted(answer="la" * 500), max_tokens=max_tokens)
    assert (summary(reply), reply["stop_reason"]) == ([("la" * 500)[:length]], "max_tokens")
    assert reply["usage"]["output_tokens"] == length


def test_what_each_stage_reads():
    tools = [BUSES | {"input_examples": [{"town": "Wells"}]}, TRAINS]
    extra, engine = {"system": "Prefer the coast road.", "tools": tools}, Scripted()
    reply = respond(ASK | extra, engine)
    assert reply["usage"]["all_stages_input_tokens"] == sum(map(len, engine.read.values()))
    assert reply["usage"]["input_tokens"] == len(str(prompts.whole(parse(ASK | extra))))
    respond(after("Road shut", is_error=True) | extra, engine)

    def seeing(words):
        return {stage for stage, prompt in engine.read.items() if words in prompt}

    assert seeing("Prefer the coast road.") == set(TASKS)
    assert seeing('Example input: {"town": "Wells"}') == seeing("additionalProperties") == {"arguments"}
    assert seeing("Lists train departures.") == {"gate", "pick", "blank", "continue"}
    assert seeing("Error: Road shut") == {"continue"} and seeing("Tool error: Road shut") == {"answer"}


def test_an_empty_result_is_rendered_like_any_other():
    empty, full = parse(after("[]")), parse(after("[9]"))
    for stage in (prompts.carry_on, prompts.answer):
        assert str(stage(full)).replace("[9]", "[]") == str(stage(empty))


def test_a_stage_that_does_not_fit_is_refused_with_the_numbers():
    size = len(str(prompts.gate(parse(ASK))))
    with pytest.raises(Refusal, match=f"{size:,} tokens with 2 tools.*holds 1,000"):
        respond(ASK, Scripted(), context=1000)


def test_the_scheduler_outlives_a_failure_and_serves_many():
    engine = Scripted()
    scheduler, working = Scheduler(engine), engine.step
    turn = Turn(parse(ASK), Letters(), 8192, 100)
    engine.step = lambda probes: 1 / 0
    with pytest.raises(ZeroDivisionError):
        scheduler.submit(turn.respond()).result(60)
    engine.step = working
    futures = [scheduler.submit(replace(turn).respond()) for _ in range(5)]
    futures.pop().cancel()
    assert [summary(future.result(60)) for future in futures] == [BY_BUS] * 4


def test_the_prompt_is_the_one_that_the_shipped_answers_were_recorded_under():
    shipped = CassetteSet.under(shipped_cassettes(), LOCAL_MODEL)
    if not shipped.has_answers():
        pytest.skip("nothing is recorded yet")
    assert prompts.fingerprint() == shipped.provenance["prompt"]


def test_the_endpoint_knows_nothing_of_the_course():
    words = (
        r"payroll|payslip|salar|wage|employee|deduction|\bpay\b|\btax\b|refund|ticket|customer|\bpapers?\b"
    )
    layers = r"toolcourse\.(?!api\b|base\b|paths\b|local\b)\w+ import"
    sources = list(Path(prompts.__file__).parent.glob("*.py"))
    assert len(sources) > 5
    for source in sources:
        assert re.findall(f"{words}|{layers}", source.read_text("utf-8"), re.IGNORECASE) == [], source.name


def test_an_unknown_precision_is_named_before_anything_starts(monkeypatch):
    monkeypatch.setenv("TOOLCOURSE_PRECISION", "half")
    with pytest.raises(CourseError, match="TOOLCOURSE_PRECISION must be float32"):
        endpoint.ensure("any", "any")
