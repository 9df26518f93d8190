from answer_files import feedback


def assert_judged(key, source, status, words=""):
    found = feedback(key, source)
    assert found.status == status, found
    assert words in found.message
