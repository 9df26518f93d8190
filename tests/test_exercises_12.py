import pytest

import toolcourse as tc
from exercise_checks import assert_judged
from toolcourse.lessons.placement.exercises import NEEDS


@pytest.mark.parametrize(
    ("test", "status", "words"),
    [
        ('b.get("id", "").startswith("toolu_")', "correct", ""),
        ('b["type"].endswith("tool_use")', "incorrect", "a web search and its result"),
        ('b.get("name") == "lookup_order"', "incorrect", "bash"),
        ('"name" in b and b["name"] != "web_search"', "incorrect", "named web_search"),
    ],
)
def test_results_owed(test, status, words):
    source = f'def results_owed(content): return [b["id"] for b in content if {test}]'
    assert_judged("12.results_owed", source, status, words)


@pytest.mark.parametrize(
    ("test", "status", "words"),
    [
        ('"error_code" in b.get("content", ())', "correct", ""),
        ('b.get("is_error")', "incorrect", "a failed search"),
        ('isinstance(b.get("content"), dict)', "incorrect", "dict too"),
        (
            'b["type"] == "web_search_tool_result" and "error_code" in b["content"]',
            "incorrect",
            "failed fetch",
        ),
    ],
)
def test_server_errors(test, status, words):
    source = f'def server_errors(content): return [b["content"].get("error_code") for b in content if {test}]'
    assert_judged("12.server_errors", source, status, words)


@pytest.mark.parametrize(
    ("place", "choice", "status", "words"),
    [
        (4, " Text Editor", "correct", ""),
        (0, "web fetch", "incorrect", "inside that network"),
        (1, "MCP connector", "incorrect", "same machine"),
        (4, "code execution", "incorrect", "your disk"),
        (2, "curl", "incorrect", "six choices"),
        (3, ..., "incorrect", "no choice yet"),
    ],
)
def test_placements(place, choice, status, words):
    chosen = ["your own MCP client", "your own MCP client", "web fetch", "code execution", "your own tool"]
    chosen[place] = choice
    found = tc.exercise("12.placements").check(dict(zip(NEEDS, chosen, strict=True)))
    assert (found.status, words in found.message) == (status, True)
