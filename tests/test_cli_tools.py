"""lint and measure from the command line, on the shipped recordings and against a mock."""

import json
import shlex
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import toolcourse as tc
from mock_api import MockAPI, asked, call, failure, message, text
from tool_commands import HOSTILE, LIVE, assert_inert, by_last_word, run, run_json, table, tool, tool_set
from toolcourse.base import Source
from toolcourse.paths import data_file
from toolcourse.toolsets.snapshots import write_toolset
from toolcourse.toolsets.tools import ToolSet

PAYROLL = [data_file("payroll_rewritten.json"), data_file("payroll_requests.csv")]
REFUSAL = message(stop_reason="refusal")
ROWS = [("one: find", "find"), ("two: cancel", "cancel"), ("three: cancel", "find"), ("four: hello", "find")]


@pytest.fixture
def files(tmp_path, monkeypatch, api):
    """Two hits, a wrong tool and a no-call."""
    monkeypatch.chdir(tmp_path)
    api.reply = by_last_word
    return [tool_set("tools.json", tool("find"), tool("cancel")), table("requests.csv", ROWS)]


def test_lint_exits_with_1_for_errors_alone(files, capsys):
    status, found = run_json(capsys, "lint", tool_set("bare.json", tool("find", "")))
    assert (status, found["tools"], found["errors"], bool(found["advice"])) == (0, 1, [], True)
    status, found = run_json(capsys, "lint", tool_set("bad.json", tool("has space")))
    assert (status, [error["tool"] for error in found["errors"]]) == (1, ["has space"])
    assert run(capsys, "lint", "missing.json").status == 2


def test_lint_shows_the_rest_of_its_advice_on_request(files, capsys):
    many = tool_set("many.json", *(tool(f"t{n}", "") for n in range(9)))
    assert "--all" in run(capsys, "lint", many).out
    assert run(capsys, "lint", many, "--all").out.count("Has no description") == 9


@pytest.mark.parametrize(
    "arguments", [["lint", str(PAYROLL[0])], *([c, "--help"] for c in ("measure", "draft"))]
)
def test_lint_and_help_load_nothing_heavy(arguments):
    heavy = "{'anthropic', 'numpy'} & {*sys.modules}"
    code = f"import sys, toolcourse.cli as c; print(c.main({arguments}), {heavy})"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, errors="replace")
    assert done.stdout.splitlines()[-1] == "0 set()"


@pytest.mark.parametrize("options", [[], ["--both-orders"]])
def test_the_payroll_comparison_replays(capsys, options):
    arguments = ["measure", *PAYROLL, "--against", data_file("payroll_thin.json"), *options]
    status, found = run_json(capsys, *arguments)
    assert (status, found["backend"], len(found["rows"])) == (0, "replay", 20 * (1 + len(options)))
    assert found["hit_rate"] > found["against"]["hit_rate"]
    assert f"{found['fixed']} fixed, {found['broken']} broken" in run(capsys, *arguments).out


def test_json_has_a_row_for_each_call_in_request_order(files, capsys):
    status, found = run_json(capsys, "measure", *files, *LIVE, "--trials", 2, "--both-orders")
    assert (status, found["requests"], found["hit_rate"]) == (0, 4, 0.5)
    assert found["interval"] == pytest.approx([0.15, 0.85], abs=0.001)
    outcomes = ["hit", "hit", "wrong_tool", "no_call"]
    assert [row["outcome"] for row in found["rows"]] == [outcome for outcome in outcomes for _ in range(4)]


def test_the_text_gives_every_figure(files, capsys):
    out = " ".join(run(capsys, "measure", *files, *LIVE, "--trials", 2, "--both-orders").out.split())
    for figure in (
        "claude-haiku-5-5, live",
        "Hit rate 50% (2 of 4; 95% interval 15% to 85%)",
        "Baseline (always find) 75%",
        "8 hit, 4 wrong tool, 4 no call, 0 error",
        "Valid arguments 100% (12 of 12",
        "Same in every trial 100% (4 of 4",
        "Changed with the order 0% (0 of 4",
        "1,600 in, 320 out Cost $0.0003",
        "(1) find 4 4 4 (2) cancel . 4 .",
        "find 100% (4 of 4) 33% (4 of 12)",
        "Wrong tool Calls Expected Called Request 4 find cancel three: cancel",
        "No call Calls Expected Request The model said 4 find four: hello Hello.",
    ):
        assert figure in out


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--against", "missing.json"], "--against: missing.json"),
        (["--against", "rejected.json"], "rejected.json: the API would reject"),
        (["--against", "renamed.json"], "requests.csv, row 2"),
        (["--min-hit-rate", "85"], "write 0.85"),
        (["--min-hit-rate", "nan"], "from 0 to 1"),
        (["--min-success-rate", "-1"], "from 0 to 1"),
        (["--max-broken", "0"], "needs --against"),
        (["--json", "--markdown"], "Choose one"),
        (["--trials", "0"], "1 or more"),
        (["--system", "@missing.txt"], "missing.txt"),
        (["--system", "tools.json"], "write @tools.json"),
        (["--report", "tools.json"], "is an input"),
        (["--report", "./requests.csv"], "is an input"),
        (["--system", "@prompt.html", "--report", "prompt.html"], "is an input"),
        (["--report", "server.py"], "ends in .html"),
        (["--report", "folder.html"], "ends in .html"),
        (["--report", "tools.json/report.html"], "cannot be written"),
    ],
)
def test_bad_input_is_refused_before_any_call(files, api, capsys, options, words):
    tool_set("rejected.json", tool("find"), tool("cancel"), tool("has space"))
    tool_set("renamed.json", tool("search"), tool("cancel"))
    Path("prompt.html").write_text("Be brief.")
    Path("folder.html").mkdir()
    before = {path: path.read_bytes() for path in Path().glob("*.*") if path.is_file()}
    done = run(capsys, "measure", *files, *LIVE, *options)
    assert (done.status, done.out, api.requests) == (2, "", [])
    assert words in done.err
    assert before == {path: path.read_bytes() for path in before}


def test_a_system_prompt_is_text_or_a_file(files, api, capsys):
    Path("prompt.txt").write_bytes(b"\xef\xbb\xbfBe\r\nbrief.\r\n")
    for given, sent in (("long " * 999, "long " * 999), ("@prompt.txt", "Be\nbrief.")):
        assert run(capsys, "measure", *files, *LIVE, "--system", given).status == 0
        assert api.requests[-1]["system"] == sent


@pytest.mark.parametrize("batch", [[], ["--batch"]])
def test_one_estimate_covers_both_sets(files, api, capsys, batch):
    old = tool_set("old.json", tool("find", "Old."), tool("cancel"))
    done = run(capsys, "measure", *files, *LIVE, "--against", old, "--both-orders", "--trials", 2, *batch)
    assert (done.status, done.err.count("estimated"), len(api.requests)) == (0, 1, 32)
    assert "for 32 requests" in done.err
    assert len(api.batches) == len(batch)


def test_an_unchanged_set_is_paid_for_once(files, api, capsys):
    _, found = run_json(capsys, "measure", *files, *LIVE, "--against", files[0])
    assert (found["fixed"], found["broken"], found["p_value"], len(api.requests)) == (0, 0, 1, 4)


def test_an_against_column_follows_renames_merges_and_splits(files, capsys):
    old = tool_set("old.json", tool("search"), tool("lookup"), tool("cancel"))
    new = tool_set("new.json", tool("find"), tool("cancel"), tool("refund"))
    rows = [
        ("a: search", "find", "search"),
        ("b: find", "find", "Lookup | search"),
        ("c: cancel", "refund", "cancel"),
        ("d: cancel", "cancel", ""),
        ("e: refund", "refund", "none"),
    ]
    requests = table("moved.csv", rows, "request,expected,Against")
    _, found = run_json(capsys, "measure", new, requests, *LIVE, "--against", old)
    expected = [row["expected"] for row in found["against"]["rows"]]
    assert expected == ["search", "lookup|search", "cancel", "cancel", "none"]
    assert (found["fixed_requests"], found["broken_requests"]) == (["b: find"], ["a: search", "c: cancel"])
    assert run_json(capsys, "measure", new, requests, *LIVE)[1]["hit_rate"] == found["hit_rate"]


def test_a_gate_replays_committed_recordings_with_no_key(files, api, capsys, monkeypatch):
    assert run(capsys, "measure", *files, *LIVE, "--cassettes", "mine").status == 0
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    connections = api.connections
    gate = ["measure", *files, "--cassettes", "mine", "--min-hit-rate"]
    assert [run(capsys, *gate, minimum).status for minimum in (0, 0.5, 0.51)] == [0, 0, 1]
    tool_set(files[0], tool("find", "One word more."), tool("cancel"))
    done = run(capsys, *gate, 0)
    assert (done.status, api.connections) == (2, connections)
    assert "not recorded" in done.err


def test_a_rate_on_the_minimum_passes_despite_rounding():
    row = tc.Attempt(tc.Request("?", ()), 0, score=0.7 + 0.1)
    report = tc.Report((row,), Source("mock", "replay"))
    assert [bool(tc.gate(report, min_success_rate=least)) for least in (0.8, 0.8001)] == [True, False]


BRANCH = {"type": "object", "properties": {"name": {"type": "string"}, "force": {"type": "boolean"}}}
SENT = {"right": {"name": "main", "force": True}, "wrong": {"name": "dev"}, "lacking": {}}


@pytest.fixture
def branches(files, api):
    """Four hits, of which one has the right arguments, and a tool that is missed."""
    sent = SENT | {"invalid": {"name": "main", "force": "yes"}, "other": {"name": "main"}}
    api.reply = lambda body: message(call("switch", **sent[asked(body)]))
    rows = [(words, "cancel" if words == "other" else "switch", '{"name": "main"}') for words in sent]
    tools = tool_set("git.json", tool("switch") | {"input_schema": BRANCH}, tool("cancel"))
    return ["measure", tools, table("git.csv", rows, "request,expected,arguments"), *LIVE]


def test_arguments_are_scored_beside_the_choice_with_misses_by_field(branches, capsys):
    _, found = run_json(capsys, *branches)
    assert (found["hit_rate"], found["success_rate"], found["misses_by_field"]) == (
        0.8,
        0.2,
        {"switch.name": 2},
    )
    assert [row["success"] for row in found["rows"]] == [True, False, False, False, False]
    assert 'switch.name is "dev", where "main" was expected.' in run(capsys, *branches).out


@pytest.mark.parametrize(
    ("options", "failed"),
    [
        (["--min-success-rate", 0.2, "--min-hit-rate", 0.8, "--min-per-tool", 0], []),
        (["--min-success-rate", 0.21, "--min-hit-rate", 0.8], ["min_success_rate"]),
        (["--min-per-tool", 0.1], ["min_per_tool"]),
    ],
)
def test_each_gate(branches, capsys, options, failed):
    status, found = run_json(capsys, *branches, *options)
    assert (status, found["gate"]["failed"]) == (len(failed), failed)


def test_a_request_that_loses_its_tool_or_only_its_arguments_is_broken(branches, api, capsys):
    old = tool_set("old.json", tool("switch", "Old.") | {"input_schema": BRANCH}, tool("cancel"))
    worse = api.reply
    api.reply = lambda b: (
        message(call("cancel" if asked(b) == "other" else "switch", name="main"))
        if "Old." in str(b)
        else worse(b)
    )
    status, found = run_json(capsys, *branches, "--against", old, "--max-broken", 3)
    assert (status, found["broken"], found["broken_arguments"]) == (1, 1, ["wrong", "lacking", "invalid"])
    assert run(capsys, *branches, "--against", old, "--max-broken", 4).status == 0


def test_instructions_reach_the_model_and_confusion_across_servers_is_counted(files, api, capsys):
    servers = {"a__find": "a", "a__list": "a", "b__find": "b"}
    write_toolset("both.json", ToolSet(list(map(tool, servers)), "Be kind.", servers=servers))
    rows = [(f"Use {name}", "a__find") for name in servers]
    arguments = ["measure", "both.json", table("both.csv", rows), *LIVE, "--system", "Mine."]
    assert run_json(capsys, *arguments)[1]["across_servers"] == [{"expected": "a", "called": "b", "count": 1}]
    assert "Confusion across servers" in run(capsys, *arguments).out
    assert {body["system"] for body in api.requests} == {"Mine.\n\nBe kind."}


@pytest.mark.parametrize(
    ("fault", "statuses"),
    [
        (failure(500), (2, 2)),
        (failure(400), (2, 2)),
        (message({"type": "text", "text": None}), (2, 2)),
        (message(call("find"), stop_reason="max_tokens"), (0, 1)),
        (message(stop_reason="refusal"), (0, 1)),
        (message(stop_reason="content_filter"), (0, 1)),
    ],
)
def test_errors_are_left_out_of_the_rate_shown_and_never_pass(files, api, capsys, fault, statuses):
    api.reply = lambda body: fault if asked(body).startswith(("three", "four")) else by_last_word(body)
    plain, gated = (run(capsys, "measure", *files, *LIVE, *o) for o in ([], ["--json", "--min-hit-rate", 0]))
    found = json.loads(gated.out)
    assert ((plain.status, gated.status), found["hit_rate"], found["gate"]["passed"]) == (statuses, 1, False)
    assert [row["outcome"] for row in found["rows"]] == ["hit", "hit", "error", "error"]
    assert all("2 attempts ended in an error" in shown for shown in (plain.out, gated.err))
    assert ("--resume" in plain.err) == (plain.status == 2)


def test_a_fault_of_our_own_is_never_taken_for_a_failed_gate(files, capsys, monkeypatch):
    monkeypatch.setattr("toolcourse.views.findings.measured", lambda *_: 1 / 0)
    done = run(capsys, "measure", *files, *LIVE, "--min-hit-rate", 0)
    assert (done.status, "ZeroDivisionError" in done.err) == (2, True)


def test_an_error_in_the_earlier_set_fails_the_gate_too(files, api, capsys):
    old = tool_set("old.json", tool("find", "Old."), tool("cancel"))
    api.reply = lambda b: REFUSAL if "Old." in str(b) and "one" in asked(b) else by_last_word(b)
    done = run(capsys, "measure", *files, *LIVE, "--against", old, "--min-hit-rate", 0)
    assert done.status == 1
    assert all(words in done.out for words in ("Errors of the earlier set", "no test, because of 1 error"))


def test_429_and_529_are_retried(files, api, capsys):
    tries = Counter()

    def busy_at_first(body):
        tries[asked(body)] += 1
        return {1: failure(429), 2: failure(529)}.get(tries[asked(body)]) or by_last_word(body)

    api.reply = busy_at_first
    _, found = run_json(capsys, "measure", *files, *LIVE)
    assert (found["outcomes"]["error"], found["hit_rate"], len(api.requests)) == (0, 0.5, 12)


def test_the_cap_holds_and_resume_pays_only_for_the_rest(files, api, capsys):
    usage = {"input_tokens": 1000, "output_tokens": 4000}  # $0.0021 a reply
    api.reply = lambda body: message(call("find"), usage=usage)
    many = ["measure", files[0], table("many.csv", [(f"r{n}", "find") for n in range(40)]), *LIVE]
    assert run(capsys, *many, "--max-cost", 0.02).status == 2
    assert 0 < len(api.requests) * 0.0021 <= 0.02
    assert run(capsys, *many, "--resume").status == 0
    assert len(api.requests) == 40


def test_a_real_mcp_server_is_measured_and_drilled_and_never_called(files, api, capsys, tmp_path):
    pytest.importorskip("mcp")
    log = tmp_path / "called"
    server = "mcp:" + shlex.join(
        [f"CALL_LOG={log}", sys.executable, str(Path(__file__).with_name("mcp_server.py"))]
    )
    rows = [("Where? track_parcel", "track_parcel"), ("Heavy? cancel_delivery", "parcel_weight")]
    requests = table("parcels.csv", rows)
    _, found = run_json(capsys, "measure", server, requests, *LIVE)
    assert [row["outcome"] for row in found["rows"]] == ["hit", "wrong_tool"]
    assert (len(api.requests[0]["tools"]), found["valid_arguments"]["count"]) == (3, 0)
    assert run_json(capsys, "drill", server, requests, *LIVE)[1]["drilled"] == 2
    assert not log.exists()


def test_a_remote_ref_is_never_fetched(files, api, capsys):
    with closing(MockAPI()) as elsewhere:
        schema = {"type": "object", "properties": {"q": {"$ref": f"{elsewhere.url}/schema.json"}}}
        tool_set(files[0], tool("find") | {"input_schema": schema}, tool("cancel"))
        api.reply = lambda body: message(call("find", q=1))
        assert [run(capsys, "lint", files[0]).status, run(capsys, "measure", *files, *LIVE).status] == [0, 0]
        assert elsewhere.connections == 0


def test_users_and_models_text_stays_text(files, api, capsys):
    tools = tool_set("odd.json", tool("find", HOSTILE), tool("cancel", HOSTILE))
    replies = [message(text(HOSTILE)), message(call(HOSTILE)), failure(400, HOSTILE), message(call("find"))]
    api.reply = lambda body: replies[int(asked(body)[0])] if "Old." not in str(body) else replies[3]
    Path("odd.jsonl").write_text(
        "\n".join(json.dumps({"request": f"{n}{HOSTILE}", "expected": "find"}) for n in range(4))
    )
    old = tool_set("old.json", tool("find", "Old."))
    done = run(capsys, "measure", tools, "odd.jsonl", *LIVE, "--against", old, "--report", "out/report.html")
    assert_inert(done, Path("out/report.html"), status=2)
    summary = run(capsys, "measure", tools, "odd.jsonl", *LIVE, "--against", old, "--markdown").out
    inline = [
        t for block in MarkdownIt("gfm-like", {"linkify": False}).parse(summary) for t in block.children or ()
    ]
    assert {token.type for token in inline} <= {"text", "code_inline", "strong_open", "strong_close"}
    assert any("<script>" in token.content for token in inline)
    assert not any("script" in t.content or "@" in t.content for t in inline if t.type == "text")


def test_a_large_run_stays_readable(files, api, capsys):
    tools = tool_set("big.json", *(tool(f"t{n}") for n in range(40)))
    requests = table("big.csv", [(f"r{n}: t{(n + n % 2) % 30}", f"t{n % 30}") for n in range(60)])
    out = run(capsys, "measure", tools, requests, *LIVE).out
    assert len(out.splitlines()) < 80
    assert "and 18 more" in out
    assert "untested: 10" in out
