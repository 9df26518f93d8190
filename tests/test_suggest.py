"""Suggested descriptions, against a mock and on the shipped recordings."""

from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mock_api import asked, call, failure, message, text
from tool_commands import HOSTILE, LIVE, assert_inert, by_last_word, run, run_json, table, tool, tool_set
from toolcourse.evals.suggest import hold_out
from toolcourse.paths import data_file
from toolcourse.toolsets.requests import Request
from toolcourse.toolsets.tools import read_tools

NAMES = ("find", "list", "cancel")
ROWS = [(f"request {n}: {name}", name) for name in NAMES for n in range(4)]
BETTER = "A new and better description."


def writer(reply, mistakes={"list": "find"}, later_mistakes={}):  # noqa: B006
    """Confuses some tools until a description changes, and then others."""

    def answer(body):
        if "tools" not in body:
            return reply(body) if callable(reply) else reply
        changed = any(tool["description"] != "Does a thing." for tool in body["tools"])
        wanted = asked(body).split()[-1]
        chosen = (later_mistakes if changed else mistakes).get(wanted, wanted)
        return message(call(chosen) if chosen else text("Hello."))

    return answer


@pytest.fixture
def suggest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return ["suggest", tool_set("tools.json", *map(tool, NAMES)), table("requests.csv", ROWS), *LIVE]


def test_the_rewrite_is_measured_on_requests_that_no_prompt_held(suggest, api, capsys):
    api.reply, original = writer(message(text(BETTER))), Path("tools.json").read_bytes()
    status, found = run_json(capsys, *suggest)
    assert (status, [rewrite["tool"] for rewrite in found["rewrites"]]) == (0, ["find", "list"])
    prompts = [asked(body) for body in api.requests if "tools" not in body]
    assert sorted(sum(request in prompt for request, _ in ROWS) for prompt in prompts) == [2, 4]
    assert not any(request in prompt for request in found["held_out"] for prompt in prompts)
    comparison = found["comparison"]
    for side in (comparison, comparison["against"]):
        assert [row["request"] for row in side["rows"]] == found["held_out"]
    assert (len(found["held_out"]), comparison["fixed"], comparison["broken"]) == (6, 2, 0)
    assert [tool["description"] for tool in api.requests[-1]["tools"]] == [BETTER, BETTER, "Does a thing."]
    assert (Path("tools.json").read_bytes(), len(api.requests)) == (original, 12 + 2 + 6)


def test_losses_are_shown_even_on_tools_that_were_not_rewritten(suggest, api, capsys):
    api.reply = writer(message(text(BETTER)), later_mistakes={"cancel": "list", "find": "list"})
    out = run(capsys, *suggest).out
    assert "lost 33.3 points on the held-out requests, which could be chance" in out
    assert "2 fixed, 4 broken" in out
    assert ": cancel" in out[out.index("Broken") : out.index("Fixed")]


@pytest.mark.parametrize(
    "reply",
    [
        message(),
        message(text("Sure!")),
        message(text("word " * 500)),
        message(text('{"description": "Finds all the things that you want."}')),
        message(text("A description that stops in the"), stop_reason="max_tokens"),
        message(text("I will not help with that request."), stop_reason="refusal"),
        failure(400),
    ],
)
def test_an_unusable_reply_is_kept_and_not_measured(suggest, api, capsys, reply):
    api.reply = writer(reply)
    status, found = run_json(capsys, *suggest)
    assert (status, found["comparison"], len(api.requests)) == (2 * isinstance(reply, tuple), None, 14)
    said = "".join(block["text"] for block in reply["content"]) if isinstance(reply, dict) else ""
    assert [(r["reply"], bool(r["problem"])) for r in found["rewrites"]] == [(said, True)] * 2
    assert "Not used." in run(capsys, *suggest).out


def test_one_usable_reply_is_measured_alone(suggest, api, capsys):
    api.reply = writer(lambda body: message(text(BETTER if "description of list" in asked(body) else "No.")))
    run(capsys, *suggest)
    assert [tool["description"] == BETTER for tool in api.requests[-1]["tools"]] == [False, True, False]


def test_with_no_confused_pair_the_tool_most_passed_over_is_rewritten(suggest, api, capsys):
    api.reply = writer(message(text(BETTER)), {"cancel": None})
    assert [rewrite["tool"] for rewrite in run_json(capsys, *suggest)[1]["rewrites"]] == ["cancel"]


def test_with_no_misses_nothing_is_asked_for(suggest, api, capsys):
    api.reply = by_last_word
    assert "Nothing to rewrite" in run(capsys, *suggest).out
    assert len(api.requests) == 12


def test_a_table_that_alternates_easy_and_hard_is_not_split_along_that_line(suggest, api, capsys):
    table("requests.csv", [(f"request {n}: {'list' if n % 2 else 'find'}", "find") for n in range(8)])
    api.reply = writer(message(text(BETTER)), {})
    assert run_json(capsys, *suggest)[1]["rewrites"]


def test_misses_that_are_all_held_out_are_not_called_nothing(suggest, api, capsys):
    missed = ROWS[hold_out([Request(words, (name,)) for words, name in ROWS])[0]][0]
    api.reply = lambda body: message(text("No.")) if asked(body) == missed else by_last_word(body)
    assert "Every miss is in the held-out half" in run(capsys, *suggest).out


def test_write_makes_a_new_set_and_never_replaces_a_file(suggest, api, capsys):
    api.reply = writer(message(text(BETTER)))
    assert (run(capsys, *suggest, "--write", "tools.json").status, api.requests) == (2, [])
    assert run(capsys, *suggest, "--write", "new.yaml").status == 0
    assert read_tools("new.yaml") == api.requests[-1]["tools"] != read_tools("tools.json")
    api.reply = by_last_word
    assert "was not written" in run(capsys, *suggest, "--write", "none.json").err
    assert not Path("none.json").exists()


def test_too_few_requests_are_refused_before_any_call(suggest, api, capsys):
    table("requests.csv", ROWS[:3] * 2)
    done = run(capsys, *suggest)
    assert (done.status, api.requests) == (2, [])
    assert "at least 4" in done.err


def test_text_stays_text(suggest, api, capsys):
    api.reply = writer(message(text(HOSTILE)))
    assert_inert(run(capsys, *suggest, "--report", "suggest.html"), Path("suggest.html"))


@given(st.lists(st.sampled_from([(), ("a",), ("b",), ("a", "b")]), min_size=4), st.data())
def test_each_tool_is_split_evenly_and_a_repeat_never_crosses(expected, data):
    requests = [Request(f"request {n}", names) for n, names in enumerate(expected)]
    held = Counter(requests[index].expected for index in hold_out(requests))
    assert all(abs(2 * held[names] - count) <= 1 for names, count in Counter(expected).items())
    shuffled = data.draw(st.permutations(requests))
    assert {shuffled[n] for n in hold_out(shuffled)} == {requests[n] for n in hold_out(requests)}
    n = data.draw(st.integers(0, len(requests) - 1))
    again = hold_out([*requests, Request(f"REQUEST  {n}", expected[n])])
    assert (n in again) == (len(requests) in again)


def test_the_bike_example_replays(capsys):
    files = data_file("bikes_mcp.yaml"), data_file("bikes_requests.csv")
    status, found = run_json(capsys, "suggest", *files, "--both-orders")
    assert (status, found["backend"], len(found["held_out"])) == (0, "replay", 20)
    assert found["rewrites"]
