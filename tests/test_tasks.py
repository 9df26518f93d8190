"""Whole tasks on canned results, from the command line. Every reply here is scripted."""

import json
from pathlib import Path

import pytest

from mock_api import call, failure, message, text
from tool_commands import HOSTILE, LIVE, assert_inert, run, run_json, table, tool, tool_set
from toolcourse.paths import data_file

SCHEMA = {"type": "object", "properties": {"note": {"type": "string"}, "amend": {"type": "boolean"}}}
TASK = {
    "request": "Commit it",
    "results": {"status": "2 files", "commit": {"sha": "a1b2"}},
    "calls": [{"tool": "add"}, {"tool": "commit", "arguments": {"note": "Fix"}}],
    "never": ["reset"],
    "answer": ["A1B2"],
}
ADD, COMMIT, DONE = ("add", {}), ("commit", {"note": "Fix"}), "Done, as a1b2."


def script(*steps):
    """Each turn is a call, or the answer."""

    def reply(body):
        step = steps[min(len(body["messages"]) // 2, len(steps) - 1)]
        return message(text(step) if isinstance(step, str) else call(step[0], **step[1]))

    return reply


@pytest.fixture
def evaluate(tmp_path, monkeypatch, api):
    monkeypatch.chdir(tmp_path)
    api.reply = script(ADD, COMMIT, DONE)
    tools = (tool(name) | {"input_schema": SCHEMA} for name in ("status", "add", "commit", "reset"))
    tool_set("tools.json", *tools)

    def arguments(*tasks):
        Path("tasks.json").write_text(json.dumps(tasks))
        return ["evaluate", "tools.json", "tasks.json", *LIVE]

    return arguments


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        ([ADD, COMMIT, DONE], None),
        ([("status", {}), COMMIT, ADD, ("nothing", {}), COMMIT, DONE], None),
        ([ADD, DONE], "It did not call commit."),
        ([COMMIT, ADD, DONE], "not at that point in the order"),
        ([ADD, ("commit", {"note": "Oops"}), DONE], 'commit.note is "Oops", where "Fix" was expected.'),
        ([ADD, ("commit", {"note": "Fix", "amend": "no"}), DONE], "was invalid"),
        ([ADD, ("reset", {}), COMMIT, DONE], "It called reset"),
        ([ADD, COMMIT, "Done."], 'does not hold "A1B2"'),
        ([ADD, COMMIT], "stopped before it finished"),
    ],
)
def test_each_condition(evaluate, api, capsys, steps, reason):
    api.reply = script(*steps)
    status, found = run_json(capsys, *evaluate(TASK), "--min-success-rate", 1)
    [row] = found["rows"]
    assert (status, found["success_rate"], row["passed"]) == ((1, 0, False) if reason else (0, 1, True))
    assert reason in row["reasons"][0] if reason else row["reasons"] == []


def test_the_json_and_what_each_call_gets(evaluate, api, capsys):
    api.reply = script(("status", {}), ADD, ("commit", {"note": 1}), COMMIT, ("reset", {}), DONE)
    results = TASK["results"] | {"reset": {"is_error": True, "content": "Locked."}}
    _, found = run_json(capsys, *evaluate(TASK | {"results": results}))
    assert found.keys() >= {"model", "tasks", "success_rate", "interval", "rows"}
    assert (found["rows"][0]["turns"], found["rows"][0]["calls"][1]) == (6, {"tool": "add", "arguments": {}})
    got = [turn["content"][0] for turn in api.requests[-1]["messages"][2::2]]
    assert [result.get("is_error", False) for result in got] == [False, False, True, False, True]
    assert [got[n]["content"] for n in (0, 3, 4)] == ["2 files", '{"sha": "a1b2"}', "Locked."]


def test_a_call_in_the_history_neither_meets_nor_breaks_a_condition(evaluate, api, capsys):
    old = [call("add"), call("reset")]
    history = [
        {"role": "user", "content": "Start again"},
        {"role": "assistant", "content": old},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": c["id"]} for c in old]},
        {"role": "assistant", "content": "Ready."},
    ]
    api.reply = script(None, None, COMMIT, DONE)
    _, found = run_json(capsys, *evaluate(TASK | {"history": history}))
    assert found["rows"][0]["reasons"] == ["It did not call add."]


def test_tasks_that_differ_only_in_their_results_are_distinct_and_copies_are_not(evaluate, capsys):
    _, found = run_json(capsys, *evaluate(TASK, TASK, TASK | {"results": {}}))
    assert (found["tasks"], found["scored"]) == (3, 2)


def test_a_request_table_is_a_list_of_tasks_in_which_a_look_first_is_no_miss(evaluate, api, capsys):
    api.reply = script(("status", {}), COMMIT, DONE)
    rows = [
        ("One", "commit", '{"note": "Fix"}'),
        ("Two", "add | commit", ""),
        ("Three", "add", ""),
        ("Hi", "none", ""),
    ]
    _, found = run_json(
        capsys, "evaluate", "tools.json", table("t.csv", rows, "request,expected,arguments"), *LIVE
    )
    assert [row["passed"] for row in found["rows"]] == [True, True, False, False]


def test_short_forms_read_as_the_long_ones(evaluate, capsys):
    Path("tasks.yaml").write_text(
        "tasks:\n- Request: Go\n  calls: [Add, commit]\n  never: reset\n  answer: 2\n"
    )
    assert run_json(capsys, "evaluate", "tools.json", "tasks.yaml", *LIVE)[1]["success_rate"] == 1


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"request": " "}, "must be some text"),
        ({"answers": ["x"]}, "Did you mean `answer`"),
        ({"expected": "add"}, "is not known"),
        ({"calls": [{"tool": "comit"}]}, 'Did you mean "commit"'),
        ({"calls": [{"tool": "add", "args": {}}]}, "is not known"),
        ({"calls": [{"tool": "add", "arguments": [1]}]}, "JSON object"),
        ({"calls": [3]}, "a call is"),
        ({"never": ["add"]}, "cannot pass"),
        ({"never": ["rest"]}, "not in the tool set"),
        ({"results": ["x"]}, "`results` must"),
        ({"results": {"stats": "x"}}, "not in the tool set"),
        ({"answer": [4.50]}, "in quotes"),
        ({"answer": [""]}, "must hold text"),
        ({"history": [{"role": "assistant", "content": [call("add")]}]}, "history"),
    ],
)
def test_a_bad_task_is_refused_with_its_place_before_any_call(evaluate, api, capsys, change, words):
    done = run(capsys, *evaluate(TASK, TASK | change))
    assert (done.status, api.requests, "tasks.json, task 2" in done.err) == (2, [], True)
    assert words in done.err


def test_a_task_cut_short_by_the_server_is_no_failure_and_resumes(evaluate, api, capsys):
    healthy, arguments = api.reply, [*evaluate(TASK, TASK | {"request": "Again"}), "--min-success-rate", 1]
    api.reply = lambda b: failure(400) if "Again" in str(b) and b["messages"][3:] else healthy(b)
    status, found = run_json(capsys, *arguments)
    assert (status, found["success_rate"], [row["passed"] for row in found["rows"]]) == (2, 1, [True, None])
    api.reply, sent = healthy, len(api.requests)
    assert (run(capsys, *arguments, "--resume").status, len(api.requests)) == (0, sent + 1)


def test_text_stays_text(evaluate, capsys):
    arguments = evaluate({"request": HOSTILE, "answer": HOSTILE})
    assert_inert(run(capsys, *arguments, "--report", "tasks.html"), Path("tasks.html"))


def test_the_bike_example_replays(capsys):
    files = data_file("bikes_mcp.yaml"), data_file("bikes_tasks.yaml")
    status, found = run_json(capsys, "evaluate", *files, "--system", "Answer in one sentence.")
    assert (status, found["backend"], found["scored"]) == (0, "replay", 10)


def test_task_files_that_differ_only_in_their_results_both_replay_and_survive_a_prune(evaluate, capsys):
    tasks = [TASK | {"results": {"add": result}} for result in ("Added.", "Nothing to add.")]
    for task in tasks:
        assert run(capsys, *evaluate(task)).status == 0
    assert run(capsys, "prune").status == 0
    for task in tasks:
        done = run(capsys, *evaluate(task)[:3], "--backend", "rehearsal")
        assert done.status == 0, done.err
