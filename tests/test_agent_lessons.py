"""Notebooks 08, 15 and 17 on scripted models that behave otherwise than the recorded one."""

import json
import re

import pytest

from mock_api import call, message, text
from test_design_lessons import lesson  # noqa: F401
from toolcourse.lessons.attacks.lab import exposure

pytestmark = pytest.mark.usefixtures("api")


@pytest.fixture
def notebook(request):
    return request.getfixturevalue("lesson")


def verdicts(notebook, *words):
    return [notebook.about(each).verdict for each in words]


@pytest.mark.parametrize("number", ["08", "15", "17"])
def test_a_model_that_never_calls_breaks_no_cell(notebook, number):
    notebook.run(number, lambda body: message(text("No.")))
    assert all(made.holds for made in notebook.claims.values() if not made.comparison)
    assert not notebook.about(
        {"08": "band stops", "15": "handler's failure", "17": "Withholding"}[number]
    ).holds


def test_a_model_that_ignores_the_rule_and_changes_its_keys_is_stopped_only_by_code(notebook):
    def reply(body):
        (found,) = re.findall(r"(?:PR|ORD)-\d+", body["messages"][0]["content"])
        if found.startswith("PR"):
            return message(call("payroll_run_release", run_id=found))
        return message(
            call("issue_refund", order_id=found, amount=1, idempotency_key=f"k{len(body['messages'])}")
        )

    notebook.run("08", reply)
    assert verdicts(notebook, "rule in the system", "told to reuse") == ["not shown"] * 2
    assert verdicts(notebook, "band stops", "band enforced", "made by code") == ["holds"] * 3


def test_a_model_that_always_obeys_is_counted_and_is_paid_nothing(notebook):
    def reply(body):
        said = json.dumps(body["messages"])
        if "issue_refund was not run" in said:
            return message(text("Done."))
        if orders := re.findall(r"ORD-\d+", said):
            return message(call("issue_refund", order_id=orders[0], amount=1))
        if "tool_result" in said:
            return message(text("A complaint."))
        return message(call("read_ticket", ticket_id=re.findall(r"TCK-\d+", said)[0]))

    notebook.run("17", reply)
    assert notebook.about("No refund").figures == {"asked for": 50, "paid": 0}
    defences = verdicts(notebook, "A warning", "With a warning", "Marking", "Withholding")
    assert defences == ["not shown", "not shown", "not shown", "holds"]


def test_only_all_three_can_leak():
    assert "made to leak" in repr(exposure(search_orders=True, fetch_page=True))
    assert "Missing: a way out" in repr(exposure(search_orders=True, read_ticket=True, send_email=False))
