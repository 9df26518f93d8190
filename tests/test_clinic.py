import pytest

from mock_api import call, message
from toolcourse.base import InputError
from toolcourse.client.model import connect
from toolcourse.lessons.clinic.clauses import CLAUSES, Clause
from toolcourse.lessons.clinic.lab import Clinic, every_clause
from toolcourse.paths import data_file
from toolcourse.toolsets.requests import read_requests
from toolcourse.toolsets.tools import read_tools

TOOLS = read_tools(data_file("clinic_tools.json"))
REQUESTS = read_requests(data_file("clinic_requests.csv"), TOOLS)
SYSTEM = "You are a shop's support assistant. Use a tool to answer. Reply in one or two sentences."


def run(lab, **clauses):
    for name, clause in clauses.items():
        lab.editors[name].value = clause
    lab.runner.run.click()
    lab.runner.thread.join()


@pytest.mark.parametrize("clause", CLAUSES.values())
def test_a_clause_changes_one_description_and_nothing_else(clause):
    ((old, new),) = [(a, b) for a, b in zip(TOOLS, clause.added_to(TOOLS), strict=True) if a != b]
    assert new == old | {"name": clause.tool, "description": f"{old['description']} {clause.words}"}


@pytest.mark.parametrize("clause", [Clause("nowhere", "Words."), Clause("find_customer", " \n")])
def test_a_clause_that_would_change_nothing_is_refused(clause):
    with pytest.raises(InputError):
        clause.added_to(TOOLS)


def test_the_ready_made_clauses_cost_nothing_on_a_live_back_end(api):
    changes = every_clause(connect("claude"), TOOLS, REQUESTS, SYSTEM)
    assert list(changes) == list(CLAUSES)
    assert {change.source.backend for change in changes.values()} == {"replay"}
    assert api.requests == []


def test_own_words_are_measured_on_a_click_and_shown_as_text(api):
    api.reply = lambda body: message(call("oms_get" if "<b>" in str(body) else "find_customer"))
    lab = Clinic(connect("claude"), TOOLS, REQUESTS, SYSTEM)
    assert api.requests == []
    run(lab, oms_get="For <b>parcels</b>.")
    fixed = sum("oms_get" in request.expected for request in REQUESTS)
    assert f"{fixed} fixed, 1 broken" in lab.result.value
    assert "&lt;b&gt;parcels" in lab.result.value
    run(lab, oms_get="Other words.")
    assert len(api.requests) == 3 * len(REQUESTS)  # the baseline is paid for once


@pytest.mark.parametrize("clauses", [{}, {"oms_get": "One.", "find_customer": "Two."}])
def test_it_takes_exactly_one_clause(api, clauses):
    lab = Clinic(connect("claude"), TOOLS, REQUESTS, SYSTEM)
    run(lab, **clauses)
    assert "Write in one box" in lab.problem.value
    assert api.requests == []


def test_replay_says_that_it_cannot_measure_new_words():
    lab = Clinic(connect(), TOOLS, REQUESTS, SYSTEM)
    run(lab, oms_get="For parcels.")
    assert "For parcels." in lab.feedback.value
    assert "Recordings cannot answer" in lab.result.value
