"""The exercise kit itself."""

import pytest

import answer_files
import toolcourse as tc
from toolcourse.lessons.kit import checking
from toolcourse.lessons.kit.checking import Incorrect, checked, expect, trying
from toolcourse.lessons.kit.rubrics import rubric


@checked(hints=["Look up.", "Look down."], solution="patient = ...")
def patient(answer):
    calls = []

    def lookup():
        calls.append(1)
        if len(calls) > 5:
            raise Incorrect("It never gives up.")
        raise TimeoutError

    with trying("a lookup that times out", {TimeoutError: "Catch the timeout."}):
        got = answer(lookup)
    expect(got["failed"], "Say that it failed.")
    return "Well done."


def typed(source):
    return answer_files.run(f"import sys\n{source}")["answer"]


STUBBORN = "def answer(lookup):\n  while True:\n    try: return lookup()\n    except Exception: pass"


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (
            "def answer(f):\n  return f()",
            "Your code raised TimeoutError, at `return f()`. Catch the timeout.",
        ),
        (
            "def answer(f):\n  return {}['a']",
            "times out. Your code raised KeyError ('a'), at `return {}['a']`.",
        ),
        (STUBBORN, "It never gives up."),
        ("answer = lambda f: sys.exit(3)", "raised SystemExit"),
        ("answer = lambda: 1", "not in the form that the task asks for: TypeError"),
        ("answer = lambda f: 'failed'", "not in the form that the task asks for"),
    ],
)
def test_an_exception_is_explained(answer, words, monkeypatch):
    monkeypatch.setattr(checking, "_LIBRARIES", (*checking._LIBRARIES, __file__))  # where the judge is
    found = patient.check(typed(answer))
    assert found.status == "incorrect"
    assert words in found.message


def test_an_unfinished_answer_is_not_attempted():
    def later(lookup):
        raise NotImplementedError

    assert {patient.check(answer).status for answer in (later, {"a": 1, "b": ...})} == {"not attempted"}


def test_hints_come_one_at_a_time_and_stop():
    assert "Look down." not in repr(patient.hint())
    assert "Look down." in repr(patient.hint())
    assert "Hint 2 of 2" in repr(patient.hint())
    assert "patient = ..." in repr(patient.solution())


@pytest.mark.parametrize("key", ["02.nothing", "99.x", "is_hit", "02.expect"])
def test_an_unknown_exercise_is_named(key):
    with pytest.raises(tc.InputError, match=key):
        tc.exercise(key)


def test_prose_gets_no_verdict_and_its_ticks_stay_with_its_words():
    exercise = rubric("error", points=["What failed.", "What next."], worked="It timed out.", hints=["Say."])
    marking = exercise.check("<b>Down</b>")
    shown = marking._repr_mimebundle_()["text/html"]
    assert "&lt;b&gt;Down" in shown
    assert "It timed out." in shown
    assert "orrect" not in shown
    marking.checklist.boxes["What next."].value = True
    assert "1 of 2" in exercise.check("<b>Down</b>").checklist.tally.value
    assert "0 of 2" in exercise.check("Other words").checklist.tally.value
