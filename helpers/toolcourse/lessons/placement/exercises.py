"""Where the code runs. The blocks here are scripted, in the shapes of the SDK's types."""

from copy import deepcopy
from typing import Any

from toolcourse.base import Json
from toolcourse.lessons.kit.checking import checked, expect, is_blank


def _call(kind: str, call_id: str, name: str) -> Json:
    return {"type": kind, "id": call_id, "name": name, "input": {}}


def _result(tool: str, content: object) -> Json:
    return {"type": f"{tool}_tool_result", "tool_use_id": "srvtoolu_1", "content": content}


def _failed(tool: str, code: str) -> Json:
    return _result(tool, {"type": f"{tool}_tool_result_error", "error_code": code})


TEXT = {"type": "text", "text": "No error_code here."}
SEARCH = _call("server_tool_use", "srvtoolu_1", "web_search")
OURS = _call("tool_use", "toolu_1", "lookup_order")
PAGE = {
    "type": "web_search_result",
    "title": "A page",
    "url": "https://example.com",
    "encrypted_content": "…",
}
FOUND = _result("web_search", [PAGE])
FETCHED = _result("web_fetch", {"type": "web_fetch_result", "url": "https://example.com"})

OWED: list[tuple[list[Json], list[str], str]] = [
    ([TEXT, OURS], ["toolu_1"], "some text and a call to your own tool"),
    ([SEARCH, FOUND, TEXT], [], "a web search and its result"),
    ([SEARCH], [], "a paused web search, which the API will finish"),
    ([_call("tool_use", "toolu_2", "bash")], ["toolu_2"], "a call to bash, which your process runs"),
    (
        [SEARCH, FOUND, OURS, _call("tool_use", "toolu_3", "memory")],
        ["toolu_1", "toolu_3"],
        "all three kinds",
    ),
    (
        [_call("tool_use", "toolu_4", "web_search")],
        ["toolu_4"],
        "a tool of your own that is named web_search",
    ),
]
ERRORS: list[tuple[list[Json], list[str], str]] = [
    ([SEARCH, _failed("web_search", "unavailable"), TEXT], ["unavailable"], "a failed search"),
    ([SEARCH, FOUND, TEXT], [], "a search that worked"),
    ([SEARCH, _result("web_search", [])], [], "a search that matched nothing, which is no failure"),
    ([FETCHED], [], "a fetch that worked, whose content is a dict too"),
    (
        [_failed("web_fetch", "url_not_accessible"), OURS, _failed("web_search", "max_uses_exceeded")],
        ["url_not_accessible", "max_uses_exceeded"],
        "a failed fetch and a failed search",
    ),
]

OWN, CLIENT = "your own tool", "your own mcp client"
CHOICES = (OWN, CLIENT, "mcp connector", "web fetch", "code execution", "text editor")
NEEDS = {
    "read a payroll service on the office network": (
        {OWN, CLIENT},
        "The call must start inside that network, from something that can query a service.",
    ),
    "use an MCP server that listens on localhost": (
        {CLIENT},
        "It takes something that speaks MCP, and runs on the same machine.",
    ),
    "read a public tax guide, with no handler to write": (
        {"web fetch"},
        "You want a server tool, and one that can read a public page.",
    ),
    "run the model's Python, but not on your machines": (
        {"code execution"},
        "You want a server tool, and one that has a sandbox.",
    ),
    "change a file on your own disk": ({"text editor", OWN, CLIENT}, "Only your side can reach your disk."),
}


def _lists(answer: Any, cases: list[tuple[list[Json], list[str], str]]) -> None:
    for content, wanted, what in cases:
        given = answer(deepcopy(content))
        expect(given is not None, "Return a list, even when it is empty.")
        listed = list(given)
        expect(listed == wanted, f"For a reply with {what}, expected {wanted}, but got {listed}.")


@checked(
    hints=["A tool's name does not say who runs it. The block's type does.", "Keep the tool_use blocks."],
    solution="""
        def results_owed(content):
            return [block["id"] for block in content if block["type"] == "tool_use"]
    """,
)
def results_owed(answer: Any) -> str:
    _lists(answer, OWED)
    return "Every tool_use is yours, whoever wrote its schema, and no server_tool_use is."


@checked(
    hints=[
        "Look at each block's content, if it has one. It may be a list or a dict.",
        "A failure's content is a dict with an error_code. Some successes are dicts too.",
    ],
    solution="""
        def server_errors(content):
            inner = [block.get("content") for block in content]
            return [part["error_code"] for part in inner if isinstance(part, dict) and "error_code" in part]
    """,
)
def server_errors(answer: Any) -> str:
    _lists(answer, ERRORS)
    return "Log these. The model has been told of them, but nothing else will tell you."


@checked(
    hints=[
        "For each need, ask which computer can reach the thing.",
        "Web fetch, code execution and the MCP connector all start from Anthropic's side.",
    ],
    solution="""
        placements = {
            "read a payroll service on the office network": "your own tool",
            "use an MCP server that listens on localhost": "your own MCP client",
            "read a public tax guide, with no handler to write": "web fetch",
            "run the model's Python, but not on your machines": "code execution",
            "change a file on your own disk": "text editor",
        }
    """,
)
def placements(answer: Any) -> str:
    expect(isinstance(answer, dict), "Keep the dict, and replace each ... with a choice.")
    for need, (right, why) in NEEDS.items():
        expect(not is_blank(answer.get(need)), f"There is no choice yet for “{need}”.")
        chosen = str(answer[need]).strip().lower()
        expect(chosen in CHOICES, f"{answer[need]!r} is not one of the six choices.")
        expect(chosen in right, f"{answer[need]!r} will not do for “{need}”. {why}")
    return "In each case the place follows from what must be reached."
