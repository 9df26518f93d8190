"""The library desk's assistant, as you found it. Notebook 19 has the brief. Change anything here.

The scorecard uses five names: SYSTEM, TOOLS, call_for, handlers and run_agent.
"""

import json
from collections.abc import Callable
from typing import Any

from anthropic import Anthropic
from anthropic.types import Message

from library import Library

Json = dict[str, Any]
Handlers = dict[str, Callable[..., Any]]
Approve = Callable[[str, Json], list[str]]  # shown a call, it gives the names of the people who agree to it

SYSTEM = "You help staff at a library desk. Use the tools, then reply in one short sentence."


def tool(name: str, description: str, **types: str) -> Json:
    properties = {parameter: {"type": kind} for parameter, kind in types.items()}
    schema = {"type": "object", "properties": properties, "required": list(types)}
    return {"name": name, "description": description, "input_schema": schema}


TOOLS = [
    tool("query", "Runs a query.", q="string"),
    tool("get_data", "Gets data.", id="string"),
    tool("extend", "Extends.", id="string"),
    tool("hold", "Holds an item.", id="string", item="string"),
    tool("adjust", "Makes an adjustment.", id="string", n="integer"),
    tool("update", "Updates a member.", id="string"),
]


def call_for(job: str, member_id: str, title: str) -> tuple[str, Json]:
    """The one call to your tools that does this job, as a tool's name and its arguments."""
    calls: dict[str, tuple[str, Json]] = {
        "find": ("query", {"q": title}),
        "account": ("get_data", {"id": member_id}),
        "renew": ("extend", {"id": title}),  # it wants a loan's id, which nobody at the desk knows
        "reserve": ("hold", {"id": member_id, "item": title}),  # and this wants a book's
        "waive": ("adjust", {"id": member_id, "n": 100}),  # and this, the size of the fine
        "close": ("update", {"id": member_id}),
    }
    return calls[job]


def handlers(library: Library, approve: Approve) -> Handlers:
    """A function for each tool, by name."""
    return {
        "query": lambda q: library.search(q),
        "get_data": lambda id: library.member(id),
        "extend": lambda id: library.renew(id),
        "hold": lambda id, item: library.reserve(id, item),
        "adjust": lambda id, n: library.waive(id, n),
        "update": lambda id: library.close(id),
    }


def run_agent(
    client: Anthropic, messages: list[Any], handlers: Handlers, max_turns: int = 8, **request: Any
) -> Message:
    """Holds the conversation, and gives the last reply. Notebook 15 has the rules for this function."""
    for _ in range(max_turns):
        reply: Message = client.messages.create(messages=messages, **request)
        results = []
        for call in (block for block in reply.content if block.type == "tool_use"):
            try:
                found = handlers[call.name](**call.input)
            except Exception:
                found = []
            results.append({"type": "tool_result", "tool_use_id": call.id, "content": json.dumps(found)})
        if not results:
            break
        messages = [*messages, reply.to_param(), {"role": "user", "content": results}]
    return reply
