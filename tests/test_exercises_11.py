"""Notebook 11: its exercises, its data, and the cells that only Claude can run."""

import json
import re
from pathlib import Path

import pytest

import toolcourse as tc
from exercise_checks import assert_judged
from mock_api import call, message, text
from toolcourse.api.rules import tool_errors
from toolcourse.paths import data_file

NOTEBOOK = Path(__file__).parents[1] / "notebooks/11_tool_sets_at_scale.ipynb"
WIRE = Path(__file__).parents[2] / "shared/outside/wire"
GOOD = "Says how many days of leave, holiday, vacation or time off are left."
CODE = "code_execution_20260120"


@pytest.mark.parametrize(
    ("description", "status", "words"),
    [
        (GOOD, "correct", ""),
        ("Gets the days of leave that an employee has left.", "incorrect", "holiday is remaining"),
        ("Gets the days of leave or holiday that are left.", "incorrect", "vacation"),
        (GOOD + " Who is away this month? Who is away this month? Who is away?", "incorrect", "ahead of"),
        (GOOD * 4, "incorrect", "the limit is 40"),
        (7, "incorrect", "string"),
    ],
)
def test_balance_description(description, status, words):
    assert_judged("11.balance_description", f"balance_description = {description!r}", status, words)


WITH_SEARCH = """
def with_search(tools, calls):
    search = {"type": "tool_search_tool_regex_20251119", "name": "tool_search_tool_regex"}
    busy = sorted(set(calls), key=calls.count)[-5:]
    return [t | {"defer_loading": t["name"] not in busy} for t in tools] + [search]
"""


@pytest.mark.parametrize(
    ("old", "new", "status", "words"),
    [
        ("[-5:]", "[-3:]", "correct", ""),
        ("[-5:]", "[-6:]", "incorrect", "6 of your own"),
        ("[-5:]", "[:4]", "incorrect", "among the busiest"),
        (" + [search]", "", "incorrect", "no search tool"),
        ("[search]", '[search | {"defer_loading": True}]', "incorrect", "would reject"),
        ("in tools]", 'in tools if t["name"] in busy]', "incorrect", "whole definition"),
        ("t | {", "t.__ior__({**{", "incorrect", "changed the list"),
    ],
)
def test_with_search(old, new, status, words):
    source = WITH_SEARCH.replace(old, new)
    source = source.replace("busy}", "busy}})") if "__ior__" in new else source
    assert_judged("11.with_search", source, status, words)


def test_the_catalogue_is_valid_and_the_first_eleven_have_two_requests_each():
    catalogue = tc.read_tools(data_file("catalogue.json"))
    requests = tc.read_requests(data_file("catalogue_requests.csv"), catalogue)
    assert len(catalogue) == 40
    assert not tool_errors(catalogue)
    assert [r.expected for r in requests] == [(tool["name"],) for tool in catalogue[:11] for _ in range(2)]


def hosted(body):
    """A scripted server that searches before a deferred call, and calls for each period from a program."""
    tools = {tool["name"]: tool for tool in body["tools"]}
    if "tool_search_tool_bm25" in tools:
        search = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "tool_search_tool_bm25", "input": {}}
        usage = {"input_tokens": 60, "output_tokens": 20}
        return message(search, call("leave_balance", employee_id="EMP-1012"), usage=usage)
    if "code_execution" not in tools:
        return message(text("No."))
    periods = body["system"].rstrip(".").split(" are ")[1].split(", ")
    if (done := len(body["messages"]) // 2) == len(periods):
        return message(text("Done."))
    block = call("timesheets_overtime_hours_series", period_ref=periods[done])
    caller = {"type": CODE, "tool_id": "srvtoolu_2"}
    return message(
        block | {"caller": caller}, container={"id": "container_1", "expires_at": "2030-01-01T00:00:00Z"}
    )


def run_on_claude(api, monkeypatch, reply):
    """The notebook's own cells against the mock. Gives their variables and their claims."""
    monkeypatch.setenv("TOOLCOURSE_BACKEND", "claude")
    monkeypatch.chdir(NOTEBOOK.parent)
    names, claims = {}, []

    def claim(*given, **options):
        claims.append(made := real(*given, **options))
        return made

    real = tc.claim
    monkeypatch.setattr("toolcourse.lessons.kit.claims.claim", claim)
    monkeypatch.setattr("toolcourse.views.plots.figure.Canvas.finish", lambda *_: None)  # drawing is slow
    api.reply = reply
    for cell in json.loads(NOTEBOOK.read_text(encoding="utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    return names, {made.statement.split(",")[0]: made for made in claims}


def test_the_claude_cells_run_against_a_mock(api, monkeypatch):
    names, claims = run_on_claude(api, monkeypatch, hosted)
    assert not [error for body in api.requests for error in tool_errors(body["tools"])]

    assert claims["With tool search"].holds is True
    assert names["searched"].rate == tc.Rate(2, 22)  # the search step is no wrong tool
    assert sum(not tool.get("defer_loading") for tool in names["searched"].tools) == 5

    assert claims["Given allowed_callers"].holds is True
    assert claims["Given allowed_callers"].figures == {f"calls by {CODE}": 26}
    assert names["program"].finished
    assert not any(result.get("is_error") for result in names["program"].results)
    resumed = [body.get("container") for body in api.requests if body["tools"][0].get("type") == CODE]
    assert resumed == [None] + ["container_1"] * 26


def test_a_model_that_never_calls_fails_the_claims_and_breaks_no_cell(api, monkeypatch):
    _, claims = run_on_claude(api, monkeypatch, lambda body: message(text("No.")))
    assert claims["With tool search"].holds is False
    assert claims["Given allowed_callers"].holds is False


@pytest.mark.skipif(not WIRE.is_dir(), reason="the public recordings are not here")
def test_the_claude_cells_match_real_traffic(api, monkeypatch):
    search, program = (
        json.loads((WIRE / f"{name}.json").read_text(encoding="utf-8"))
        for name in ("tool_search_bm25_defer_loading", "programmatic_call_with_caller")
    )

    def reply(body):
        real = {"tool_search_tool_bm25": search, "code_execution": program}.get(body["tools"][0]["name"])
        if real and len(body["messages"]) == 1:
            return real["response"] | {"model": body["model"]}
        return message(text("No."))

    names, claims = run_on_claude(api, monkeypatch, reply)
    assert names["SEARCH"] == search["request"]["tools"][-1]
    assert names["deferred"][2].keys() == search["request"]["tools"][0].keys()
    assert names["searched"].rows[0].called == ["get_exchange_rate"]
    assert (
        names["from_code"].definition["allowed_callers"] == program["request"]["tools"][0]["allowed_callers"]
    )
    assert claims["Given allowed_callers"].figures == {f"calls by {CODE}": 1}


def test_the_examples_in_the_manual_run():
    manual = (NOTEBOOK.parents[1] / "docs/tool-sets.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    assert len(examples) == 3
    exec("\n".join(examples), {})
