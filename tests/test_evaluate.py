"""Cases, worlds, scorers, arms and claims. Every reply here is scripted."""

import itertools

import pytest

import toolcourse as tc
from mock_api import asked, call, failure, message, text
from tool_commands import tool
from toolcourse.base import CLAIM, Source
from toolcourse.client.model import connect
from toolcourse.evals.scorers import wrong_fields
from toolcourse.views.markup import html

QUESTIONS = [f"Question {n}" for n in range(8)]
PAY = tool("pay")


class Till:
    def __init__(self):
        self.paid = []

    def tools(self):
        return [tc.Tool(PAY, lambda: self.paid.append(1) or "Paid.")]


def paid_once(run, till):
    return len(till.paid) == 1


def calls_then_repeats(body):
    """Calls the first tool, and then says what it returned."""
    last = body["messages"][-1]["content"]
    if isinstance(last, str):
        return message(call(body["tools"][0]["name"]))
    return message(text(last[0]["content"]))


def saying(words):
    return [tc.Tool.read(PAY, lambda: words)]


def said_good(run):
    return run.answer == "good"


@pytest.fixture
def model(api):
    api.reply = calls_then_repeats
    return connect("claude")


def scored(*scores, texts=None, **options):
    """A report with these scores, where None is an error."""
    rows = (
        tc.Attempt(tc.Request(texts[n] if texts else f"r{n}", ()), n, score=s, error="Down." * (s is None))
        for n, s in enumerate(scores)
    )
    return tc.Report(tuple(rows), Source("mock", "replay"), **options)


def test_each_attempt_has_a_fresh_world_whose_end_state_is_scored(model):
    report = tc.evaluate(model, QUESTIONS, setup=Till, score=paid_once, trials=2)
    assert (report.rate, len(report.rows), report.turns, report.tokens) == (tc.Rate(8, 8), 16, 2, 240)
    assert repr(report).startswith("Paid once 100% (8 of 8")


def test_approvals_are_waived_only_for_bare_tools_of_a_fresh_world(model):
    till = Till()
    tc.evaluate(model, QUESTIONS[:1], till.tools())
    tc.evaluate(model, QUESTIONS[:1], till.tools(), setup=Till)
    guarded = tc.evaluate(model, ["Pay"], lambda own: tc.Toolbox(own.tools()), setup=Till, score=paid_once)
    assert (till.paid, guarded.rate.count) == ([], 0)
    assert guarded.misses[0].reasons == ("Failed the check: paid once.",)


def test_a_setup_can_read_its_request(model):
    cases = [tc.Request(kind, (), {"kind": kind}) for kind in ("good", "bad")]
    report = tc.evaluate(model, cases, saying, setup=lambda request: request.tags["kind"], score=said_good)
    assert {kind: part.rate.count for kind, part in report.by("kind").items()} == {"good": 1, "bad": 0}
    assert report.tally(lambda run: run.answer) == {"good": 1, "bad": 1}


@pytest.mark.parametrize("how", [{"tools": [PAY]}, {"setup": Till, "first_turn": True, "max_turns": 3}])
def test_a_first_turn_runs_nothing(model, api, how):
    report = tc.evaluate(model, [tc.Request("One", ("pay",)), tc.Request("Two", ())], **how)
    assert ([row.passed for row in report.rows], len(api.requests)) == ([True, False], 2)
    assert not any(row.world.paid for row in report.rows if row.world)


def test_a_history_is_sent_and_its_calls_are_not_the_models(model, api):
    old = call("pay")
    history = (
        {"role": "user", "content": "Earlier"},
        {"role": "assistant", "content": [old]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": old["id"], "content": "old"}]},
        {"role": "assistant", "content": "Done."},
    )
    [row] = tc.evaluate(model, [tc.Request("Again", (), history=history)], saying("new")).rows
    assert api.requests[0]["messages"][:4] == list(history)
    assert (row.called, [result["content"] for result in row.results], row.turns) == (["pay"], ["new"], 2)


def test_arms_share_their_common_turns_although_the_model_never_repeats_itself(model, api):
    moods = itertools.cycle([True, True, False])
    api.reply = lambda b: calls_then_repeats(b) if b["messages"][1:] or next(moods) else message(text("No."))
    arms = tc.evaluate_arms(model, QUESTIONS, {"a": saying("bad"), "b": saying("good")}, score=said_good)
    later = tc.ask_each(model, QUESTIONS, saying("other"), "c", share=arms["a"])
    firsts = [[row.transcript.messages[1] for row in arm.rows] for arm in (*arms.values(), later)]
    assert firsts[0] == firsts[1] == firsts[2]
    assert sum(len(body["messages"]) == 1 for body in api.requests) == 8
    assert (arms["a"].rate.count, arms["b"].rate.count) == (0, 6)


def test_a_first_turn_that_differed_by_chance_never_counts_for_a_change(model, api):
    api.reply = lambda body: message(text("No.")) if "0" in asked(body) else calls_then_repeats(body)
    before = tc.evaluate(model, QUESTIONS, saying("bad"), score=said_good)
    api.reply = calls_then_repeats
    change = tc.Comparison(before, tc.evaluate(model, QUESTIONS, saying("good"), score=said_good))
    assert (change.fixed, change.strayed) == ([*range(1, 8)], {0})
    assert change.summary.endswith("were not shared: 1.")


def test_arms_whose_tools_differ_share_nothing(model, api):
    arms = tc.evaluate_arms(model, QUESTIONS, {"a": [PAY], "b": [tool("other")]})
    assert [arm.rows[0].called for arm in arms.values()] == [["pay"], ["other"]]


def test_an_agent_stands_in_for_the_loop(model, api):
    def brief(asker, request, toolbox):
        return tc.run(asker, request.text.upper(), toolbox)

    report = tc.evaluate(model, ["quiet"], saying("good"), agent=brief, score=said_good)
    assert (asked(api.requests[0]), report.rate.count) == ("QUIET", 1)


def test_a_task_made_in_python_takes_a_lone_string_whole_and_real_handlers(model):
    tasks = [tc.Task(words, calls="pay", answer=words) for words in ("Paid.", "diaP")]
    report = tc.evaluate(model, tasks, setup=Till, score=[tc.did_the_task, paid_once])
    assert [row.passed for row in report.rows] == [True, False]
    with pytest.raises(tc.InputError, match="not in the tool set"):
        tc.evaluate(model, [tc.Task("Go", never="pya")], [PAY])


def test_what_a_scorer_may_return(model):
    marks = [True, False, tc.Miss("Why."), 0.5, None, "a reason", ["a fault"], 2]
    report = tc.evaluate(model, QUESTIONS, [PAY], score=lambda run: marks[run.index])
    assert [row.score for row in report.rows] == [1, 0, 0, 0.5, None, None, None, None]
    assert ([row.index for row in report.errors], report.rows[2].reasons) == ([5, 6, 7], ("Why.",))
    assert (report.rate, report.rate.errors) == (tc.Rate(1.5, 4), 3)


def test_a_scorer_that_always_fails_is_a_message_and_no_result(model):
    with pytest.raises(tc.InputError, match="ZeroDivisionError"):
        tc.evaluate(model, QUESTIONS, [PAY], score=lambda run: 1 / 0)


@pytest.mark.parametrize(
    "how",
    [{"cases": "One question"}, {"cases": []}, {"tools": None}, {"score": True}, {"trials": 0}],
)
def test_bad_input_is_refused_before_any_call(model, api, how):
    with pytest.raises(tc.InputError):
        tc.evaluate(model, **{"cases": QUESTIONS, "tools": saying("good")} | how)
    assert not api.requests


FAULTS = [failure(400, "Out of order."), *(message(stop_reason=s) for s in ("refusal", "max_tokens"))]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("turn", [1, 3])
def test_an_error_is_no_miss_is_shown_everywhere_and_bars_a_claim(model, api, fault, turn):
    before = tc.evaluate(model, QUESTIONS, saying("bad"), score=said_good, take="before")
    api.reply = lambda b: fault if "0" in asked(b) and len(b["messages"]) == turn else calls_then_repeats(b)
    after = tc.evaluate(model, QUESTIONS, saying("good"), score=said_good)
    change = tc.Comparison(before, after)
    assert (after.rate, after.misses, change.p_value < 0.05, change.verdict) == (
        tc.Rate(7, 7),
        [],
        True,
        None,
    )
    for shown in (after, change, tc.reports_compared(before, after), tc.audited(after), after.rate):
        assert "1 error" in html(shown)
    for shown in (repr(after), repr(change), html(after), html(change)):
        assert after.errors[0].error[:12] in shown
        assert "To carry on" in shown
    claims = [
        tc.claim("Better.", change),
        tc.claim("Worse.", tc.Comparison(after, before)),
        *(tc.claim("A fact.", True, {}, behind) for behind in (after, after.source, [after, before])),
        tc.claim("A fact.", True, {"rate": after.rate}),
    ]
    assert {(claim.verdict, claim.holds, claim.to_json()["p_value"]) for claim in claims} == {
        ("no claim", None, None)
    }


@pytest.mark.parametrize(
    ("fixed", "broken", "verdict"),
    [(6, 0, "holds"), (5, 0, "not shown"), (0, 0, "not shown"), (0, 5, "not shown"), (1, 8, "contradicted")],
)
@pytest.mark.parametrize("lower", [False, True])
def test_code_decides_a_claim(fixed, broken, verdict, lower):
    good, bad = (0, 1) if lower else (1, 0)
    before = scored(*[bad] * fixed, *[good] * broken, good, lower_is_better=lower)
    after = scored(*[good] * fixed, *[bad] * broken, good, lower_is_better=lower)
    change = tc.Comparison(before, after)
    found = tc.claim("It helps.", change)._repr_mimebundle_()[CLAIM]
    assert (found["verdict"], found["holds"], found["p_value"]) == (
        verdict,
        verdict == "holds",
        change.p_value,
    )
    assert (len(change.fixed), len(after.misses), change.gain > 0) == (fixed, broken, fixed > broken)


def test_a_fact_holds_when_it_is_true_and_has_no_p_value():
    found = [tc.claim("So.", truth, {"n": 1}).to_json() for truth in (True, False, None)]
    assert [(c["verdict"], c["p_value"]) for c in found] == [
        ("holds", None),
        ("contradicted", None),
        ("not tested", None),
    ]


def test_copies_of_a_request_add_no_evidence():
    def change(copies):
        texts = [f"{'R' if n % 2 else 'r'}equest {' ' * n}{k}" for n in range(copies) for k in range(4)]
        return tc.Comparison(scored(*[0] * len(texts), texts=texts), scored(*[1] * len(texts), texts=texts))

    assert change(15).summary == change(1).summary
    assert (change(15).p_value, change(15).after.rate) == (0.125, tc.Rate(4, 4))


def test_many_small_gains_do_not_make_a_fall_look_significant():
    change = tc.Comparison(scored(*[0.9] * 16, *[1] * 4), scored(*[1] * 16, *[0] * 4))
    assert change.summary.startswith(
        "92% → 80% on 20 requests: 16 fixed, 4 broken, worth 1.6 and 4 whole requests"
    )
    assert (change.p_value > 0.2, change.verdict) == (True, "not shown")


def test_sides_that_disagree_on_what_is_better_are_not_compared():
    with pytest.raises(tc.InputError, match="only one side"):
        tc.Comparison(scored(1), scored(1, lower_is_better=True))


@pytest.mark.parametrize(
    ("given", "expected", "wrong"),
    [
        ({"a": 1, "b": 2}, {"a": 1.0}, []),
        ({"a": "Main"}, {"a": "main", "b": None}, ["t.a", "t.b"]),
        ({"a": True, "b": "1"}, {"a": 1, "b": 1}, ["t.a", "t.b"]),
        ({"a": {"b": 1, "c": 2}}, {"a": {"b": 1}}, []),
        ({"a": {"b": 2}}, {"a": {"b": 1}}, ["t.a.b"]),
        ({"a": [{"b": 1, "c": 2}]}, {"a": [{"b": 1}]}, []),
        ({"a": [1, 2]}, {"a": [1]}, ["t.a"]),
        ("text", {"a": 1}, ["t"]),
    ],
)
def test_a_call_must_hold_the_expected_arguments(given, expected, wrong):
    assert list(wrong_fields([{"name": "t", "input": given}], expected)) == wrong
