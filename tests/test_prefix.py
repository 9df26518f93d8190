import pytest

from toolcourse.toolsets.prefix import STALE_THINKING, prefix_change


def tool(name, description="", **fields):
    return {"name": name, "description": description, "input_schema": {"properties": fields}}


A, B = tool("a", x={}, y={}), tool("b")
HELLO = {"role": "user", "content": "Hello"}
REQUEST = {"model": "m", "tools": [A, B], "system": "Be brief.", "messages": [HELLO]}
MARK = {"cache_control": {"type": "ephemeral"}}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"model": "n"}, "The model changed"),
        ({"tools": [B, A], "system": "Other"}, "order of the tools"),
        ({"tools": [B]}, '"a" was removed'),
        ({"tools": [A]}, '"b" was removed'),
        ({"tools": [A, tool("c"), B]}, '"c" was added'),
        ({"tools": [A, tool("b", "New")]}, 'description of the tool "b"'),
        ({"tools": [tool("a", y={}, x={}), B]}, "order of keys in the input_schema"),
        ({"system": "Be brief!", "messages": []}, "system prompt"),
        ({"tool_choice": {"type": "any"}}, "tool_choice"),
        ({"messages": [HELLO | {"content": "Hi"}]}, "messages.0"),
        ({"messages": []}, "messages.0"),
        ({"speed": "fast"}, "speed changed"),
        ({"output_config": {"effort": "low"}}, "effort changed"),
    ],
)
def test_the_first_change_is_named(change, words):
    assert words in prefix_change(REQUEST, REQUEST | change)


@pytest.mark.parametrize(
    "change",
    [
        {"max_tokens": 5, "speed": "standard", "tool_choice": {"type": "auto"}},
        {"messages": [HELLO, {"role": "assistant", "content": "Hi"}, HELLO]},
        {"tools": [A, B | MARK], "system": [{"type": "text", "text": "Be brief."} | MARK]},
        {"tools": [A, B, tool("c") | {"defer_loading": True}]},
    ],
)
def test_changes_that_keep_the_prefix(change):
    assert prefix_change(REQUEST, REQUEST | change) is None


THOUGHT = {"role": "assistant", "content": [{"type": "thinking", "thinking": "", "signature": "s"}]}
HI = HELLO | {"content": "Hi"}


@pytest.mark.parametrize(
    ("change", "stale"),
    [
        ({"tools": [A]}, True),
        ({"system": "Other"}, True),
        ({"messages": [HI, THOUGHT, HELLO]}, True),
        ({"messages": [HI, THOUGHT, HELLO], "speed": "fast"}, True),
        ({"messages": [HELLO, THOUGHT, HI]}, False),
        ({"messages": [HI]}, False),
        ({"speed": "fast"}, False),
    ],
)
def test_only_an_edit_before_a_thinking_block_makes_it_stale(change, stale):
    request = REQUEST | {"messages": [HELLO, THOUGHT, HELLO]}
    assert prefix_change(request, request | change).endswith(STALE_THINKING) == stale
