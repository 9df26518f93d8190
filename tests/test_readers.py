import csv
import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook, load_workbook

from toolcourse.api.rules import tool_errors
from toolcourse.base import InputError
from toolcourse.toolsets.files import read_list, read_text
from toolcourse.toolsets.limits import MAX_BYTES, MAX_ROWS, MAX_TOOLS, MAX_UNPACKED
from toolcourse.toolsets.requests import Request, parse_requests, read_requests, write_requests
from toolcourse.toolsets.tools import read_tools, read_toolset

OUTSIDE = Path(__file__).parents[2] / "shared/outside"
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
    "excel.csv": CLEAN.encode("cp1252"),
    "unicode.txt": "\r\n".join("\t".join(row) for row in GRID).encode("utf-16"),
    "prompt.csv": CLEAN.replace("request,expected", "Prompt,Tool"),
    "query.csv": CLEAN.replace("request,", "query,"),
    "comments.json": "// Mine\n" + json.dumps(RECORDS)[:-1] + ", /* more later */ ]",
    "comments.yaml": yaml.safe_dump(RECORDS).replace("clear", "clear # sure").replace("Why", "Why  #2"),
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
    "split.csv": ("id,expected,request,notes\n1,run_status,Hello, is it ready?", "row 2.*run on into"),
    "split_first.csv": ("request,notes,expected\nHello, is it ready?,none", "row 2.*run on into"),
    "thousand.csv": ("expected,request,notes\nrun_status,Pay 1,000 people", "row 2.*run on into"),
    "merged.csv": (CLEAN + '"More,run_status,\nA 5",run_checks,', "row 5: a quote seems to be left open"),
    "hash.yaml": ("- request: Where is #1042?\n  expected: none", "line 1: a # starts a comment"),
    "hash_spaced.yaml": ("- expected: none\n  request: Où is the # of it?", "line 2: a # starts a comment"),
    "hash_first.yaml": ("- expected: none\n  request: Hi\n  tag: #red", "line 3: a # starts a comment"),
    "flow.yaml": ("- {expected: none, request: Hello, there}", "line 1: a comma"),
    "formula.xlsx": (workbook([*GRID, ["=A2", "=B2"]]), "row 5: a formula has no saved value"),
    "arguments.csv": ("request,expected,arguments\na,run_status,id=5", "row 2, `arguments`: not valid JSON"),
    "arguments.json": ('[{"request": "a", "expected": "run_status", "arguments": [1]}]', "a JSON object"),
    "idle.json": ('[{"request": "a", "expected": "none", "arguments": {"id": 1}}]', "expects no call"),
    "history.json": ('[{"request": "a", "expected": "none", "history": ["Hi"]}]', "in `history`"),
    "russian.csv": ("request,expected\nГде заказ,none".encode("cp1251"), "encoding cannot be told"),
    "damaged.csv": (CLEAN.encode() + b"\xa3,none,", "encoding cannot be told"),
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


@pytest.mark.parametrize(
    "row", ["1, run_status, Hello, seen twice", '1,run_status,"Hello", seen twice', "1,run_status,Hello,seen"]
)
def test_spaces_after_commas_are_no_shift(row):
    assert parse_requests(f"id,expected,request,notes\n{row}")[0].text == "Hello"


def test_spaces_after_commas_are_no_shift_when_the_request_comes_first():
    assert parse_requests("request, notes, expected\nHello, seen twice, none")[0].text == "Hello"


def test_another_word_for_a_column_stays_a_tag_beside_the_column():
    [request] = parse_requests("request,query,expected,tool\na,b,none,c")
    assert request == Request("a", (), {"query": "b", "tool": "c"})


@pytest.mark.parametrize(
    ("sheets", "words"),
    [
        ([GRID, GRID[1:]], 'sheet "Sheet2" was left out'),
        ([[GRID[1], *GRID]], "rows [1] were left out"),
        ([[*GRID[:3], [*GRID[3], None, "More", "none"]]], "rows [4], cells with no heading"),
    ],
)
def test_what_a_workbook_leaves_out_is_said(saved, caplog, sheets, words):
    assert read_requests(saved("t.xlsx", workbook(*sheets)), TOOLS) == WANTED
    assert words in caplog.text


def test_only_a_guessed_encoding_is_mentioned(saved, caplog):
    read_text(saved("t.csv", CLEAN))
    assert not caplog.text
    assert read_text(saved("t.csv", "Où est le n° 5 – merci".encode("cp1252"))) == "Où est le n° 5 – merci"
    assert "Windows" in caplog.text


@given(
    st.text(st.characters(codec="utf-8", min_codepoint=1)), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])
)
def test_unicode_is_never_taken_for_something_else(tmp_path_factory, text, encoding):
    path = tmp_path_factory.getbasetemp() / "unicode.txt"
    path.write_bytes(f"request,expected\n{text}".encode(encoding))
    assert read_text(path) == f"request,expected\n{text}"


EARLIER = ({"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello."})
AWKWARD = ["=1+1", "+44 20", "-5 days", "@home", "'=quoted", "'tis", "1e3", "NO", "Order #5, Zoë", 'a "b"\nc']


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".yaml"])
def test_a_written_table_is_marked_reads_back_and_replaces_nothing(tmp_path, suffix):
    mark = {"kind": "=A1", "written_by": "model: m"}
    requests = [Request(text, ("run_status",), mark, {"id": text}) for text in AWKWARD]
    requests += [Request("Bye", (), mark, None, EARLIER), Request("Why", ("run_status", "run_checks"), mark)]
    unmarked = [replace(request, tags={"kind": "=A1"}) for request in requests]
    write_requests(tmp_path / f"t{suffix}", unmarked, written_by="m")
    with pytest.raises(InputError, match="never replaced"):
        write_requests(tmp_path / f"t{suffix}", WANTED)
    assert read_requests(tmp_path / f"t{suffix}", TOOLS) == requests


def test_a_written_table_holds_no_formula(tmp_path):
    for name in ("t.csv", "t.xlsx"):
        write_requests(tmp_path / name, [Request(text, ()) for text in AWKWARD])
    rows = list(csv.reader(io.StringIO((tmp_path / "t.csv").read_text("utf-8-sig"))))
    assert len(rows) == len(AWKWARD) + 1 and not [row for row in rows if row[0][0] in "=+-@"]
    assert {cell.data_type for cell in load_workbook(tmp_path / "t.xlsx").active["A"]} == {"s"}


def test_a_list_may_be_under_a_key_or_one_object_alone(saved):
    task = {"request": "a", "calls": [{"tool": "b"}]}
    for data in ([task], {"version": 1, "tasks": [task]}, task):
        path = saved("t.json", json.dumps(data))
        assert read_list(path, "task", key="request") == [(f"{path}, task 1", task)]
    with pytest.raises(InputError, match="expected one list"):
        read_list(saved("t.json", json.dumps({"easy": [task], "hard": [task]})), "task")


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
CAPITALS = {"type": "OBJECT", "properties": {"id": {"type": "STRING"}}}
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
        {
            "toolConfig": {
                "tools": [{"toolSpec": MCP | {"inputSchema": {"json": SCHEMA}}}, {"cachePoint": {}}]
            }
        },
        {"tools": [{"functionDeclarations": [FUNCTION | {"parameters": CAPITALS}]}]},
        {"function_declarations": [FUNCTION]},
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


def test_dotted_mcp_names_are_sent_as_the_api_allows_and_typed_either_way():
    named = [("git.log", "Not for git.show."), ("git.show", "x"), ("a.b", "x"), ("a_b", "x")]
    toolset = read_toolset([MCP | {"name": name, "description": text} for name, text in named])
    assert not tool_errors(toolset.tools)
    assert toolset.tools[0] == STATUS | {"name": "git_log", "description": "Not for git_show."}
    assert sorted(toolset.renamed.values()) == ["a.b", "git.log", "git.show"]
    assert parse_requests("request,expected\na,git.log|git_show", toolset.tools)[0].expected == (
        "git_log",
        "git_show",
    )
    assert tool_errors(read_tools([STATUS | {"name": "git.log"}]))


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
    "comma.yaml": ("- {name: a, description: Brakes, tyre or chain., input_schema: {}}", "line 1: a comma"),
    "colon.yaml": ("- {name: a, description: A date, for example: today, input_schema: {}}", "a comma"),
    "newer.json": ('{"toolset_format": 2, "tools": []}', "newer version"),
    "server.py": ("raise SystemExit\nfrom mcp.server import MCPServer\ndef helper(): ...", "mcp:python"),
    "by_hand.py": ("def helper(method): return method == 'tools/list'", "mcp:python"),
    "chain.py": ("from absent import tool\n@tool\ndef find(): ...\ndef helper(): ...", "@tool.*:TOOLS"),
    "agent.py": ("from app import app\n@app.tool(name='a')\ndef find(): ...", "@app.tool"),
    "objects.py": ("class StructuredTool: ...\nT = [StructuredTool()]\ndef helper(): ...", "framework"),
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


def test_the_sdks_decorator_is_known_under_another_name(saved):
    text = "from anthropic import beta_tool as tool\n@tool\ndef ping(host: str): ...\ndef helper(): ..."
    assert [each["name"] for each in read_tools(saved("t.py", text))] == ["ping"]


def test_lists_mix_functions_and_dicts():
    def ping(host: str): ...
    def odd(stream: io.StringIO): ...

    assert [tool["name"] for tool in read_tools([ping, STATUS])] == ["ping", "run_status"]
    with pytest.raises(InputError, match="odd cannot be a tool"):
        read_tools([odd])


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
