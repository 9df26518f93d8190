"""Every exercise accepts its own solution, and judges the answers in tests/answers rightly."""

from collections import Counter

import pytest

import answer_files
import toolcourse as tc
from answer_files import feedback
from toolcourse.lessons import LESSONS
from toolcourse.lessons.kit.checking import Checked, exercises

EXERCISES = {key: found for number in range(len(LESSONS)) for key, found in exercises(number).items()}
CHECKED = [key for key, found in EXERCISES.items() if isinstance(found, Checked)]
ANSWERS = [answer for path in answer_files.FILES for answer in answer_files.read(path)]


@pytest.mark.parametrize("key", EXERCISES)
def test_the_solution_passes(key):
    found = feedback(key, tc.exercise(key).worked)
    assert found.status == ("correct" if key in CHECKED else "self-assessed"), found


@pytest.mark.parametrize("answer", ANSWERS, ids=lambda answer: f"{answer.key}@{answer.place}")
def test_an_answer_is_judged_rightly(answer):
    found = feedback(answer.key, answer.source)
    assert answer.agrees_with(found), found


@pytest.mark.parametrize("key", CHECKED)
def test_a_check_has_three_right_answers_and_three_wrong(key):
    counts = Counter(answer.status for answer in ANSWERS if answer.key == key)
    assert min(counts["correct"], counts["incorrect"]) >= 3, counts


@pytest.mark.parametrize("key", EXERCISES)
def test_a_blank_is_not_attempted(key):
    for blank in (
        "{} = ...",
        "{} = ''",
        "def {}(*a): ...",
        "async def {}(): ...",
        'def {}(a):\n "To do."\n pass',
    ):
        assert feedback(key, blank.format(key.partition(".")[2])).status == "not attempted"


@pytest.mark.parametrize("key", CHECKED)
def test_nonsense_is_incorrect_and_never_a_traceback(key):
    for answer in (-7, "nonsense", [3], {"a": 1}, lambda *a, **k: 1 / 0, object()):
        assert tc.exercise(key).check(answer).status == "incorrect", answer
