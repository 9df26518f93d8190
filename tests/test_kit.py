"""The kit's widgets, driven through their controls, on the shipped recordings and on a mock."""

import json
import threading

import pytest

import toolcourse as tc
from mock_api import call, failure, message, text
from toolcourse.lessons.kit import progress
from toolcourse.lessons.kit.banner import Banner
from toolcourse.lessons.kit.note import Note
from toolcourse.lessons.kit.widgets import TO_REPLAY
from toolcourse.lessons.rewrite.editor import DescriptionEditor
from toolcourse.lessons.thin_tools.editor import RequestEditor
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
    Note({}).drafts.boxes["helped"].value = HOSTILE
    Note({"A chart": tc.plots.bars("One bar", {"a": 1}, None, axis="x")}).export.click()
    page = (tmp_path / "my-note.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;alert(1)" in page
    assert "<script" not in page
    assert "<h4>A chart</h4>" in page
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
