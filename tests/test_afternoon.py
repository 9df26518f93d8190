"""The steps of docs/own-tools.md, as written there, on mcp-server-git from PyPI and a mock model."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import toolcourse as tc
from mock_api import asked, call, message, text
from tool_commands import run, run_json

PAGE = (Path(__file__).parents[1] / "docs" / "own-tools.md").read_text(encoding="utf-8")
STEPS = PAGE[PAGE.index("## The afternoon") : PAGE.index("## A gate in CI")]
VALUES = {"repo_path": "myrepo", "files": ["notes.txt"]}


def blocks(language, page=STEPS):
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def model(body):
    """Drafts "the status" for git_status, and then goes by the descriptions alone to choose a tool."""
    prompt = asked(body)
    if "tools" not in body:
        if found := re.search(r"better description of git_(\w+)", prompt):
            return message(text(f"Use this for the {found[1].replace('_', ' ')}, and nothing else."))
        job = re.search(r"The job: git ([a-z ]+)\.", prompt)
        lines = (f"the {job[1]}, for myrepo, case {len(prompt)}{n}" if job else f"Why {n}?" * 2 for n in "ab")
        return message(text("\n".join(f"- {line}" for line in lines)))
    job = re.match(r"the ([a-z ]+),", prompt)
    if not job or body["messages"][1:]:
        return message(text("That is all that I can say."))
    ranked = [t for words in (job[0], job[1]) for t in body["tools"] if words in t["description"].lower()]
    for tool in ranked[:1] or body["tools"] * (len(body["tools"]) == 1):
        needed = tool["input_schema"]["required"]
        return message(call(tool["name"], **{name: VALUES.get(name, "HEAD") for name in needed}))
    return message(text("I have no tool for that."))


@pytest.fixture
def folder(tmp_path, monkeypatch, api):
    pytest.importorskip("mcp_server_git")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    git = ["git", "-C", "myrepo", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    Path("myrepo").mkdir()
    Path("myrepo/notes.txt").write_text("One line.\n")
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Start"]):
        subprocess.run([*git, *step], check=True, capture_output=True)
    Path("myrepo/notes.txt").write_text("Another line.\n" * 9000)
    Path("mcp.json").write_text(blocks("json")[0])
    Path("system.txt").write_text(blocks("text")[0])
    api.reply = model


def test_from_a_config_file_to_a_keyless_gate_that_fails_on_a_regression(folder, api, capsys, monkeypatch):
    lines = [shlex.split(line)[1:] for block in blocks("sh") for line in block.splitlines()]
    lint, draft, measure, probe, evaluate, drill, suggest, snapshot, record, gate = lines

    status, found = run_json(capsys, *lint)
    assert (status, found["errors"], found["tools"] > 10) == (0, [], True)

    status, found = run_json(capsys, *draft, "--each", 1)
    assert (status, found["uncovered"]) == (0, [])
    assert found["with_arguments"] == found["requests"] - found["kinds"]["none"]

    status, measured = run_json(capsys, *measure)
    assert status == 0
    assert 0 < measured["success_rate"] == measured["hit_rate"] < 1

    status, found = run_json(capsys, *probe)
    faults = {(each["tool"], fault["rule"]) for each in found["calls"] for fault in each["faults"]}
    assert (status, ("git_diff_unstaged", "huge") in faults) == (1, True)
    assert "git_reset" not in {each["tool"] for each in found["calls"]}

    status, found = run_json(capsys, *evaluate)
    assert (status, found["success_rate"]) == (0, measured["success_rate"])

    status, found = run_json(capsys, *drill)
    assert (status, found["drilled"] + len(found["no_call"])) == (0, measured["requests"])

    status, found = run_json(capsys, *suggest)
    assert (status, found["comparison"]["fixed"] > 0) == (0, True)

    assert run(capsys, *snapshot).status == 0
    Path("tasks.yaml").write_text(blocks("yaml", PAGE)[1])
    assert len(tc.read_tasks("tasks.yaml", tc.read_tools("released.json"))[0].calls) == 2

    def keyless():
        with monkeypatch.context() as patch:
            patch.delenv("ANTHROPIC_API_KEY")
            sent, done = len(api.requests), run(capsys, *gate, "--markdown")
        assert len(api.requests) == sent
        return done

    assert (run(capsys, *record).status, keyless().status) == (0, 0)

    changed = json.loads(Path("better.json").read_text())
    next(tool for tool in changed["tools"] if tool["name"] == "git_status")["description"] = "Does things."
    Path("better.json").write_text(json.dumps(changed))
    assert keyless().status == 2  # not recorded yet
    assert run(capsys, *record).status == 0
    done = keyless()
    assert (done.status, "Gate FAILED" in done.out, "the status, for myrepo" in done.out) == (1, True, True)
