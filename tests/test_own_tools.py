"""Notebook 14 as a learner runs it on tools of their own, against a mock."""

import json
import shlex
import shutil
from itertools import count
from pathlib import Path

import pytest

import toolcourse as tc
from cells import code_cells, run_cell
from mock_api import asked, call, message, text
from scripted_server import entry, tool
from toolcourse.cli import main
from toolcourse.lessons.own_tools import steps
from toolcourse.paths import data_file

TOOLS = [tool("bed"), tool("seed")]


def gardener(body, numbers=count()):  # noqa: B008
    """Drafts requests about the job that a prompt names, and calls the tool that a request names."""
    words = asked(body)
    if "tools" not in body:
        about = words.partition("The job: ")[2].partition(".")[0] or "thing"
        return message(text("\n".join(f"{n}. Tell me of {about} {next(numbers)}" for n in (1, 2, 3))))
    named = [each["name"] for each in body["tools"] if each["name"] in words]
    return message(call(named[0]) if named and len(body["messages"]) == 1 else text("I could not look."))


@pytest.fixture
def run_all(api, tmp_path, monkeypatch):
    """Runs every cell with the edits given. Gives the names defined, and all that was shown."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(data_file(""), "data")
    server = entry(*TOOLS, instructions="Beds are numbered.")
    Path("my mcp.json").write_text(json.dumps({"mcpServers": {"garden": server}}))
    api.reply, shown = gardener, []
    for home in ("IPython.display.display", "toolcourse.lessons.own_tools.steps.display"):
        monkeypatch.setattr(home, lambda *views, **_: shown.extend(views))

    def run(edits=()):
        own = {"data/bikes_server.py": "my mcp.json", "data/bikes_requests.csv": "mine.csv"}
        names = {}
        for cell in code_cells(14):
            for old, new in (own | {'# tc.switch("claude")': 'tc.switch("claude")'} | dict(edits)).items():
                cell = cell.replace(old, new)
            shown.append(run_cell(cell, names))
        return names, "\n".join(getattr(view, "markup", "") for view in shown)

    return run


def test_two_names_and_a_switch_are_enough_and_the_gate_needs_no_key(run_all, api, monkeypatch, capsys):
    names, shown = run_all()
    assert {request.tags["written_by"] for request in tc.read_requests("mine.csv")} == {
        f"model: {names['model'].name}"
    }
    assert names["before"].hit_rate == 1 and len(names["drill"].drilled) == 4
    assert shown.count("Skipped, and nothing was asked") == 3 and names["latest"] is names["before"]
    assert "station" not in json.dumps(api.requests) and "payroll" not in shown
    assert all("Beds are numbered." in body["system"] for body in api.requests if "tools" in body)

    lines = steps.gate_lines(names["model"], "my mcp.json", "mine.csv", names["minimum"], None)
    snapshot, record, gate = (shlex.split(line)[1:] for line in lines.values())
    assert [main(snapshot), main(record)] == [0, 0]
    for name, value in {"BACKEND": "claude", "MODEL": "claude-opus-5-6", "CASSETTES": "other"}.items():
        monkeypatch.setenv(f"TOOLCOURSE_{name}", value)
    api.requests.clear()
    assert main(gate) == 0 and "Gate passed" in capsys.readouterr().out
    assert not api.requests


def test_a_table_of_your_own_is_kept_and_your_rewrite_is_measured(run_all, api):
    table = "request,expected\n" + "".join(f"Plot {n},{name}\n" for n, name in enumerate(["bed", "seed"] * 3))
    Path("mine.csv").write_text(table)
    names, shown = run_all({"described(tools, descriptions)": 'described(tools, {"bed": "New words."})'})
    assert Path("mine.csv").read_text() == table
    assert names["change"].after.tools[0]["description"] == "New words."
    assert "Nothing was drilled" in shown


@pytest.mark.parametrize(
    ("rewrites", "words"),
    [
        ({"bed": "New.", "sede": "New."}, "sede"),
        ({}, "the same"),
        ({"bed": TOOLS[0]["description"]}, "the same"),
    ],
)
def test_a_rewrite_that_misses_or_changes_nothing_is_refused(rewrites, words):
    with pytest.raises(tc.InputError, match=words):
        steps.described(TOOLS, rewrites)
