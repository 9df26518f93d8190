"""Where the code runs. The blocks here are scripted, in the shapes of the SDK's types."""

from copy import deepcopy
from typing import Any

from toolcourse.base import Json
from toolcourse.harness.tools import ToolError
from toolcourse.lessons.kit.checking import checked, expect, is_blank, refusal_of, trying
from toolcourse.lessons.kit.choices import as_option
from toolcourse.worlds.world import define, text


def _call(kind: str, call_id: str, name: str) -> Json:
    return {"type": kind, "id": call_id, "name": name, "input": {"query": call_id}}


def _result(content: object) -> Json:
    return {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": content}


TEXT = {"type": "text", "text": "Let me look."}
SEARCH = _call("server_tool_use", "srvtoolu_1", "web_search")
OURS = _call("tool_use", "toolu_1", "lookup_order")
PAGE = {
    "type": "web_search_result",
    "title": "A page",
    "url": "https://example.com",
    "encrypted_content": "…",
}
FOUND = _result([PAGE])
FAILED = _result({"type": "web_search_tool_result_error", "error_code": "unavailable"})
REPLIES = {
    "some text and a call to your own tool": [TEXT, OURS],
    "a web search and its result": [SEARCH, FOUND, TEXT],
    "a paused web search, which the API will finish": [SEARCH],
    "a web search that failed": [SEARCH, FAILED],
    "a call to bash, which your process runs": [_call("tool_use", "toolu_2", "bash")],
    "a tool of your own that is named web_search": [_call("tool_use", "toolu_3", "web_search")],
    "all three kinds": [SEARCH, FOUND, OURS, _call("tool_use", "toolu_4", "memory")],
}

KEY = "demo-9K2-plover"
KEYED = define(
    "get_payslip",
    "Gets one payslip.",
    optional=["month"],
    employee_id=text("The employee's id."),
    month=text("As YYYY-MM. Leave it out for the latest."),
    api_key=text("The service's key."),
)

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


def _answered(answer: Any, case: str, content: list[Json]) -> None:
    ran: list[Json] = []

    def run(name: str, arguments: Json) -> str:
        ran.append({"name": name, "input": arguments})
        return f"Output of {name}."

    with trying(
        f"a reply with {case}", {KeyError: "Not every block has that field. Look at its type first."}
    ):
        given = answer(deepcopy(content), run)
        expect(given is not None, "Return a list, even when it is empty.")
        given = list(given)
    owed = [block for block in content if block["type"] == "tool_use"]
    expect(
        len(ran) <= len(owed) >= len(given),
        f"With {case}, you ran or answered too much: only a tool_use is yours.",
    )
    expect(
        len(ran) == len(owed) == len(given),
        f"With {case}, every tool_use is yours to run and answer, whatever its name.",
    )
    for call in owed:
        expect(
            {"name": call["name"], "input": call["input"]} in ran, "Give run the call's name and its input."
        )
        block = next((b for b in given if isinstance(b, dict) and b.get("tool_use_id") == call["id"]), {})
        expect(
            block.get("type") == "tool_result",
            "Each result is a dict with a type of tool_result, and its call's id as tool_use_id.",
        )
        output = f"Output of {call['name']}."
        expect(
            block.get("content") in (output, f'"{output}"', [{"type": "text", "text": output}]),
            "Put what run returned in the result's content.",
        )


@checked(
    hints=["A tool's name does not say who runs it. The block's type does.", "Keep the tool_use blocks."],
    solution="""
        def results_for(content, run):
            return [
                {"type": "tool_result", "tool_use_id": b["id"], "content": run(b["name"], b["input"])}
                for b in content
                if b["type"] == "tool_use"
            ]
    """,
)
def results_for(answer: Any) -> str:
    for case, content in REPLIES.items():
        _answered(answer, case, content)
    return "Every tool_use is yours, whoever wrote its schema, and no server_tool_use is."


def _payslip(employee_id: str, api_key: str, month: str = "latest") -> Json:
    expect(api_key == KEY, "The old handler must be given the key, as api_key.")
    if employee_id == "E-0":
        raise ToolError(f"No such employee: GET /payslips/E-0?key={api_key} gave 404.")
    return {"employee_id": employee_id, "month": month}


@checked(
    hints=[
        "Copy the definition with copy.deepcopy. api_key is named in properties, and again in required.",
        "The new handler takes **arguments, and passes them on with api_key=key.",
        "Catch tc.ToolError, and raise another whose text has had the key replaced.",
    ],
    solution="""
        import copy


        def without_key(definition, handler, key):
            shown = copy.deepcopy(definition)
            schema = shown["input_schema"]
            del schema["properties"]["api_key"]
            schema["required"].remove("api_key")

            def with_key(**arguments):
                try:
                    return handler(**arguments, api_key=key)
                except tc.ToolError as error:
                    raise tc.ToolError(str(error).replace(key, "[key]")) from None

            return shown, with_key
    """,
)
def without_key(answer: Any) -> str:
    with trying("a tool that gets payslips"):
        given = answer(deepcopy(KEYED), _payslip, KEY)
    pair = (
        isinstance(given, tuple | list)
        and len(given) == 2
        and isinstance(given[0], dict)
        and callable(given[1])
    )
    expect(pair, "Return two things: the new definition, and then the new handler.")
    definition, handler = given
    schema = definition["input_schema"]
    expect(KEY not in str(definition), "The definition is sent to the model, so the key must not be in it.")
    expect("api_key" not in schema["properties"], "api_key is still among the properties.")
    expect(
        "api_key" not in schema.get("required", []), "api_key is still required, so no call could be valid."
    )
    kept = set(schema["properties"]) == {"employee_id", "month"} and list(schema.get("required", [])) == [
        "employee_id"
    ]
    expect(
        kept and definition.get("name") == KEYED["name"],
        "Leave the name and the other parameters as they were.",
    )
    for arguments in ({"employee_id": "E-7"}, {"employee_id": "E-7", "month": "2026-04"}):
        with trying(
            f"the arguments {arguments}", {TypeError: "Take any arguments by name, and add api_key."}
        ):
            result = handler(**arguments)
        expect(
            result == _payslip(api_key=KEY, **arguments),
            "Pass the arguments on, and return the old handler's result.",
        )
    with trying("an employee who does not exist"):
        words = refusal_of(lambda: handler(employee_id="E-0"))
    expect(
        words is not None, "A failure must still be a tc.ToolError, or the model will take it for a result."
    )
    expect(KEY not in str(words), "The old handler's error quotes the key, and the model reads errors.")
    expect("No such employee" in str(words), "Keep the rest of the error, so that the model can act on it.")
    return "The key now leaves by neither the definition, the call nor an error."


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
        chosen = as_option(answer[need])
        expect(chosen in CHOICES, f"{answer[need]!r} is not one of the six choices.")
        expect(chosen in right, f"{answer[need]!r} will not do for “{need}”. {why}")
    return "In each case the place follows from what must be reached."
