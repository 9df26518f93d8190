"""Notebook 12's own cells, on the claude back end, against a loopback mock."""

import json
from pathlib import Path

import pytest
from anthropic import types
from pydantic import TypeAdapter

import toolcourse as tc
from mock_api import call, message, text
from test_wire import RECORDED
from toolcourse.client.model import connect
from toolcourse.lessons.placement import exercises as n12
from toolcourse.lessons.placement import placement

ROOT = Path(__file__).parents[1]
CELLS = json.loads((ROOT / "notebooks/12_where_the_code_runs.ipynb").read_text(encoding="utf-8"))["cells"]
needs_wire = pytest.mark.skipif(not RECORDED, reason="the public recordings are not here")


def run_cells(api, replies, *markers):
    """Run the one code cell that holds each marker. Returns their names, and the claims that they made."""
    script, claims = iter(replies), []
    api.reply = lambda body: next(script)
    names = {
        "tc": tc,
        "placement": placement,
        "model": connect("claude"),
        "served": True,
        "keep": claims.append,
    }
    sources = ["".join(cell["source"]) for cell in CELLS if cell["cell_type"] == "code"]
    for marker in markers:
        (source,) = [source for source in sources if marker in source]
        exec(source.replace("tc.claim(", "(lambda *a, **k: keep(tc.claim(*a, **k)))("), names)
    return names, claims


def search(api, *replies):
    names, (claim,) = run_cells(api, replies, "WEB_SEARCH = ", "searched = ", "work = ")
    return names, claim


def test_a_paused_search_is_sent_back_and_never_answered(api):
    names, claim = search(
        api, message(n12.SEARCH, stop_reason="pause_turn"), message(n12.FOUND, text("Found."))
    )
    assert api.requests[0]["tools"] == [names["WEB_SEARCH"]]
    assert api.requests[1]["messages"][1:] == [{"role": "assistant", "content": [n12.SEARCH]}]
    assert (claim.holds, names["work"]) == (True, placement.Work(1, 0, 0))


def test_the_claim_fails_if_the_model_does_not_search(api):
    assert search(api, message(text("I know already.")))[1].holds is False


def test_memory_calls_are_run_here_and_cannot_write(api):
    calls = [
        call("memory", command="view", path="/memories/payroll.txt"),
        call("memory", command="create", path="/memories/new.txt", file_text="x"),
        call("memory", command="view", path="/memories/../secret"),
    ]
    names, _ = run_cells(
        api, [message(*calls), message(text("Warehouse."))], "MEMORY = ", "notes, reminder = "
    )
    results = api.requests[1]["messages"][-1]["content"]
    assert [result.get("is_error", False) for result in results] == [False, True, True]
    assert [results[0]["content"]] == list(names["NOTES"].values())


@needs_wire
def test_a_real_search_reply(api):
    recorded = RECORDED["server_tool_web_search_citations"]
    names, claim = search(api, recorded["response"])
    assert recorded["request"]["tools"][0].items() <= api.requests[0]["tools"][0].items()
    assert (claim.holds, len(api.requests)) == (True, 1)
    assert "Server call" in tc.conversation(names["searched"]).markup
    assert n12.PAGE.keys() <= recorded["response"]["content"][1]["content"][0].keys()


@needs_wire
def test_a_real_memory_call(api):
    recorded = RECORDED["client_run_anthropic_tool_memory"]
    run_cells(api, [recorded["response"], message(text("Done."))], "MEMORY = ", "notes, reminder = ")
    assert api.requests[0]["tools"] == recorded["request"]["tools"]
    assert api.requests[1]["messages"][-1]["content"][0]["content"] == "/memories/payroll.txt"


def test_the_exercises_search_blocks_fit_the_sdk():
    blocks = [n12.SEARCH, n12.OURS, n12.FOUND, n12.FAILED]
    adapter = TypeAdapter(types.ContentBlock)
    assert [adapter.validate_python(block).to_dict() for block in blocks] == blocks


@pytest.mark.parametrize("tool", ["Web search", "Web fetch", "Code execution", "MCP connector"])
def test_nothing_that_anthropic_runs_reaches_a_private_host(tool):
    assert "cannot reach" in placement.consequences(tool, placement.PRIVATE).markup
    assert "can reach" in placement.consequences("Your own tool", placement.PRIVATE).markup


def test_the_quick_reference_agrees_with_the_notebook():
    page = (ROOT / "docs/quick-reference.md").read_text(encoding="utf-8")
    section = page.partition("## Which tools run where")[2].partition("\n## ")[0]
    rows = [line.strip("| ").split(" | ") for line in section.splitlines() if line.startswith("| ")][1:]
    assert placement.AS_OF in section
    assert {name.lower(): facts for names, *facts in rows for name in names.split(", ")} == {
        name.lower(): [place.schema, place.runner, f"`{place.call}`", "yes" if place.yours else "no"]
        for name, place in placement.TOOLS.items()
    }
