"""Running an exercise's answer, given as the code that a learner would type."""

import textwrap

import toolcourse as tc


def feedback(key, source):
    exercise = tc.exercise(key)
    namespace = {"tc": tc}
    exec(textwrap.dedent(source), namespace)
    return exercise.check(namespace[exercise.name])


def assert_judged(key, source, status, words=""):
    found = feedback(key, source)
    assert found.status == status, found
    assert words in found.message
