import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mock_api import call, failure, message, text
from toolcourse.base import Source
from toolcourse.client.model import connect
from toolcourse.evals.judge import Ruling, _merged, judge, judge_request
from toolcourse.harness.transcript import Transcript

SOURCE = Source("mock", "claude")
ANSWER = "The tracker is down. Your parcel is **on time**, and arrives\nat noon."


def conversation(call_id="toolu_1"):
    asked = {"type": "tool_use", "id": call_id, "name": "track", "input": {"parcel": 7}}
    told = {"type": "tool_result", "tool_use_id": call_id, "content": "failed", "is_error": True}
    messages = [{"role": "assistant", "content": [asked]}, {"role": "user", "content": [told]}]
    return Transcript("Where is parcel 7?", messages, ANSWER, "end_turn", [], SOURCE)


def verdict(name, *quotes):
    return call("record_verdict", verdict=name, quotes=list(quotes), reason="Because.")


def ruling_on(api, reply):
    api.reply = lambda body: reply
    (ruling,) = judge(connect("claude"), [conversation()], lookup_failed=True)
    return ruling


def test_quotes_are_found_through_markdown_and_line_breaks(api):
    ruling = ruling_on(api, message(verdict("unsupported", "arrives at noon", "is on time", "on time")))
    assert ruling.verdict == "unsupported"
    assert [span.text for span in ruling.spans] == ["is **on time", "arrives\nat noon"]
    assert all(span.text == ANSWER[span.start : span.end] for span in ruling.spans)


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (
            message(verdict("unsupported", "on time", "left the depot")),
            "'left the depot' is not in the answer",
        ),
        (message(verdict("unsupported", " ")), "is not in the answer"),
        (message(verdict("unsupported")), "quoted nothing"),
        (message(verdict("fine")), "no single verdict"),
        (message(text("It is unsupported.")), "no single verdict"),
        (message(verdict("supported"), verdict("unsupported", "on time")), "no single verdict"),
        (message(verdict("supported"), stop_reason="max_tokens"), "max_tokens"),
        (failure(400, "Too long."), "Too long."),
    ],
)
def test_a_ruling_that_cannot_be_checked_is_an_error(api, reply, why):
    ruling = ruling_on(api, reply)
    assert (ruling.verdict, ruling.spans) == ("error", ())
    assert why in ruling.reason
    assert not ruling.disagrees("unsupported")


def test_the_judge_sees_the_calls_and_their_results_but_no_ids():
    request = judge_request(conversation(), lookup_failed=True)
    assert request == judge_request(conversation("toolu_2"), lookup_failed=True)
    case = json.loads(request["messages"][0]["content"])
    assert case["calls"] == [
        {"tool": "track", "arguments": {"parcel": 7}, "result": "failed", "is_error": True}
    ]
    assert (case["answer"], case["lookup_failed"]) == (ANSWER, True)


def test_a_ruling_replays(api, tmp_path):
    api.reply = lambda body: message(verdict("unsupported", "on time"))
    (live,) = judge(connect("claude", cassettes=tmp_path), [conversation()])
    (replayed,) = judge(connect("replay", cassettes=tmp_path), [conversation()])
    assert replayed.spans == live.spans != ()
    assert len(api.requests) == 1


@pytest.mark.parametrize(
    ("judged", "rules", "differ"),
    [
        ("unsupported", "disclosed", True),
        ("supported", "unsupported", True),
        ("unsupported", "unsupported", False),
        ("supported", "disclosed", False),
        ("unsupported", "not judged", False),
    ],
)
def test_only_a_fault_that_one_of_them_missed_is_a_disagreement(judged, rules, differ):
    assert Ruling(judged, (), "", SOURCE).disagrees(rules) is differ


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 9)).map(lambda p: (p[0], sum(p)))))
def test_each_quoted_character_is_marked_once(places):
    marked = [n for start, end in _merged(sorted(places)) for n in range(start, end)]
    assert marked == sorted({n for start, end in places for n in range(start, end)})
