import asyncio
import csv
import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from toolcourse.api.rules import tool_errors
from toolcourse.base import InputError
from toolcourse.toolsets.limits import MAX_BYTES, MAX_ROWS, MAX_TOOLS, MAX_UNPACKED
from toolcourse.toolsets.requests import Request, parse_requests, read_requests
from toolcourse.toolsets.tools import read_hints, read_tools

OUTSIDE = Path(__file__).parents[2] / "shared/outside"
SERVER = Path(__file__).with_name("mcp_server.py")
SCHEMA = {"type": "object", "properties": {"id": {"type": "string"}}}
STATUS = {"name": "run_status", "description": "Verdict.", "input_schema": SCHEMA}
TOOLS = [STATUS, STATUS | {"name": "run_checks"}]
WANTED = [
    Request("Is it ready, Zoë?", ("run_status",), {"kind": "clear"}),
    Request("Why", ("run_status", "run_checks"), {"kind": "vague"}),
    Request("Hello", (), {"kind": ""}),
]
RECORDS = [{"Request": r.text, "expected": list(r.expected), "kind": r.tags["kind"] or None} for r in WANTED]
CLEAN = """request,expected,kind
"Is it ready, Zoë?",run_status,clear
Why,run_status|run_checks,vague
Hello,none,
"""


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def workbook(*sheets):
    book, data = Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(data)
    return data.getvalue()


GRID = list(csv.reader(CLEAN.splitlines()))
TABLES = {
    "clean.csv": CLEAN,
    "windows.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title.csv": '"Our, requests\n\n' + CLEAN.replace("\nWhy", "\n,,\n\nWhy"),
    "case.csv": CLEAN.replace("request,expected", " Request , EXPECTED tool").replace("run_s", " Run_S"),
    "short.csv": CLEAN.replace("none,", "NONE"),
    "or.csv": CLEAN.replace("|", " or "),
    "commas.csv": CLEAN.replace("run_status|run_checks", '"run_status, run_checks"'),
    "semicolons.csv": "\n".join(";".join(row) for row in GRID),
    "tabs.tsv": "\n".join("\t".join(row) for row in GRID).replace("|", ";"),
    "book.xlsx": workbook([["Notes"]], [["Title"], [], *([None, *row] for row in GRID)]),
    "list.json": json.dumps(RECORDS),
    "wrapped.json": json.dumps({"requests": RECORDS}),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
}


@pytest.mark.parametrize("name", TABLES)
def test_every_way_of_saving_gives_the_same_requests(saved, name):
    assert read_requests(saved(name, TABLES[name]), TOOLS) == WANTED


BAD_TABLES = {
    "blank.csv": (CLEAN + "More,,clear", "row 5: `expected` is blank"),
    "unknown.csv": (CLEAN + "More,run_stats,clear", 'row 5.*Did you mean "run_status"'),
    "comma.csv": (CLEAN + "Well, more,run_status,clear", "row 5: more cells"),
    "comma_blank_tag.csv": (CLEAN + "More,run_status,run_checks,", "row 5: more cells"),
    "comma_no_tag.csv": (CLEAN + "More,run_status,run_checks", "row 5: a tool name has slipped"),
    "quote.csv": (CLEAN + '"More,run_status,\n"Again",none,', "row 5: a quote"),
    "both.csv": (CLEAN + "More,none|run_status,", "row 5.*both"),
    "no_text.csv": (CLEAN + ",run_status,", "row 5: `request`"),
    "no_header.csv": ("Why,run_status", "no header row"),
    "no_rows.csv": ("request,expected\n", "no requests"),
    "twice.csv": ("request,expected,Expected\na,b,c", "two columns"),
    "wide.csv": ("request,expected" + ",x" * 200, "limit of 200 columns"),
    "empty.csv": ("", "empty"),
    "null.json": ('[{"request": "a", "expected": null}]', "row 1: `expected` is blank"),
    "number.json": ('[{"request": "a", "expected": 0}]', "row 1: `expected` must be"),
    "cut.jsonl": ('{"request": "a", "expected": "none"}\n{"requ', "row 2: not valid JSON"),
    "sheets.xlsx": (workbook(GRID, GRID), "each hold"),
    "damaged.xlsx": (workbook(GRID)[:900], "not a readable workbook"),
    "long.csv": ("request,expected\n" + "a,none\n" * (MAX_ROWS + 1), "limit of 100,000 rows"),
}


@pytest.mark.parametrize("name", BAD_TABLES)
def test_a_bad_table_is_refused_with_file_row_and_cause(saved, name):
    content, words = BAD_TABLES[name]
    with pytest.raises(InputError, match=f"{name}.*{words}"):
        read_requests(saved(name, content), TOOLS)


def test_a_shift_is_caught_without_a_tool_set():
    with pytest.raises(InputError, match=r"row 5.*double quotes"):
        parse_requests(CLEAN + "Hello, is it ready?,run_status")


def test_names_that_differ_only_in_case_must_be_exact():
    tools = [{"name": "Find"}, {"name": "find"}]
    assert parse_requests("request,expected\na,Find", tools)[0].expected == ("Find",)
    with pytest.raises(InputError, match="exact name"):
        parse_requests("request,expected\na,FIND", tools)


@given(st.lists(st.text('ab,;|"\t\n é=', min_size=1).filter(str.strip), min_size=1), st.sampled_from(",;\t"))
def test_any_request_text_survives_csv(texts, separator):
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows([("request", "expected"), *((t, "none") for t in texts)])
    assert [request.text for request in parse_requests(out.getvalue())] == [text.strip() for text in texts]


FUNCTION = {"name": "run_status", "description": "Verdict.", "parameters": SCHEMA}
MCP = {"name": "run_status", "description": "Verdict.", "inputSchema": SCHEMA, "title": "x", "meta": None}


@pytest.mark.parametrize(
    "data",
    [
        [STATUS],
        STATUS,
        {"model": "m", "tools": [STATUS]},
        [{"type": "function", "function": FUNCTION}],
        [{"type": "function", "strict": None, **FUNCTION}],
        {"functions": [FUNCTION]},
        {"jsonrpc": "2.0", "result": {"tools": [MCP]}},
    ],
)
def test_every_shape_gives_the_same_tool(saved, data):
    assert read_tools(saved("t.json", "\ufeff" + json.dumps(data))) == [STATUS]
    assert read_tools(saved("t.yaml", yaml.safe_dump(data))) == [STATUS]
    assert read_tools(data) == [STATUS]


def test_anthropic_fields_and_invalid_definitions_are_kept():
    extras = {"strict": True, "input_examples": [{}], "defer_loading": False, "type": "custom"}
    extras |= {"cache_control": {"type": "ephemeral"}, "allowed_callers": ["direct"]}
    tools = [STATUS | extras, {"name": "a b"}, {"type": "web_search_20250305", "name": "w", "max_uses": 1}]
    assert read_tools(tools) == tools


def test_an_openai_function_may_have_no_parameters():
    assert not tool_errors(read_tools([{"type": "function", "function": {"name": "ping"}}]))


def test_yaml_scalars_stay_as_written_and_merges_work(saved):
    text = "- &a {name: a, input_schema: {enum: [NO, on, 2026-04-17, 12:30, 007, 1e3, true]}}"
    tool = read_tools(saved("t.yml", text + "\n- {<<: *a, name: b}"))[1]
    assert tool == {
        "name": "b",
        "input_schema": {"enum": ["NO", "on", "2026-04-17", "12:30", "007", 1000, True]},
    }


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
BAD_SETS = {
    "cut.json": ('[{"name": ', "not valid JSON.*line"),
    "twice.json": ('[{"name": "a", "name": "b"}]', "twice"),
    "twice.yaml": ("- name: a\n  name: b", "twice"),
    "nan.json": ('[{"input_schema": NaN}]', "JSON cannot carry"),
    "none.json": ("[]", "no tools"),
    "other.json": ('{"other": {}}', "expected a list of tools"),
    "names.json": ('["a"]', "tool 1"),
    "prose.json": ('[{"name": "a", "arguments": []}]', "no tool has a JSON Schema"),
    "deep.json": ("[" * 65 + "]" * 65, "64 levels"),
    "deeper.json": ("[" * 100_000, "64 levels"),
    "deep.yaml": ("[" * 65 + "]" * 65, "64 levels"),
    "deeper.yaml": ("- " * 100_000, "64 levels|nesting depth"),
    "loop.yaml": ("&a [*a, *a]", "64 levels"),
    "bomb.yaml": (BOMB, "aliases expanded"),
    "code.yaml": ("!!python/name:os.getcwd", "cannot be read as YAML"),
    "many.json": (json.dumps([{}] * (MAX_TOOLS + 1)), "limit of 5,000"),
    "raises.py": ("raise SystemExit(3)", "raised SystemExit"),
    "bare.py": ("X = 1", "no public function"),
}


@pytest.mark.parametrize("name", BAD_SETS)
def test_a_bad_tool_set_is_refused(saved, name):
    content, words = BAD_SETS[name]
    with pytest.raises(InputError, match=f"{name}.*{words}"):
        read_tools(saved(name, content))


def test_missing_and_oversized_files(saved, tmp_path):
    with pytest.raises(InputError, match="cannot be read"):
        read_tools(tmp_path / "gone.json")
    with pytest.raises(InputError, match="limit of 20 MB"):
        read_tools(saved("big.json", b" " * (MAX_BYTES + 1)))
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w") as archive:
        archive.writestr("part", "x")
        archive.getinfo("part").file_size = MAX_UNPACKED + 1
    with pytest.raises(InputError, match="unpacks to more"):
        read_requests(tmp_path / "bomb.xlsx")


PYTHON = '''
from __future__ import annotations
from os.path import join
from typing import Literal
print("loading")

def weigh(parcel: str, unit: Literal["g", "kg"] = "g") -> str:
    """Weigh a parcel.

    Args:
        parcel: The number on the label.
    """
    raise AssertionError("called")

async def track(parcel: str) -> str: ...
def _helper(): ...
BOTH = [track, weigh]
'''


def test_python_files(saved, capsys):
    path = saved("my tools.PY", PYTHON)
    weigh, track = read_tools(path)
    assert weigh["description"] == "Weigh a parcel."
    assert weigh["input_schema"]["properties"]["parcel"]["description"] == "The number on the label."
    assert weigh["input_schema"]["properties"]["unit"]["enum"] == ["g", "kg"]
    assert read_tools(f"{path}:track,weigh") == read_tools(f"{path}:BOTH") == [track, weigh]
    assert capsys.readouterr().out == ""
    with pytest.raises(InputError, match="does not define lose"):
        read_tools(f"{path}:lose")


def test_decorated_functions_are_preferred(saved):
    text = PYTHON + "from anthropic import beta_tool\nweigh = beta_tool(weigh, strict=True)"
    assert [(t["name"], t["strict"]) for t in read_tools(saved("t.py", text))] == [("weigh", True)]


def test_lists_mix_functions_and_dicts():
    def ping(host: str): ...
    def odd(stream: io.StringIO): ...

    assert [tool["name"] for tool in read_tools([ping, STATUS])] == ["ping", "run_status"]
    with pytest.raises(InputError, match="odd cannot be a tool"):
        read_tools([odd])


NAMES = ["track_parcel", "parcel_weight", "cancel_delivery"]
COMMAND = f'"{sys.executable}" "{SERVER}"'


def test_mcp_over_stdio_from_inside_an_event_loop(tmp_path):
    pytest.importorskip("mcp")

    async def as_in_a_notebook():
        return read_tools(f'mcp:PREFIX=x_ CALL_LOG="{tmp_path / "called"}" {COMMAND} stdio', timeout=120)

    tools = asyncio.run(as_in_a_notebook())
    assert [tool["name"] for tool in tools] == [f"x_{name}" for name in NAMES]
    assert not tool_errors(tools)
    assert not (tmp_path / "called").exists()


def test_mcp_over_http():
    pytest.importorskip("mcp")
    with subprocess.Popen([sys.executable, SERVER, "http"], stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            assert [tool["name"] for tool in read_tools(url)] == NAMES
            assert read_hints(url)["cancel_delivery"] == {"readOnlyHint": False}
            with pytest.raises(InputError, match="did not list its tools") as refusal:
                read_tools(f"{url}/wrong?token=hush")
            assert "hush" not in str(refusal.value)
        finally:
            server.kill()


@pytest.mark.parametrize(
    ("command", "timeout", "words"),
    [
        (f"{COMMAND} silent", 0.3, "no answer in 0.3 s"),
        (f"{COMMAND} circle", 120, "circle"),
        (f'"{sys.executable}" -c "raise SystemExit(\'no token\')"', 120, "no token"),
        ("no-such-program-here", 120, "no-such-program-here"),
        ("", 120, "no command"),
    ],
    ids=["silent", "circle", "exits", "missing", "blank"],
)
def test_a_broken_mcp_server_gets_a_message(command, timeout, words):
    pytest.importorskip("mcp")
    with pytest.raises(InputError, match=words):
        read_tools(f"mcp:{command}", timeout)


@pytest.mark.skipif(not OUTSIDE.is_dir(), reason="the public data is absent")
def test_real_tool_sets():
    with pytest.raises(InputError, match="no tool has a JSON Schema"):
        read_tools(OUTSIDE / "toolsets/docker_registry_buildkite.json")
    paths = [path for path in (OUTSIDE / "toolsets").glob("*.json") if "buildkite" not in path.name]
    assert len(paths) == 5
    for path in paths:
        raw, tools = json.loads(path.read_bytes()), read_tools(path)
        assert len(tools) == len(raw["tools"] if isinstance(raw, dict) else raw)
        assert {f.tool for f in tool_errors(tools)} == {t["name"] for t in tools if t["input_schema"] == {}}
