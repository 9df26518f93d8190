import pytest

from exercise_checks import assert_judged

HANDLER = """
def search_tickets(fetch, query):
    try:
        found = fetch(query)
    except TimeoutError:
        raise tc.ToolError("The search was too slow. It may work in a minute.")
    lines = [t["ticket_id"] + " " + t["subject"] for t in found[:10]]
    return f"{len(found)} tickets matched the search. " + "; ".join(lines)
"""


@pytest.mark.parametrize(
    ("test", "status", "words"),
    [
        ("all(c.tool != n for c in log) and any(n in (c.expected or []) for c in log)", "correct", ""),
        ("all(c.tool != n for c in log)", "incorrect", "never needed"),
        ("any(c.tool != n and n in (c.expected or []) for c in log)", "incorrect", "called once"),
    ],
)
def test_needed_but_ignored(test, status, words):
    source = f"def needed_but_ignored(offered, log): return {{n for n in offered if {test}}}"
    assert_judged("13.needed_but_ignored", source, status, words)


def test_another_right_handler():
    assert_judged("13.search_tickets", HANDLER, "correct")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('return f"', 'return found and f"', "nothing to act on"),
        ("    lines =", '    if not found: raise tc.ToolError("None.")\n    lines =', "not an error"),
        ("raise tc.ToolError", "return str", "must not look like a result"),
        ("except TimeoutError", "except KeyError", "catch the TimeoutError"),
        ("The search was too slow. It may work in a minute.", "failed", "say more"),
        ('t["subject"]', 't["subject"] + t.pop("history", "")[:0]', "must not change"),
        ("found[:10]", "found", "Trim them"),
        ("found[:10]", "[]", "return some of them"),
        ("{len(found)}", "Some", "how many matched"),
    ],
)
def test_wrong_handlers(old, new, words):
    assert_judged("13.search_tickets", HANDLER.replace(old, new), "incorrect", words)
