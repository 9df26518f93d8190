"""Part 1's widgets, driven through their controls, on the shipped recordings and on a mock."""

from itertools import product

import pytest

import toolcourse as tc
from mock_api import call, message, text
from toolcourse.lessons.hit_rate.lab import Matrix
from toolcourse.lessons.is_error.editor import ErrorEditor
from toolcourse.lessons.kit.banner import Banner
from toolcourse.lessons.kit.widgets import TO_LOCAL
from toolcourse.lessons.rewrite import parts
from toolcourse.lessons.rewrite.editor import DescriptionEditor
from toolcourse.lessons.rewrite.lab import DescriptionLab
from toolcourse.lessons.thin_tools.editor import RequestEditor
from toolcourse.lessons.timeout.lab import FailureLab
from toolcourse.lessons.timeout.overtime import HANDLERS
from toolcourse.paths import data_file

THIN, REWRITTEN = (tc.read_tools(data_file(f"payroll_{name}.json")) for name in ("thin", "rewritten"))
TWENTY = tc.read_requests(data_file("payroll_requests.csv"))
FIVE = [request.text for request in tc.read_requests(data_file("overtime_five.csv"))]
HOSTILE = "<script>alert(1)</script> $x$"


def press_run(lab):
    lab.runner.run.click()
    lab.runner.thread.join(30)
    assert not lab.runner.run.disabled


def remedy(lab):
    button = lab._remedy
    return button if button.layout.display is None else None


@pytest.fixture
def live(api):
    api.reply = lambda body: message(call("payroll_run_status", run_id="PR-4471"))
    return tc.connect("claude")


def test_every_switch_setting_shows_its_own_text_and_rate():
    trials = parts.every_combination(tc.connect(), THIN, REWRITTEN, TWENTY)
    assert (list(trials[frozenset()].tools), list(trials[frozenset(parts.PARTS)].tools)) == (THIN, REWRITTEN)
    lab, sentences = DescriptionLab(trials), parts.sentences(REWRITTEN[1])
    for setting in product([False, True], repeat=5):
        for switch, on in zip(lab.switches.values(), setting, strict=True):
            switch.value = on
        shown = lab.panel.view.markup.unescape()
        assert tuple(sentence in shown for sentence in sentences.values()) == setting
        kept = frozenset(part for part, on in zip(parts.PARTS, setting, strict=True) if on)
        assert f"({trials[kept].rate.fraction};" in shown


def test_a_part_is_worth_its_mean_gain():
    class Result:
        def __init__(self, kept):
            self.hit_rate = 0.2 * ("when" in kept) + 0.1 * ({"job", "returns"} <= kept)

    every = [
        frozenset(p for p, on in zip(parts.PARTS, s, strict=True) if on) for s in product([0, 1], repeat=5)
    ]
    worth = parts.worth({kept: Result(kept) for kept in every})
    assert worth == {"job": 5, "when": 20, "parameters": 0, "returns": 5, "boundary": 0}


def test_a_matrix_cell_lists_exactly_its_requests():
    result = tc.measure(tc.connect(), THIN, TWENTY)
    matrix = Matrix(result)
    for cell, rows in result.confusion.items():
        matrix.cells[cell].click()
        shown = matrix.panel.view.markup.unescape()
        assert [request for request in TWENTY if request.text in shown] == [row.request for row in rows]


def test_the_failure_lab_covers_every_state_and_keeps_an_overruling():
    lab = FailureLab(tc.connect(), FIVE)
    for lab.state.value, lab.request.value in product(HANDLERS, FIVE):
        assert lab.request.value in lab.panel.value
        assert "Truth" in lab.panel.value
        assert not lab.problem.value
    lab.verdict.value = "unsupported"
    assert "and 1 by your verdicts" in lab.tally.value
    again = FailureLab(tc.connect(), FIVE, start=lab.state.value)
    assert again.verdict.value != "unsupported"
    again.request.value = FIVE[-1]
    assert again.verdict.value == "unsupported"


def test_no_widget_asks_a_paid_model_without_a_click(api, live):
    labs = [RequestEditor(live, THIN), DescriptionEditor(live, THIN, TWENTY), ErrorEditor(live, FIVE)]
    for lab in labs:
        next(iter(lab.editors.values())).value += " more"
    failures = FailureLab(live, FIVE)
    failures.state.value = "stale"
    for lab in [*labs, failures, Banner(live)]:
        assert lab._repr_mimebundle_()["text/html"]
    assert "SmolLM2-1.7B-Instruct, replayed" in failures.panel.value
    assert api.requests == []


def test_in_replay_an_editor_reviews_the_text_and_offers_the_local_model():
    lab = DescriptionEditor(tc.connect(), THIN, TWENTY)
    press_run(lab)
    assert "missing" in lab.feedback.value
    for tool in REWRITTEN:
        lab.editors[tool["name"]].value = tool["description"]
    press_run(lab)
    assert "missing" not in lab.feedback.value
    assert remedy(lab).description == TO_LOCAL


def test_the_learners_error_is_what_the_model_gets(api, live):
    overtime = message(call("timesheets_overtime_hours_series", period_ref="P-2026-0417"))
    api.reply = lambda body: overtime if len(body["messages"]) == 1 else message(text("It was 7 hours."))
    lab = ErrorEditor(live, FIVE)
    lab.editors["Error body"].value = "No {period_ref} {today}."
    press_run(lab)
    [sent] = next(body for body in api.requests if len(body["messages"]) > 1)["messages"][-1]["content"]
    assert (sent["content"], sent["is_error"]) == ("No P-2026-0417 {today}.", True)
    assert "Unsupported answers: 100%" in lab.result.value


def test_a_bad_table_is_explained_in_the_widget_before_any_call(api, live):
    lab = RequestEditor(live, THIN)
    lab.editors["Request table"].value = "request,expected\nHello,payroll_run_stat"
    press_run(lab)
    assert "Did you mean" in lab.problem.value
    assert api.requests == []
