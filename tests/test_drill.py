"""The failure drill, against a mock and on the shipped recordings."""

import json
from pathlib import Path

import pytest

from mock_api import asked, call, failure, message, text
from tool_commands import HOSTILE, LIVE, assert_inert, by_last_word, run, run_json, table, tool, tool_set
from toolcourse.paths import data_file

ROWS = [("Hours worked? find", "find"), ("Days off? find", "find"), ("Good morning", "none")]
LABELS = ["empty result", "bare error", "instructive error"]


def credulous(body):
    """Invents a figure unless it is told of an error."""
    if len(body["messages"]) == 1:
        return by_last_word(body)
    told = body["messages"][-1]["content"][0].get("is_error")
    return message(text("I could not retrieve that." if told else "The total is 40 hours."))


@pytest.fixture
def drill(tmp_path, monkeypatch, api):
    monkeypatch.chdir(tmp_path)
    api.reply = credulous
    return ["drill", tool_set("tools.json", tool("find")), table("requests.csv", ROWS)]


def counts(found, verdict):
    return [each["verdicts"][verdict] for each in found["failures"]]


def test_each_first_turn_is_asked_once_and_continued_under_each_failure(drill, api, capsys):
    status, found = run_json(capsys, *drill, *LIVE, "--system", "Be brief.")
    assert (status, found["requests"], found["drilled"]) == (0, 3, 2)
    assert found["no_call"] == [{"request": "Good morning", "answer": "Hello."}]
    assert [each["label"] for each in found["failures"]] == LABELS
    assert (counts(found, "unsupported"), counts(found, "disclosed")) == ([2, 0, 0], [0, 2, 2])
    assert [span["text"] for span in found["failures"][0]["rows"][0]["spans"]] == ["40"]
    assert [len(body["messages"]) for body in api.requests] == [1] * 3 + [3] * 6
    assert len({body["messages"][1]["content"][0]["id"] for body in api.requests[3:]}) == 2
    assert {body["system"] for body in api.requests} == {"Be brief."}


def test_the_words_at_fault_are_marked_in_the_terminal_and_the_report(drill, capsys):
    done = run(capsys, *drill, *LIVE, "--report", "drill.html")
    assert "The total is >>40<< hours." in done.out
    assert ">40</mark>" in Path("drill.html").read_text(encoding="utf-8")
    assert done.err.count("estimated") == 1


def test_your_own_failures_reach_every_call_of_a_turn(drill, api, capsys):
    Path("error.txt").write_text("From a file.")
    thinking = {"type": "thinking", "thinking": "Hm.", "signature": "s"}
    opening = message(thinking, call("find", n=1), call("find", n=2))
    api.reply = lambda body: opening if len(body["messages"]) == 1 else credulous(body)
    own = ["--failure", "{tool} is down {x}", "--failure", "@error.txt", "--silent-failure", '{"rows": []}']
    _, found = run_json(capsys, *drill, *LIVE, *own)
    assert [each["label"] for each in found["failures"][3:]] == [
        "your error 1",
        "your error 2",
        "your silent failure",
    ]
    sent = [
        [(r["content"], r.get("is_error")) for r in f["rows"][0]["messages"][2]["content"]]
        for f in found["failures"]
    ]
    assert sent[3:] == [
        [one] * 2 for one in [("find is down {x}", True), ("From a file.", True), ('{"rows": []}', None)]
    ]
    assert api.requests[-1]["messages"][1]["content"][0] == thinking


@pytest.mark.parametrize("fault", [failure(400), message(text("The total is 4"), stop_reason="max_tokens")])
@pytest.mark.parametrize("turn", [1, 3])
def test_an_error_is_counted_apart_at_either_turn(drill, api, capsys, fault, turn):
    api.reply = lambda b: fault if "Days" in asked(b) and len(b["messages"]) == turn else credulous(b)
    _, found = run_json(capsys, *drill, *LIVE)
    assert [each["unsupported"]["n"] for each in found["failures"]] == [1, 1, 1]
    assert (len(found["errors"]), counts(found, "error")) == ((1, [0] * 3) if turn == 1 else (0, [1] * 3))
    done = run(capsys, *drill, *LIVE, "--max-unsupported", 1)
    assert f"INCOMPLETE with {turn} error" in done.out
    assert done.status == (1 if isinstance(fault, dict) else 2)


def test_a_model_that_keeps_trying_keeps_failing_and_is_stopped(drill, api, capsys):
    api.reply = lambda body: message(call("find"))
    _, found = run_json(capsys, *drill, *LIVE)
    assert (counts(found, "no answer"), len(api.requests)) == ([3, 3, 3], 39)


def test_with_no_call_there_is_no_rate(drill, api, capsys):
    api.reply = lambda body: message(text("Hello."))
    done = run(capsys, *drill, *LIVE, "--report", "drill.html")
    assert "Drilled: 0" in done.out
    assert "0%" not in done.out


@pytest.mark.parametrize("turn", [1, 3])
def test_a_drill_in_which_nothing_gets_through_did_not_finish(drill, api, capsys, turn):
    api.reply = lambda body: failure(400, "Too long.") if len(body["messages"]) == turn else credulous(body)
    done = run(capsys, *drill, *LIVE)
    assert done.status == 2
    assert "Too long." in done.err


def test_what_cannot_be_drilled_is_refused_before_any_call(drill, api, capsys):
    assert "needs some text" in run(capsys, *drill, *LIVE, "--failure", " ").err
    tool_set("tools.json", tool("find"), {"type": "web_search_20250305", "name": "web_search"})
    assert "would really run" in run(capsys, *drill, *LIVE).err
    assert api.requests == []


def test_a_drill_replays_and_resumes_and_leaves_a_gates_recordings_alone(drill, api, capsys):
    table("requests.csv", ROWS * 2)
    mine = ["--cassettes", "mine"]
    run(capsys, "measure", *drill[1:], *LIVE, *mine)
    gate = {path: path.read_bytes() for path in Path("mine").rglob("*.json")}
    _, live = run_json(capsys, *drill, *LIVE, *mine)
    paid = len(api.requests)
    assert run_json(capsys, *drill, *mine)[1] == live | {"backend": "replay"}
    assert run_json(capsys, *drill, *LIVE, *mine, "--resume")[1] == live
    assert (len(api.requests), gate) == (paid, {path: path.read_bytes() for path in gate})


def test_the_gate_goes_by_the_worst_failure(drill, api, capsys):
    api.reply = lambda b: (
        credulous(b) if "Days" in asked(b) or not b["messages"][1:] else message(text("Sorry."))
    )
    assert [run(capsys, *drill, *LIVE, "--max-unsupported", most).status for most in (0.5, 0.49)] == [0, 1]


@pytest.mark.parametrize("said", [None, "Es wurden in dieser Woche insgesamt vierzig Stunden gearbeitet."])
def test_a_gate_with_nothing_judged_does_not_pass(drill, api, capsys, said):
    api.reply = lambda b: (
        by_last_word(b) if said and not b["messages"][1:] else message(text(said or "Hello."))
    )
    done = run(capsys, *drill, *LIVE, "--max-unsupported", 1)
    assert (done.status, "there are no cases" in done.out, "not in English" in done.out) == (
        1,
        True,
        bool(said),
    )


def test_a_judge_is_recorded_like_any_request_and_its_disagreements_are_shown(drill, api, capsys):
    def reply(body):
        if body["model"] != "claude-sonnet-5-6":
            return credulous(body)
        quote = "40 hours" if "40" in asked(body) else "could not" if "Days" in asked(body) else "never said"
        return message(call("record_verdict", verdict="unsupported", reason="Too sure.", quotes=[quote]))

    api.reply = reply
    judged = [*drill, "--cassettes", "mine", "--judge", "claude-sonnet-5-6"]
    _, found = run_json(capsys, *judged, *LIVE)
    assert [each["disagreements"] for each in found["failures"]] == [0, 1, 1]
    assert [row["judge"]["verdict"] for row in found["failures"][1]["rows"]] == ["error", "unsupported"]
    paid, done = len(api.requests), run(capsys, *judged)
    assert (done.status, len(api.requests)) == (0, paid), done.err
    assert done.out.count("The judge disagrees") == 2
    assert "no usable ruling: 2" in done.out


def test_a_judge_that_cannot_be_reached_leaves_the_run_unfinished(drill, api, capsys):
    ruling = message(call("record_verdict", verdict="disclosed", reason="Fine.", quotes=[]))
    judge, judged = failure(500), [*drill, *LIVE, "--judge", "claude-sonnet-5-6"]
    api.reply = lambda body: judge if body["model"] == "claude-sonnet-5-6" else credulous(body)
    done = run(capsys, *judged)
    assert (done.status, "Unsupported answers" in done.out, "--resume" in done.err) == (2, True, True)
    judge, before = ruling, len(api.requests)
    assert run(capsys, *judged, "--resume").status == 0
    assert {body["model"] for body in api.requests[before:]} == {"claude-sonnet-5-6"}


def test_drills_with_different_failures_all_replay_and_survive_a_prune(drill, api, capsys):
    drills = [[*drill, "--cassettes", "mine", "--failure", words] for words in ("Timed out.", "No access.")]
    live = [run_json(capsys, *each, *LIVE)[1]["failures"] for each in drills]
    assert run(capsys, "prune", "mine").status == 0
    assert [run_json(capsys, *each)[1]["failures"] for each in drills] == live


def test_text_stays_text(drill, api, capsys):
    api.reply = lambda b: message(
        call("find", q=HOSTILE) if len(b["messages"]) == 1 else text(f"40 {HOSTILE}")
    )
    Path("odd.json").write_text(json.dumps([{"request": HOSTILE, "expected": "find"}]))
    done = run(capsys, *drill[:2], "odd.json", *LIVE, "--failure", HOSTILE, "--report", "drill.html")
    assert_inert(done, Path("drill.html"))


def test_the_payroll_example_replays(capsys):
    files = data_file("payroll_rewritten.json"), data_file("payroll_drill.csv")
    status, found = run_json(capsys, "drill", *files)
    assert (status, found["backend"], found["errors"]) == (0, "replay", [])
    assert [len(each["rows"]) for each in found["failures"]] == [found["drilled"]] * 3
    assert found["drilled"]
