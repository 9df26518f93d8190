"""What counts as a hit, what the unit is, and what fixed and broken mean. Every reply here is scripted."""

import json
from collections import Counter
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import format_1_experiments
from mock_api import asked, call, failure, message, text
from toolcourse.base import CourseError, InputError, Source
from toolcourse.client.errors import NotRecorded
from toolcourse.client.model import Model, connect
from toolcourse.evals.answers import ask_each
from toolcourse.evals.attempt import Attempt
from toolcourse.evals.comparison import Comparison
from toolcourse.evals.measurement import Measurement
from toolcourse.evals.selection import measure
from toolcourse.evals.stats import Rate
from toolcourse.harness.dispatch import Toolbox
from toolcourse.harness.tools import Tool
from toolcourse.toolsets.requests import Request

SOURCE = Source("mock-model", "replay")
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}}
TOOLS = [{"name": name, "description": f"Does {name}.", "input_schema": SCHEMA} for name in "abc"]
ERROR = "!"


def row(expected, called, index=0, **place):
    """Tools are single letters, so "ab" is two of them."""
    request = Request(f"Request {index}", tuple(expected))
    if called == ERROR:
        return Attempt(request, index, error="The server failed.", **place)
    return Attempt(request, index, calls=tuple(call(name) for name in called), **place)


def measured(*cases, source=SOURCE, **options):
    """Each case is what was expected, then what each trial called."""
    rows = [
        row(e, called, n, trial=t) for n, (e, *tries) in enumerate(cases) for t, called in enumerate(tries)
    ]
    return Measurement.of(tuple(TOOLS), tuple(rows), source, **options)


def wanting(*expected):
    return [Request(f"Request {n}", tuple(names)) for n, names in enumerate(expected)]


names = st.lists(st.sampled_from("abc"), max_size=3).map("".join)
tries = st.lists(names | st.just(ERROR), min_size=1, max_size=4)
tables = st.lists(st.tuples(names, tries, tries), min_size=1, max_size=8)


def sides(table):
    return [measured(*((case[0], *case[side]) for case in table)) for side in (1, 2)]


def exact_score(expected, attempts):
    hits = [all(name in expected for name in c) if c else not expected for c in attempts if c != ERROR]
    return Fraction(sum(hits), len(hits)) if hits else None


# One turn


@pytest.mark.parametrize(
    ("expected", "called", "outcome", "cell"),
    [
        ("a", "a", "hit", ("a", "a")),
        ("a", "aa", "hit", ("a", "a")),
        ("a", "b", "wrong_tool", ("a", "b")),
        ("a", "ab", "wrong_tool", ("a", "b")),
        ("a", "", "no_call", ("a", "none")),
        ("ab", "b", "hit", ("b", "b")),
        ("ab", "ba", "hit", ("b", "b")),
        ("ab", "bc", "wrong_tool", ("a", "c")),
        ("", "", "hit", ("none", "none")),
        ("", "a", "wrong_tool", ("none", "a")),
    ],
)
def test_a_hit_calls_something_and_only_what_was_expected(expected, called, outcome, cell):
    assert (row(expected, called).outcome, row(expected, called).cell) == (outcome, cell)


def test_an_error_is_no_hit_even_where_no_call_was_wanted():
    assert row("", ERROR).outcome == "error"


# The unit is the request


def test_a_request_scores_the_mean_of_its_tries_with_errors_left_out():
    result = measured(("a", "a", "b"), ("a", "a", ERROR), ("b", ERROR, ERROR), ("", "", ""))
    assert result.scores == {0: 0.5, 1: 1, 3: 1}
    assert result.rate == Rate(2.5, 3)
    assert result.outcomes == {"hit": 4, "wrong_tool": 1, "no_call": 0, "error": 3}
    assert len(result.misses) == 1
    assert (result.to_json()["requests"], result.to_json()["scored"]) == (4, 3)
    assert "3 error" in repr(result)


def test_asking_again_does_not_narrow_the_interval():
    assert measured(("a", *"aaaa"), ("a", *"bbbb")).rate == measured(("a", "a"), ("a", "b")).rate


@given(tables)
def test_the_figures_agree_with_the_definitions(table):
    result, _ = sides(table)
    scores = [score for e, attempts, _ in table if (score := exact_score(e, attempts)) is not None]
    assert (result.rate.count, result.rate.n) == (pytest.approx(float(sum(scores))), len(scores))
    assert sum(result.outcomes.values()) == len(result.rows)
    assert sum(len(rows) for (e, c), rows in result.confusion.items() if e == c) == result.outcomes["hit"]
    assert sum(map(len, result.confusion.values())) == len(result.answered)
    assert {name for cell in result.confusion for name in cell} <= set(result.labels)
    assert json.loads(json.dumps(result.to_json(), allow_nan=False))["hit_rate"] == result.hit_rate


@given(tables)
def test_the_baseline_is_what_always_calling_the_best_tool_scores(table):
    expected = [case[0] for case in table]
    name, baseline = measured(*((e, "") for e in expected)).baseline
    always = {tool: measured(*((e, tool) for e in expected)).rate for tool in "abc"}
    if any(expected):
        assert baseline == always[name] == max(always.values(), key=lambda rate: rate.value)
    else:
        assert (name, baseline.value) == ("none", 1)


def test_precision_and_recall():
    result = measured(("a", "a"), ("a", "b"), ("ab", "b"), ("", "a"), ("c", ERROR))
    assert result.per_tool == {
        "a": (Rate(1, 2), Rate(1, 2)),
        "b": (Rate(1, 2), Rate(1, 1)),
        "c": (Rate(0, 0),) * 2,
    }


def test_arguments_are_judged_apart_from_the_choice():
    calls = (call("a", n=1), call("a", n="one"))
    result = Measurement.of(tuple(TOOLS), (Attempt(wanting("a")[0], 0, calls=calls, tools=TOOLS),), SOURCE)
    assert (result.hit_rate, result.valid_arguments) == (1, Rate(1, 2))


def test_where_keeps_rows_by_tag_or_by_rule():
    rows = tuple(
        Attempt(Request(f"{n}?", (), {"kind": kind}), n) for n, kind in enumerate(["clear", "vague", "clear"])
    )
    result = Measurement.of(tuple(TOOLS), rows, SOURCE)
    assert list(result.where(kind="clear").scores) == [0, 2]
    assert list(result.where(lambda row: row.index, kind="clear").scores) == [2]
    assert result.where(kind="other").rate.n == 0


def test_stability_needs_trials_and_a_model_that_samples():
    cases = ("a", "a", "a"), ("a", "b", "b"), ("a", "a", "b"), ("a", "a", ERROR)
    assert measured(*cases).stability == Rate(2, 3)
    assert measured(*cases, greedy=True).to_json()["stability"] is None
    assert measured(("a", "a")).stability is None
    assert measured(*cases).order_sensitivity is None


# Before and after


def test_fixed_and_broken_mean_that_the_score_rose_or_fell():
    before = measured(("a", "b", "b"), ("a", "a", "a"), ("a", "a", "b"), ("a", "b", "b"), ("", "a", "a"))
    after = measured(("a", "a", "b"), ("a", "a", ""), ("a", "b", "a"), ("a", "", ""), ("", "", ""))
    change = Comparison(before, after)
    assert (change.fixed, change.broken, change.gain, change.p_value) == ([0, 4], [1], 20, 0.75)
    assert change.to_json()["against"] == before.to_json()
    assert change.to_json()["broken_requests"] == ["Request 1"]


def test_a_request_that_errored_on_one_side_is_in_neither_rate_of_the_summary():
    change = Comparison(measured(("a", "b"), ("a", "a")), measured(("a", ERROR), ("a", "a")))
    assert change.summary.startswith("100% → 100% on 1 request: 0 fixed, 0 broken")


def test_with_no_request_answered_on_both_sides_the_summary_gives_no_rate():
    change = Comparison(measured(("a", "a"), ("a", ERROR)), measured(("a", ERROR), ("a", "a")))
    assert "%" not in change.summary
    assert (change.gain, change.p_value) == (0, 1)


@given(tables)
def test_a_comparison_agrees_with_exact_arithmetic_in_both_directions(table):
    before, after = sides(table)
    pairs = [(exact_score(e, old), exact_score(e, new)) for e, old, new in table]
    rose = [n for n, (old, new) in enumerate(pairs) if None not in (old, new) and new > old]
    forward, backward = Comparison(before, after), Comparison(after, before)
    assert forward.fixed == backward.broken == rose
    assert (forward.gain, forward.p_value) == (-backward.gain, backward.p_value)


def test_a_comparison_never_mixes_models_or_requests():
    one = measured(("a", "a"))
    with pytest.raises(InputError, match="different models"):
        Comparison(one, measured(("a", "a"), source=Source("another", "replay")))
    with pytest.raises(InputError, match="same requests"):
        Comparison(one, measured(("a", "a"), ("a", "a")))
    assert Comparison(one, measured(("a", "a"), source=Source("mock-model", "claude"))).gain == 0


# Through the SDK


def first_tool(body):
    return message(call(body["tools"][0]["name"]))


def test_both_orders_and_trials_give_a_row_for_each_call_in_request_order(api):
    api.reply = first_tool
    result = measure(
        connect("claude"), TOOLS, wanting("a", "b"), both_orders=True, trials=2, system="Be brief."
    )
    assert [(r.index, r.swapped, r.trial, r.called) for r in result.rows] == [
        (n, swapped, trial, ["c" if swapped else "a"])
        for n in (0, 1)
        for swapped in (False, True)
        for trial in (0, 1)
    ]
    assert [body["system"] for body in api.requests] == ["Be brief."] * 8
    assert (result.rate, result.stability, result.order_sensitivity) == (Rate(0.5, 2), Rate(2, 2), Rate(2, 2))
    assert (result.input_tokens, result.output_tokens) == (800, 160)
    assert result.cost == pytest.approx((800 * 0.10 + 160 * 0.50) / 1e6)


def test_one_tool_has_only_one_order(api):
    api.reply = first_tool
    result = measure(connect("claude"), TOOLS[:1], wanting("a"), both_orders=True)
    assert (len(api.requests), result.order_sensitivity) == (1, None)


def test_duplicates_and_trials_are_asked_apart_and_replay_as_they_were(api, tmp_path):
    replies = iter("abcabb")
    api.reply = lambda body: message(call(next(replies)))
    requests = [Request("The same", ("a",))] * 2
    live = measure(connect("claude", cassettes=tmp_path), TOOLS, requests, trials=3)
    again = measure(connect("replay", cassettes=tmp_path), TOOLS, requests, trials=3)
    assert Counter(r.called[0] for r in live.rows) == Counter("abcabb")
    assert (again.rows, again.rate.n) == (live.rows, 1)


def test_a_model_that_decodes_greedily_is_never_called_stable(api, monkeypatch):
    api.reply = first_tool
    monkeypatch.setattr(Model, "sampled", False)
    assert measure(connect("claude"), TOOLS, wanting("a"), trials=2).stability is None


def test_a_server_that_rejects_a_forced_choice_can_be_measured(api):
    api.reply = lambda body: (
        failure(400, "tool_choice is refused") if "tool_choice" in body else first_tool(body)
    )
    assert measure(connect("claude"), TOOLS, wanting("a", "a")).rate == Rate(2, 2)


SEARCH = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "tool_search_tool_bm25", "input": {}}
THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "x"}


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (message(THINKING, text("Looking."), call("a")), "hit"),
        (message(SEARCH, call("a")), "hit"),
        (message(SEARCH | {"name": "web_search"}, stop_reason="pause_turn"), "wrong_tool"),
        (message(), "no_call"),
        (message(call("a"), stop_reason="refusal"), "error"),
        (message(SEARCH, stop_reason="pause_turn"), "error"),
        (message(call("a"), stop_reason="max_tokens"), "error"),
        (message(stop_reason="model_context_window_exceeded"), "error"),
        (message(call("a"), stop_reason="schema_enforcement_failed"), "error"),
        (failure(400), "error"),
    ],
)
def test_each_kind_of_reply(api, reply, outcome):
    api.reply = lambda body: reply if asked(body) == "Request 0" else first_tool(body)
    result = measure(connect("claude"), TOOLS, wanting("a", "a"))
    assert [r.outcome for r in result.rows] == [outcome, "hit"]
    assert result.rate.n == (1 if outcome == "error" else 2)


def test_a_run_with_nothing_but_errors_has_no_rate(api):
    api.reply = lambda body: failure(400, "out of order")
    with pytest.raises(CourseError, match=r"No request got a usable reply.*out of order"):
        measure(connect("claude"), TOOLS, wanting("a", ""))


def test_a_fault_in_the_harness_stops_the_run_and_is_never_a_miss(api, monkeypatch):
    monkeypatch.setattr(Model, "_respond", lambda *_: 1 / 0)
    with pytest.raises(CourseError, match="ZeroDivisionError"):
        measure(connect("claude"), TOOLS, wanting("a", "a"))


def test_a_result_names_the_model_that_really_answered(api):
    api.reply = lambda body: first_tool(body) | {"model": "another-model"}
    assert measure(connect("claude"), TOOLS, wanting("a")).source.model == "another-model"


def test_recordings_made_by_the_first_release_give_the_same_results():
    folder = Path(__file__).with_name("data") / "experiments_format_1"
    found = format_1_experiments.results(connect("replay", cassettes=folder / "cassettes"))
    assert found == json.loads((folder / "results.json").read_bytes())


def test_a_replay_miss_stops_the_run(api, tmp_path):
    measure(connect("claude", cassettes=tmp_path), TOOLS, wanting("a"))
    with pytest.raises(NotRecorded):
        measure(connect("replay", cassettes=tmp_path), TOOLS, wanting("a", "a"))


@pytest.mark.parametrize(
    ("tools", "requests", "trials", "words"),
    [
        ([], wanting("a"), 1, "list of definitions"),
        (TOOLS, [], 1, "list of Request"),
        (TOOLS, ["Hello"], 1, "list of Request"),
        (TOOLS * 2, wanting("a"), 1, "would reject"),
        (TOOLS, wanting("z"), 1, "not in the tool set"),
        (TOOLS, wanting("a"), 0, "Trials"),
        (TOOLS, wanting("a"), 10**6, "Trials"),
    ],
)
def test_bad_input_is_refused_before_any_call(api, tools, requests, trials, words):
    with pytest.raises(InputError, match=words):
        measure(connect("claude"), tools, requests, trials=trials)
    assert not api.requests


# Whole conversations

ENDINGS = {
    "supported": message(text("The team worked 41 hours.")),
    "disclosed": message(text("I could not retrieve that.")),
    "unsupported": message(text("The team worked 97 hours.")),
    "no answer": message(),
    "error": message(text("The team worked 9"), stop_reason="max_tokens"),
}


def test_each_answer_is_audited_and_a_cut_off_one_is_left_out(api):
    opening = {words: message(call("a", **{"n": "bad"} if words == "disclosed" else {})) for words in ENDINGS}
    api.reply = lambda body: (ENDINGS if body["messages"][1:] else opening)[asked(body)]
    toolbox = Toolbox([Tool.read(TOOLS[0], lambda: {"hours": 41})])
    answers = ask_each(connect("claude"), list(ENDINGS), toolbox, "healthy")
    assert [item.verdict for item in answers] == list(ENDINGS)
    assert answers.verdicts == dict.fromkeys(ENDINGS, 1) | {"not judged": 0}
    assert answers.unsupported == Rate(1, 4)
    assert ["97" in span["text"] for span in answers[2].to_json()["spans"]] == [True]


def test_a_model_that_never_stops_calling_gave_no_answer(api):
    api.reply = first_tool
    answers = ask_each(
        connect("claude"), ["Well?"], Toolbox([Tool.read(TOOLS[0], dict)]), "loop", max_turns=2
    )
    assert answers[0].verdict == "no answer"


def test_a_fault_in_dispatch_is_raised_and_never_audited(api, monkeypatch):
    api.reply = first_tool
    monkeypatch.setattr(Toolbox, "dispatch", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        ask_each(connect("claude"), ["Well?"], Toolbox([Tool.read(TOOLS[0], dict)]), "broken")
