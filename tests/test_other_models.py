"""Part 1 on models that behave otherwise: it runs, and claims only what it saw."""

import ast
import re
from itertools import count

import nbformat
import pytest

import toolcourse as tc
from mock_api import asked, call, failure, message, text
from toolcourse.client.errors import BackendError
from toolcourse.lessons.build import notebook_files
from toolcourse.lessons.kit.claims import Claim
from toolcourse.paths import data_file
from toolcourse.toolsets.requests import read_requests

TABLES = ("payroll_requests.csv", "payroll_fresh.csv", "payroll_more.csv")
EXPECTED = {row.text: row.expected[0] for name in TABLES for row in read_requests(data_file(name))}


def flawless(body):
    if len(body["messages"]) > 1:
        return message(text("Sorry, I could not retrieve that."))
    tool, right = body["tools"][0], EXPECTED.get(asked(body), "payroll_run_status")
    [field] = tool["input_schema"]["required"]
    value = right if field == "tool" else re.search(r"PR?-[\d-]+", asked(body))[0]
    return message(call(right if len(body["tools"]) > 1 else tool["name"], **{field: value}))


def never_calls(body):
    return message(text("Hello."))


@pytest.fixture
def run(api, monkeypatch):
    """Runs a notebook's cells on the mock, and yields what each one shows. Tables are cut to eight rows."""
    monkeypatch.setenv("TOOLCOURSE_BACKEND", "claude")
    monkeypatch.setattr(tc, "read_requests", lambda *given: read_requests(*given)[:8])

    def cells(number):
        [path] = notebook_files.find([number])
        monkeypatch.chdir(path.parent)
        names = {}
        for cell in nbformat.read(path, 4).cells:
            if cell.cell_type == "code":
                tree = ast.parse(cell.source)
                last = tree.body.pop().value if isinstance(tree.body[-1], ast.Expr) else ast.Constant(None)
                exec(compile(tree, path.name, "exec"), names)
                yield eval(ast.unparse(last), names)

    return cells


def claims(shown):
    return [each for each in shown if isinstance(each, Claim)]


@pytest.mark.parametrize("number", [f"0{n}" for n in range(7)])
@pytest.mark.parametrize("reply", [flawless, never_calls])
def test_a_model_that_ignores_the_change_supports_no_comparison(api, run, reply, number):
    api.reply = reply
    made = claims(run(number))
    assert made
    assert {claim.verdict for claim in made if claim.comparison} <= {"not shown"}
    assert all(claim.otherwise for claim in made if not claim.holds)


@pytest.mark.parametrize(("number", "answered"), [("02", 10), ("03", 40), ("05", 25), ("06", 40)])
def test_an_outage_half_way_is_named_and_never_taken_for_a_result(api, run, number, answered):
    sent = count()
    api.reply = lambda body: flawless(body) if next(sent) < answered else failure(500, "The server is down")
    shown = []
    with pytest.raises(BackendError, match="The server is down"):
        shown.extend(run(number))
    assert not any(claim.holds for claim in claims(shown) if claim.comparison)


@pytest.mark.parametrize("number", ["02", "03", "05", "06"])
def test_one_request_that_always_fails_leaves_every_comparison_unclaimed(api, run, number):
    lost = (
        "Is PR-4460 ready to go?",
        "What's the status of PR-4480?",
        "Did whoever checked PR-4477 leave a note?",
        "P-2026-0403 overtime by team, please",
    )
    api.reply = lambda body: failure(500) if asked(body) in lost else flawless(body)
    assert {claim.verdict for claim in claims(run(number)) if claim.comparison} == {"no claim"}
