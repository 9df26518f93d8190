"""Running an exercise's answer, given as the code that a learner would type."""

import inspect

import toolcourse as tc


def feedback(key, source):
    exercise = tc.exercise(key)
    namespace = {"tc": tc}
    exec(inspect.cleandoc(source), namespace)
    return exercise.check(namespace[exercise.name])


def assert_judged(key, source, status, words=""):
    found = feedback(key, source)
    assert found.status == status, found
    assert words in found.message
