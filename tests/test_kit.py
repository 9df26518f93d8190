"""The kit's widgets and saved progress, driven through their controls."""

import json
import threading

import pytest

import toolcourse as tc
from toolcourse.lessons.kit import progress
from toolcourse.lessons.kit.note import Note

HOSTILE = "<script>alert(1)</script> $x$"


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


def test_a_guess_at_an_earlier_form_of_the_question_is_not_used():
    progress.save("prediction-a", {"guess": "Maybe"})
    assert tc.predict("a", "Which?", ["Yes", "No"]).saved is None
    assert tc.predict("a", "How many?").saved is None


def test_two_notes_keep_each_others_answers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    progress.save("note", {"helped": "", "code": "Stored before.", "faults": "", "overlap": ""})
    one, two = Note({}), Note({})
    one.drafts.boxes["helped"].value = "From one."
    one.drafts.boxes["faults"].value = "First thoughts."
    two.drafts.boxes["faults"].value = "Second thoughts."
    assert two.drafts.boxes["helped"].value == "From one."
    one.export.click()
    page = (tmp_path / "my-note.html").read_text(encoding="utf-8")
    for words in ("Stored before.", "From one.", "First thoughts.", "Second thoughts."):
        assert page.count(words) == 1


def test_a_draft_that_could_not_be_saved_does_not_say_saved():
    note = Note({})
    note.drafts.boxes["code"].value = "a"
    assert "Saved." in note.drafts.status.value
    (progress.folder() / "note.json").write_text("{")
    note.drafts.boxes["code"].value = "ab"
    assert ("damaged" in note.problem.value, note.drafts.status.value) == (True, "")


def test_an_old_ipywidgets_gets_the_stand_in_and_the_version_needed(monkeypatch):
    monkeypatch.setattr("ipywidgets.__version__", "7.7.1")
    shown = tc.explore("Double", lambda n: f"It is {2 * n}.", n=[4])._repr_mimebundle_()
    assert set(shown) == {"text/html", "text/plain"}
    assert "It is 8." in shown["text/html"]
    assert "need ipywidgets 8.1 or later, and this is 7.7.1" in shown["text/html"]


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
