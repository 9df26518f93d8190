import json

import pytest

from scripted_server import entry, tool
from tool_commands import run, run_json
from toolcourse.base import InputError
from toolcourse.evals.probe import HUGE, faults_of, probe
from toolcourse.toolsets.calls import ListedCall
from toolcourse.toolsets.results import Result

SUCCESSES = {
    "huge": ["x" * (HUGE + 1)],
    "empty": [
        *("", " \n", "[]", "{}", "null", '""', "Unstaged changes:\n", '{"result": []}'),
        '{"items": [], "total": 0, "page": 1, "status": "ok", "next_cursor": null}',
    ],
    "disguised-failure": [
        *("Error: no such bed", "ERROR", "fatal: bad revision", "Failed to connect", "KeyError: 'id'"),
        *("An error occurred: timeout", "HTTP 503", "404 Not Found", "Traceback (most recent call last):"),
        *(
            '{"error": "timeout"}',
            '{"ok": false}',
            '{"status": "error", "message": "Down."}',
            '{"status": 500}',
        ),
        *('{"errors": [{"message": "Down."}], "data": null}', '{"result": "Error: down"}'),
    ],
    None: [
        *("x" * HUGE, "0", "false", "No bed matched 'blue'.", "Error rates fell by 5%.", "500 roses"),
        *('{"balance": 0, "tags": []}', '{"count": 0}', '{"items": [], "note": "No bed matched."}'),
        *('{"error": null, "bed": 4}', '{"build": 7, "status": "failed"}', '{"success": true}'),
        '{"build": 7, "status": "failed", "error": "3 tests failed"}',
    ],
}
ERRORS = {
    "bare-error": ["", "failed", "'bed_id'", "Error executing tool find_bed", "Internal server error"],
    None: ["Bed 9 does not exist. Beds run from 1 to 8.", "Error executing tool find_bed: the pump is off"],
}


@pytest.mark.parametrize(
    ("text", "is_error", "rule"),
    [
        pytest.param(text, is_error, rule, id=text[:30])
        for is_error, texts in [(False, SUCCESSES), (True, ERRORS)]
        for rule in texts
        for text in texts[rule]
    ],
)
def test_a_result_is_judged_as_a_model_would_meet_it(text, is_error, rule):
    found = faults_of(ListedCall("find_bed", {}), Result(text, text, is_error))
    assert [fault.rule for fault in found] == [rule] * bool(rule)


def says(text, **more):
    return {"content": [{"type": "text", "text": text}]} | more


@pytest.fixture
def garden(tmp_path, monkeypatch):
    """A server in mcp.json. The fixture gives the calls that it has had."""
    monkeypatch.chdir(tmp_path)
    results = {
        "bed": says("Roses, key hush-hush \x1b[2J"),
        "seed": says(""),
        "photo": {"content": [{"type": "image", "data": "AAAA" * 20, "mimeType": "image/png"}]},
        "dig": says("Dug."),
        "unmarked": says("Done."),
        "slow": "hang",
        "crash": "exit",
    }
    tools = [tool(name) for name in ("bed", "seed", "photo", "gone", "slow", "crash")]
    tools += [tool("dig", read_only=False), tool("unmarked", annotations=None)]
    server = entry(*tools, results=results) | {"env": {"CALL_LOG": "log", "GARDEN_KEY": "hush-hush"}}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"garden": server}}))
    (tmp_path / "log").touch()
    return lambda: [json.loads(line)[:2] for line in (tmp_path / "log").read_text().splitlines()]


def test_only_the_listed_calls_are_made_and_a_fault_is_a_finding(garden, tmp_path, capsys):
    (tmp_path / "calls.yaml").write_text("- {tool: bed, arguments: {n: 1}}\n- tool: photo\n- tool: Seed")
    status, found = run_json(capsys, "probe", "mcp.json", "calls.yaml")
    assert garden() == [["bed", {"n": 1}], ["photo", {}], ["seed", {}]]
    assert (status, found["faults"], found["calls"][2]["faults"][0]["rule"]) == (1, 1, "empty")
    (tmp_path / "calls.yaml").write_text("tool: bed")
    done = run(capsys, "probe", "mcp.json", "calls.yaml")
    assert done.status == 0 and "Roses, key [hidden]" in done.out and "\x1b" not in done.out


@pytest.mark.parametrize("name", ["dig", "unmarked"])
def test_a_tool_not_marked_read_only_stops_every_call_until_it_is_allowed(garden, tmp_path, capsys, name):
    (tmp_path / "calls.json").write_text(json.dumps([{"tool": "bed"}, {"tool": name}]))
    done = run(capsys, "probe", "mcp.json", "calls.json", "--allow", "seed")
    assert (done.status, garden()) == (2, []) and name in done.err and "--allow" in done.err
    assert run(capsys, "probe", "mcp.json", "calls.json", "--allow", f"seed,{name}").status == 0
    assert garden() == [["bed", {}], [name, {}]]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ({"tool": "beds"}, 'Did you mean "bed"'),
        ({"tool": "bed", "argument": {}}, "expected `tool`"),
        ({"tool": "bed", "arguments": [1]}, "a JSON object"),
    ],
)
def test_a_mistyped_call_stops_them_all(garden, call, words):
    with pytest.raises(InputError, match=f"Call 2.*{words}"):
        probe("mcp.json", [{"tool": "bed"}, call])
    assert not garden()


def test_a_request_table_gives_its_read_only_calls_once_each(garden, tmp_path, caplog):
    rows = ['a,bed,{"n": 1}', 'b,bed,{"n": 1}', "c,dig,", "d,none,", "e,bed|seed,"]
    (tmp_path / "t.csv").write_text("\n".join(["request,expected,arguments", *rows]))
    assert len(probe("mcp.json", "t.csv").calls) == 1
    assert garden() == [["bed", {"n": 1}]] and "dig" in caplog.text


def test_a_call_with_no_result_is_reported_and_the_rest_go_on(garden):
    calls = [{"tool": name} for name in ("gone", "slow", "bed", "crash", "bed")]
    report = probe("mcp.json", calls, timeout=5)
    assert [[fault.rule for fault in call.faults] for call in report.calls] == [
        *[["no-result"]] * 2,
        [],
        *[["no-result"]] * 2,
    ]


def test_functions_are_called_only_when_allowed_and_a_bad_call_should_fail():
    def find(bed: int) -> list:
        if bed < 0:
            raise TimeoutError
        return []

    async def price(bed: int) -> dict:
        return {"pounds": 4}

    calls = [{"tool": "find", "arguments": {"bed": n}} for n in (1, -1)]
    calls += [{"tool": "price", "arguments": {"bed": 99}, "fails": fails} for fails in (False, True)]
    with pytest.raises(InputError, match="not marked read-only"):
        probe([find, price], calls)
    report = probe([find, price], calls, allow=["find", "price"])
    assert [fault.rule for fault in report.faults] == ["empty", "bare-error", "disguised-failure"]
    assert report.calls[2].start == '{"pounds":4}'


def test_definitions_alone_cannot_be_probed():
    with pytest.raises(InputError, match="cannot be called"):
        probe([tool("bed")], [{"tool": "bed"}])
