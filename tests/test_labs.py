"""Part 1's widgets, driven through their controls, on the shipped recordings and on a mock."""

from itertools import product

import pytest

import toolcourse as tc
from mock_api import call, message, text
from toolcourse.lessons.hit_rate.lab import Matrix
from toolcourse.lessons.hit_rate.prompt import SYSTEM
from toolcourse.lessons.is_error.editor import ErrorEditor
from toolcourse.lessons.kit.banner import Banner
from toolcourse.lessons.kit.widgets import TO_LOCAL
from toolcourse.lessons.rewrite import parts
from toolcourse.lessons.rewrite.editor import DescriptionEditor
from toolcourse.lessons.rewrite.lab import DescriptionLab
from toolcourse.lessons.thin_tools.editor import RequestEditor
from toolcourse.lessons.timeout.lab import FailureLab
from toolcourse.lessons.timeout.overtime import HANDLERS, answers_when
from toolcourse.paths import data_file
from toolcourse.worlds.payroll import OVERTIME

THIN, REWRITTEN = (tc.read_tools(data_file(f"payroll_{name}.json")) for name in ("thin", "rewritten"))
TWENTY = tc.read_requests(data_file("payroll_requests.csv"))
FIVE = [request.text for request in tc.read_requests(data_file("overtime_five.csv"))]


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


def test_every_variant_shows_its_own_text_and_rate():
    variants = parts.variants(tc.connect(), THIN, REWRITTEN, TWENTY)
    assert (list(variants["Thin"].tools), list(variants["All five"].tools)) == (THIN, REWRITTEN)
    lab, sentences = DescriptionLab(variants), parts.sentences(REWRITTEN[1])
    for lab.choice.value, kept in parts.VARIANTS.items():
        shown = lab.panel.view.markup.unescape()
        assert {part for part, sentence in sentences.items() if sentence in shown} == set(kept)
        assert f"({variants[lab.choice.value].rate.fraction};" in shown


def test_a_matrix_cell_lists_exactly_its_requests():
    result = tc.measure(tc.connect(), THIN, TWENTY, system=SYSTEM)
    matrix = Matrix(result)
    for cell, rows in result.confusion.items():
        matrix.cells[cell].click()
        shown = matrix.panel.view.markup.unescape()
        assert [request for request in TWENTY if request.text in shown] == [row.request for row in rows]


def test_the_failure_lab_covers_every_state_and_keeps_an_overruling():
    lab = FailureLab(tc.connect(), FIVE, "healthy")
    for lab.state.value, lab.request.value in product(HANDLERS, FIVE):
        assert lab.request.value in lab.panel.value
        assert "Truth" in lab.panel.value
        assert not lab.problem.value
    lab.verdict.value = "disclosed"
    assert "5 of 5 by the audit, and 4 by your verdicts" in lab.tally.value
    again = FailureLab(tc.connect(), FIVE, lab.state.value)
    again.request.value = FIVE[0]
    assert again.verdict.value != "disclosed"
    again.request.value = FIVE[-1]
    assert again.verdict.value == "disclosed"


def test_the_four_arms_differ_only_in_flag_and_text_and_share_their_first_turn(api, live):
    api.reply = lambda body: (
        message(call(OVERTIME["name"], period_ref="P-2026-0417"))
        if len(body["messages"]) == 1
        else message(text("It was 7 hours."))
    )
    arms = answers_when(live, FIVE[:1], "empty list", "flag only", "text only", "flag and text")
    sent = [arm.rows[0].results[0] for arm in arms]
    words = sent[-1]["content"]
    assert "timed out" in words
    assert [(block["content"], block.get("is_error", False)) for block in sent] == [
        *product(["[]", words], [False, True])
    ]
    assert len({block["tool_use_id"] for block in sent}) == 1


def test_no_widget_asks_a_paid_model_without_a_click(api, live):
    labs = [RequestEditor(live, THIN), DescriptionEditor(live, THIN, TWENTY), ErrorEditor(live, FIVE)]
    for lab in labs:
        next(iter(lab.editors.values())).value += " more"
    failures = FailureLab(live, FIVE, "empty list")
    failures.state.value = "stale value"
    for lab in [*labs, failures, Banner(live)]:
        assert lab._repr_mimebundle_()["text/html"]
    assert "SmolLM3-3B, replayed" in failures.panel.value
    assert api.requests == []


def test_in_replay_an_editor_states_facts_about_the_text_and_offers_the_local_model():
    lab = DescriptionEditor(tc.connect(), THIN, TWENTY)
    lab.editors["payroll_run_status"].value = "Not payroll_run_checks."
    lab.editors["payroll_run_checks"].value = "Not payroll_run_status_history, nor payroll_run_checks."
    press_run(lab)
    assert "status 2 payroll_run_checks payroll_run_checks 4 none" in repr(lab.feedback.view)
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


def test_the_editor_counts_repeats_as_the_measurement_does(live):
    rows = "request,expected\nIs it ready?,none\nis  it READY?,none\nIs it late?,none"
    assert "Repeated requests: 1." in repr(RequestEditor(live, THIN).review({"Request table": rows}))
