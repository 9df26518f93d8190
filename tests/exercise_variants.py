"""Judging an exercise's own solution, with one thing changed."""

import toolcourse as tc
from exercise_checks import assert_judged


def assert_variant(key, old, new, status, words=""):
    worked = tc.exercise(key).worked
    assert old in worked
    assert_judged(key, worked.replace(old, new), status, words)
