import pytest

from exercise_checks import assert_judged

BUDGET = """
def with_budget(fetch, limit):
    cache = {}
    def read(paper_id):
        if paper_id not in cache:
            if len(cache) == limit:
                raise tc.ToolError("No more papers can be read. Those already read are enough to answer.")
            cache[paper_id] = fetch(paper_id)
        return cache[paper_id]
    return read
"""
TURNS = """
def fewest_turns(needs):
    done, turns = set(), 1
    while len(done) < len(needs):
        done |= {call for call in needs if set(needs[call]) <= done}
        turns += 1
    return turns
"""


def test_other_right_answers():
    assert_judged("10.with_budget", BUDGET, "correct")
    assert_judged("10.fewest_turns", TURNS, "correct")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("== limit", "> limit", "one paper more"),
        ("== limit", "== 2", "within a new budget of 3"),
        ("if paper_id not in cache:", "if True:", "again is free"),
        ("cache[paper_id] = fetch", "cache[paper_id] = 0; cache[paper_id] = fetch", "failed fetch is free"),
        ("if len(cache)", "if fetch(paper_id) and len(cache)", "before calling fetch"),
        ("No more papers can be read. Those already read are enough to answer.", "No.", "Say more"),
        ("return read", "return 3", "Return a function"),
    ],
)
def test_wrong_budgets(old, new, words):
    assert_judged("10.with_budget", BUDGET.replace(old, new), "incorrect", words)


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("len(needs)", "gives the answer"),
        ("len(needs) + 1", "share a turn"),
        ("1 + bool(needs) + sum(map(bool, needs.values()))", "reads share"),
    ],
)
def test_wrong_counts(value, words):
    assert_judged("10.fewest_turns", f"def fewest_turns(needs): return {value}", "incorrect", words)
