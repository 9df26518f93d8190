"""Part 1's widgets, driven through their controls, on the shipped recordings and on a mock."""

import json
import threading
from itertools import product

import pytest

import toolcourse as tc
from mock_api import call, failure, message, text
from toolcourse.lessons import parts, progress
from toolcourse.lessons.labs.description import DescriptionLab
from toolcourse.lessons.labs.failure import FailureLab
from toolcourse.lessons.labs.note import Note
from toolcourse.lessons.labs.own_words import DescriptionEditor, ErrorEditor, RequestEditor
from toolcourse.lessons.overtime import HANDLERS
from toolcourse.paths import data_file
from toolcourse.views.banner import Banner
from toolcourse.views.explorer import Matrix
from toolcourse.views.widgets import TO_LOCAL, TO_REPLAY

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


def test_attempts_and_drafts_outlive_the_kernel(live):
    lab = DescriptionEditor(live, THIN, TWENTY)
    lab.editors["payroll_run_status"].value = HOSTILE
    press_run(lab)
    assert "50% → 50% on 20 requests" in lab.result.value
    again = DescriptionEditor(tc.connect(), THIN, TWENTY)
    assert again.editors["payroll_run_status"].value == HOSTILE
    assert "claude-haiku-5-5, live" in again.history.value
    assert "&lt;script&gt;" in again.history.value
    assert "<script>" not in again.history.value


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


def test_a_run_can_be_stopped(api, live):
    arrived, release = threading.Event(), threading.Event()
    api.reply = lambda body: (arrived.set(), release.wait(30), message(text("Late.")))[-1]
    lab = RequestEditor(live, THIN)
    lab.editors["Request table"].value = "request,expected\n" + "".join(f"Ask {n},none\n" for n in range(100))
    lab.runner.run.click()
    assert arrived.wait(30)
    lab.runner.stop.click()
    lab.runner.thread.join(30)
    release.set()
    assert "Stopped" in lab.runner._count.value
    assert len(api.requests) <= 20
    assert not lab.history.value


@pytest.mark.parametrize("status", [401, 500])
def test_when_the_api_fails_one_click_carries_on_and_the_label_changes(api, live, status):
    api.reply = lambda body: failure(status)
    banner, lab = Banner(live), RequestEditor(live, THIN)
    press_run(lab)
    assert remedy(lab).description == TO_REPLAY
    assert "Live: claude" in banner._label.value
    remedy(lab).click()
    assert "Replaying recorded answers from HuggingFaceTB" in banner._label.value
    assert tc.measure(live, THIN, TWENTY).source.backend == "replay"


def test_an_error_in_a_callback_appears_in_the_widget():
    lab = tc.explore("Divide", lambda by: f"It is {6 // by}.", by=[2, 0, 3])
    lab.controls["by"].value = 0
    assert "ZeroDivisionError" in lab.problem.value
    lab.controls["by"].value = 3
    assert ("It is 2." in lab.panel.value, lab.problem.value) == (True, "")


def test_a_prediction_counts_once_it_is_locked_in():
    guess = tc.predict("a/b", "How many?")
    guess.control.value = 35
    assert "You predicted" not in repr(guess.beside(0.5))
    guess.lock.click()
    assert "You predicted: 35%. The result: 50%." in repr(tc.predict("a/b", "How many?").beside(0.5))


def test_the_note_exports_as_one_file_with_its_figures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Note([]).boxes["helped"].value = HOSTILE
    Note([tc.plots.bars("One bar", {"a": 1}, None, axis="x")]).export.click()
    page = (tmp_path / "my-note.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;alert(1)" in page
    assert "<script" not in page
    assert 'src="data:image/png;base64,' in page


def test_progress_in_format_1_opens():
    progress.folder().mkdir(parents=True)
    stored = '{"format": 1, "value": {"question": "How many?", "guess": 40}}'
    (progress.folder() / "prediction-thin.json").write_text(stored)
    assert tc.predict("thin", "How many?").saved == 40


@pytest.mark.parametrize(
    ("stored", "words"), [("{", "damaged"), (json.dumps({"format": 2}), "newer version")]
)
def test_progress_that_cannot_be_read_is_never_written_over(stored, words):
    progress.folder().mkdir(parents=True)
    (path := progress.folder() / "note.json").write_text(stored)
    with pytest.raises(tc.CourseError, match=words):
        progress.save("note", {})
    assert path.read_text() == stored


def test_appends_from_many_threads_all_arrive():
    threads = [threading.Thread(target=progress.append, args=("list", n)) for n in range(8)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert sorted(progress.load("list")) == list(range(8))
