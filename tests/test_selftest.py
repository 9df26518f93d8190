from collections import Counter

import pytest
from markupsafe import Markup

from toolcourse.lessons.clinic.selftest import SAVED, SelfTest, scenarios
from toolcourse.lessons.kit import progress

ALL = scenarios()
RIGHT = [[option.right for option in scenario.options].index(True) for scenario in ALL]


def words(panel):
    return panel.view.markup.striptags()


def test_every_scenario_has_one_right_option_and_explains_all_four():
    assert len({scenario.id for scenario in ALL}) == len(ALL) >= 20
    for scenario in ALL:
        assert sorted(option.right for option in scenario.options) == [False, False, False, True]
        assert len({option.text for option in scenario.options}) == 4
        assert all(len(option.why.split()) >= 4 for option in scenario.options)


def test_neither_place_nor_length_gives_the_answer_away():
    ranks = [[o.right for o in sorted(s.options, key=lambda o: len(o.text))].index(True) for s in ALL]
    for counts in (Counter(RIGHT), Counter(ranks)):
        assert len(counts) == 4
        assert max(counts.values()) <= len(ALL) / 3


@pytest.mark.parametrize("lag", range(1, 9))
def test_no_answer_can_be_told_from_an_earlier_one(lag):
    steps = Counter((later - earlier) % 4 for earlier, later in zip(RIGHT, RIGHT[lag:], strict=False))
    assert max(steps.values()) < steps.total() / 2


def test_part_three_is_covered():
    assert {"15", "16", "17", "18", "19"} <= {scenario.notebook for scenario in ALL}


def test_nothing_is_explained_until_an_answer_is_given():
    lab = SelfTest()
    assert words(lab.verdict) == ""
    lab.choices[RIGHT[0] - 1].click()
    assert all(option.why in words(lab.verdict) for option in ALL[0].options)
    assert "is wrong (your answer)" in words(lab.verdict)
    assert "0 right of 1 answered" in words(lab.score)
    assert f"again: {ALL[0].notebook}" in words(lab.score)


def test_answers_are_kept_and_a_second_copy_cannot_overwrite_them():
    one, two = SelfTest(), SelfTest()
    one.choices[RIGHT[0] - 1].click()
    two.choices[RIGHT[0]].click()
    two.next.click()
    two.choices[RIGHT[1]].click()
    later = SelfTest()
    assert [option.right for option in later.answers.values()] == [False, True]
    assert later.place.value == 2


def test_the_wrong_ones_can_be_tried_again():
    lab = SelfTest()
    for n, right in enumerate(RIGHT):
        lab.choices[right - (n in (3, 7))].click()
        lab.next.click()
    lab.retry.click()
    for n in (3, 7):
        assert lab.place.value == n
        lab.choices[RIGHT[n]].click()
        lab.next.click()
    assert words(lab.score) == f"{len(ALL)} right of {len(ALL)} answered, with 0 to go."


def test_an_answer_to_an_option_that_has_gone_is_asked_again():
    progress.save(SAVED, {ALL[0].id: "Words of an older edition."})
    assert SelfTest().answers == {}


def test_with_no_kernel_every_question_shows_and_every_explanation_is_folded():
    page = SelfTest()._repr_mimebundle_()["text/html"]
    for scenario, part in zip(ALL, page.split("</details>")[:-1], strict=True):
        shown, hidden = (Markup(half).striptags() for half in part.split("<details>"))
        assert scenario.situation in shown
        assert all(o.text in shown and o.why in hidden and o.why not in shown for o in scenario.options)
