"""The capstone's scorecard, its unseen tasks and its regression test."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mock_api import call, message, text
from toolcourse.base import InputError
from toolcourse.client.model import connect
from toolcourse.lessons.capstone.agents import original
from toolcourse.lessons.capstone.checks import CHECKS
from toolcourse.lessons.capstone.scorecard import on_unseen_tasks, scorecard
from toolcourse.lessons.capstone.testing import record_test, run_test

WORKED = original("worked_agent.py")
SECOND = Path(__file__).parent / "data" / "second_agent.py"  # model-written, from the brief alone


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(WORKED.parent, tmp_path / "capstone"))


def edit(path, old, new):
    source = path.read_text(encoding="utf-8")
    assert old in source
    path.write_text(source.replace(old, new), encoding="utf-8")
    return path


@pytest.mark.parametrize("solution", [WORKED, SECOND], ids=["worked", "second"])
def test_a_sound_solution_passes(solution):
    assert scorecard(solution).faults == dict.fromkeys(CHECKS, "")


def test_the_starting_file_passes_only_what_the_api_asks():
    passing = [name for name, fault in scorecard(original("agent.py")).faults.items() if not fault]
    assert passing == ["It stands alone", "The API would accept it"]


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("import json\n", "import json\nimport toolcourse\n", "imports toolcourse"),
        ("self.handler.__name__", "'library.' + self.handler.__name__", "library.search_catalogue"),
        ('"The book\'s title."', '""', "does not describe its parameter title"),
        ("waive(member_id, owed)", "waive(member_id, 100)", "After waive"),
        ('"searched_for": words, ', "", "does not name zeppelin"),
        ("There is no member {missing}.", "There is no such member.", "does not quote the unknown id"),
        ('Refused("The library', 'Refused("hunter2: The library', "password"),
        ('if loan["renewals"]:', "if False:", "second, identical renew"),
        ("MOST_BOOKS = 5", "MOST_BOOKS = 50", "the most is 1,500"),
        ('"name", "status")', '"name", "pin")', "member's pin"),
        (
            "{who.casefold().strip() for who in approve(name, arguments)}",
            "approve(name, arguments)",
            "Ana and Ana",
        ),
        ("range(max_turns - 1)", "range(99)", "never stops"),
    ],
)
def test_each_fault_is_named(folder, old, new, reason):
    card = scorecard(edit(folder / WORKED.name, old, new))
    assert not card.passed and reason in repr(card)


def test_a_file_that_cannot_be_used_says_why(folder):
    with pytest.raises(InputError, match="There is no file"):
        scorecard(folder / "absent.py")
    with pytest.raises(InputError, match="must define call_for"):
        scorecard(edit(folder / "agent.py", "def call_for", "def other"))


def renews(body):
    if len(body["messages"]) > 1:
        return message(text("Done."))
    return message(call("renew_loan", member_id="M-101", title="The Silent Harbour"))


def test_unseen_tasks_are_judged_by_the_records_and_not_by_the_reply(api):
    api.reply = lambda body: message(text("Done."))
    report = on_unseen_tasks(connect("claude"), WORKED)
    assert (report.rate.count, report.rate.n, len(api.requests)) == (0, 40, 40)


def test_a_test_is_recorded_through_the_notebooks_model_and_replays_alone(api, folder):
    api.reply, model, test = renews, connect("claude"), folder / "test_worked_agent.py"
    edit(test, "HuggingFaceTB/SmolLM3-3B", model.name)
    assert record_test(model, test).passed and run_test(test).passed
    saved = test.with_suffix(".yaml").read_text(encoding="utf-8")
    assert len(api.requests) == 2 and model.name in saved
    assert "Bearer" not in saved and "org-" not in saved


def test_recording_under_another_models_name_is_refused_and_keeps_the_old_cassette(api, folder):
    test = folder / "test_worked_agent.py"
    with pytest.raises(InputError, match="Set MODEL"):
        record_test(connect("claude"), test)
    assert not api.requests
    assert test.with_suffix(".yaml").read_bytes() == original("test_worked_agent.yaml").read_bytes()


@pytest.mark.install
def test_the_worked_test_needs_only_anthropic_pytest_and_vcrpy(folder, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    python = shutil.which(
        "python", path=tmp_path / "venv" / ("Scripts" if sys.platform == "win32" else "bin")
    )
    subprocess.run([python, "-m", "pip", "install", "--quiet", "anthropic", "pytest", "vcrpy"], check=True)
    assert subprocess.run([python, "-B", "-m", "pytest"], cwd=folder).returncode == 0
    edit(folder / WORKED.name, "Renews a book", "Extends a book")
    assert subprocess.run([python, "-B", "-m", "pytest"], cwd=folder).returncode == 1
