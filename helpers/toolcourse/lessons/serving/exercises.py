"""Serve it over MCP. The first two checks talk to real servers, inside this process."""

import inspect
import json
import logging
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from typing import Any

from anthropic.types import ToolUseBlock
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, MCPError, types
from mcp.server import MCPServer
from mcp.server.lowlevel import Server

from toolcourse.api.conversations import conversation_errors
from toolcourse.api.schemas import properties
from toolcourse.lessons.kit.checking import checked, expect, trying

BALANCES = {"EMP-1001": 23, "EMP-1002": 0}
UNKNOWN = "EMP-9999"


@contextmanager
def _quiet() -> Iterator[None]:
    """With no handler in place, `MCPServer` installs one that would print every log line in the notebook."""
    handler = logging.NullHandler()
    logging.root.addHandler(handler)
    try:
        yield
    finally:
        logging.root.removeHandler(handler)


@contextmanager
def _connected(server: Any) -> Iterator[tuple[BlockingPortal, Client]]:
    with _quiet(), start_blocking_portal() as portal:
        session = portal.wrap_async_context_manager(Client(server))
        client = session.__enter__()
        try:
            yield portal, client
        finally:  # As after success, so that a verdict is not wrapped in the client's exception groups.
            session.__exit__(None, None, None)


def _text(result: types.CallToolResult) -> str:
    return "\n".join(block.text for block in result.content if block.type == "text")


def _numbers(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return [number for item in value.values() for number in _numbers(item)]
    return [value] if isinstance(value, int | float) and not isinstance(value, bool) else []


@checked(
    hints=[
        "Define the tool inside the function, under @server.tool(...), as the payroll server does.",
        "The return annotation makes the output schema: int will do. Only MCP's ToolError keeps its text.",
    ],
    solution='''
        def add_leave_balance(server, balances):
            from mcp.server.mcpserver.exceptions import ToolError
            from mcp.types import ToolAnnotations

            @server.tool(annotations=ToolAnnotations(read_only_hint=True))
            def leave_balance(employee_id: str) -> dict[str, int]:
                """Gives the days of annual leave that one employee has left this year."""
                if employee_id not in balances:
                    raise ToolError(f"There is no employee {employee_id}. Ids have the form EMP-NNNN.")
                return {"days_left": balances[employee_id]}
    ''',
)
def add_leave_balance(answer: Any) -> str:
    with _quiet(), trying("a new server and two employees' balances"):
        server = MCPServer("leave")
        answer(server, dict(BALANCES))
    with _connected(server) as (portal, client):
        tools = {tool.name: tool for tool in portal.call(client.list_tools).tools}
        expect(
            "leave_balance" in tools, "The server lists no leave_balance. Register it with @server.tool()."
        )
        tool = tools["leave_balance"]
        expect("employee_id" in properties(tool.input_schema), "Call its parameter employee_id.")
        expect((tool.description or "").strip(), "It has no description. The docstring becomes one.")
        expect(tool.annotations and tool.annotations.read_only_hint, "It is not marked read-only.")
        for employee, days in BALANCES.items():
            with trying(employee):
                result = portal.call(client.call_tool, "leave_balance", {"employee_id": employee})
            expect(not result.is_error, f"{employee} has {days} days left, but got: {_text(result)}")
            expect(
                result.structured_content is not None,
                "The result has no structuredContent. Annotate what the function returns, such as int or a "
                "pydantic model. A bare dict or list says too little to make a schema.",
            )
            seen = result.structured_content
            expect(days in _numbers(seen), f"{employee} has {days} days left, which is no number in {seen}.")
        protocol = "A protocol error goes to the host, and may never reach the model. Raise ToolError."
        with trying(UNKNOWN, {MCPError: protocol}):
            result = portal.call(client.call_tool, "leave_balance", {"employee_id": UNKNOWN})
    expect(result.is_error, f"{UNKNOWN} does not exist, yet the result is a success: {_text(result)}")
    expect(
        UNKNOWN in _text(result),
        f'The client got "{_text(result)}", which does not name {UNKNOWN}. Put the id in your message, and '
        "raise MCP's own ToolError: any other exception loses its text, tc.ToolError included.",
    )
    return "A model can read its errors, code can read its result, and a host can see that it only reads."


def _says(*texts: str, **fields: Any) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text) for text in texts], **fields)


# For each tool: the case in words, what the server does, whether that is an error, and what must get through.
CASES: dict[str, tuple[str, types.CallToolResult | MCPError, bool, list[str]]] = {
    "plain": ("a result with two text blocks", _says("PR-4471", "BLOCKED"), False, ["PR-4471", "BLOCKED"]),
    "refuses": ("an isError result", _says("There is no such run", is_error=True), True, ["no such run"]),
    "structured": ("structuredContent alone", _says(structured_content={"days": 23}), False, ["days", "23"]),
    "both": ("text and structuredContent", _says("Half a day", structured_content={"n": 4}), False, ["Half"]),
    "done": ("a success with no content", _says(), False, []),
    "silent": ("an isError result with no content", _says(is_error=True), True, []),
    "gone": (
        "a protocol error",
        MCPError(types.INVALID_PARAMS, "Unknown tool: gone"),
        True,
        ["Unknown tool"],
    ),
}
ARGUMENTS = {"run_id": "PR-4471"}


async def _awaited(pending: Awaitable[Any]) -> Any:
    return await pending


async def _list_cases(context: Any, params: Any) -> types.ListToolsResult:
    tools = [types.Tool(name=name, input_schema={"type": "object"}) for name in CASES]
    return types.ListToolsResult(tools=tools)


async def _call_case(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
    if params.arguments != ARGUMENTS:
        return _says("The call's input did not reach the server", is_error=True)
    if isinstance(outcome := CASES[params.name][1], MCPError):
        raise outcome
    return outcome


@checked(
    hints=[
        "Start from run_call. Wrap call_tool in try, and catch mcp.MCPError.",
        "With no text, fall back on json.dumps(result.structured_content), and then on words of your own.",
    ],
    solution="""
        async def answer_call(host, call):
            import json

            from mcp import MCPError

            try:
                result = await host.call_tool(call.name, call.input)
                text = "\\n".join(block.text for block in result.content if block.type == "text")
                if not text and result.structured_content is not None:
                    text = json.dumps(result.structured_content)
                failed = result.is_error
            except MCPError as error:
                text, failed = f"{call.name} could not be called: {error}", True
            if failed and not text:
                text = f"{call.name} failed, and its server gave no reason."
            return {"type": "tool_result", "tool_use_id": call.id, "content": text, "is_error": failed}
    """,
)
def answer_call(answer: Any) -> str:
    escaped = "It got out, so the loop would end with a call unanswered. Catch MCPError, and return an error."
    server = Server("awkward", on_list_tools=_list_cases, on_call_tool=_call_case)
    with _connected(server) as (portal, client):
        for name, (case, _, failed, words) in CASES.items():
            call = ToolUseBlock(type="tool_use", id=f"toolu_{name}", name=name, input=dict(ARGUMENTS))
            with trying(case, {MCPError: escaped}):
                pending = answer(client, call)
                expect(inspect.isawaitable(pending), "Write it with async def, and await host.call_tool.")
                block = portal.call(_awaited, pending)
            turns = [{"role": "assistant", "content": [call.to_dict()]}, {"role": "user", "content": [block]}]
            for fault in conversation_errors(turns):
                expect(False, f"After {case}, the API would reject your block: {fault.partition(': ')[2]}")
            sent = json.dumps(block.get("content"))
            for word in words:
                expect(word in sent, f'After {case}, the model never sees "{word}". It gets {sent}.')
            expect(bool(block.get("is_error")) == failed, f"After {case}, is_error should be {failed}.")
    return "Whatever the server does, every call gets a result that the API accepts and the model can read."


CONSENT = [
    (True, {"read_only_hint": True}, False, "you vetted its server, which says that it only reads"),
    (False, {"read_only_hint": True}, True, "any server can say that a tool only reads"),
    (True, {"read_only_hint": False}, True, "it writes"),
    (True, {"read_only_hint": False, "destructive_hint": False}, True, "it destroys nothing, yet it writes"),
    (True, {"idempotent_hint": True}, True, "a missing readOnlyHint counts as false"),
    (True, None, True, "with no annotations, nothing is known"),
    (False, None, True, "nothing is known of the tool or its server"),
]


@checked(
    hints=[
        "tool.annotations may be None, and so may tool.annotations.read_only_hint.",
        "Work out the one case that needs no consent, and return the opposite.",
    ],
    solution="""
        def needs_consent(tool, vetted):
            only_reads = tool.annotations is not None and tool.annotations.read_only_hint is True
            return not (vetted and only_reads)
    """,
)
def needs_consent(answer: Any) -> str:
    for vetted, hints, right, why in CONSENT:
        annotations = hints and types.ToolAnnotations.model_validate(hints)
        tool = types.Tool(
            name="payroll_run_tidy", input_schema={"type": "object"}, annotations=annotations or None
        )
        case = f"vetted={vetted} and the annotations {hints}"
        with trying(case, {AttributeError: "Annotations may be None, and the field is read_only_hint."}):
            given = answer(tool, vetted)
        expect(bool(given) == right, f"With {case}, the answer should be {right}: {why}.")
    return "A hint can spare the user a question only when you already trust whoever wrote it."
