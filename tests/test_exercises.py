"""Every exercise in the course accepts its own solution."""

from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import toolcourse as tc
from exercise_checks import feedback
from toolcourse import lessons
from toolcourse.lessons.kit.checking import Exercise

KEYS = [
    f"{number:02}.{name}"
    for number, lesson in enumerate(lessons.LESSONS)
    if (Path(lessons.__file__).parent / lesson / "exercises.py").exists()
    for name, value in vars(import_module(f"toolcourse.lessons.{lesson}.exercises")).items()
    if isinstance(value, Exercise)
]


@pytest.mark.parametrize("key", KEYS)
def test_the_solution_is_correct(key):
    found = feedback(key, tc.exercise(key).worked)
    assert found.status == "correct", found


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("blank", ["{} = ...", "{} = ''", "def {}(*a): ...", 'def {}(a):\n "To do."\n pass'])
def test_a_blank_is_not_attempted(key, blank):
    assert feedback(key, blank.format(key.partition(".")[2])).status == "not attempted"


@given(
    st.sampled_from(KEYS), st.sampled_from([-7, "nonsense", [3], {"a": 1}, lambda *a, **k: 1 / 0, object()])
)
def test_nonsense_is_incorrect_and_never_a_traceback(key, answer):
    assert tc.exercise(key).check(answer).status == "incorrect"


def test_hints_come_one_at_a_time_and_stop():
    exercise = Exercise("x", str, ["Look up.", "Look down."], "x = 1")
    assert "Look down." not in repr(exercise.hint())
    assert "Look down." in repr(exercise.hint())
    assert "Hint 2 of 2" in repr(exercise.hint())
    assert "x = 1" in repr(exercise.solution())


def test_an_unknown_exercise_is_named():
    with pytest.raises(tc.InputError, match=r"02\.nothing"):
        tc.exercise("02.nothing")
