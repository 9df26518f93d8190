"""An agent loop on the bare SDK. It needs nothing from the course, so copy it."""

import json
import logging
from collections.abc import Callable, Mapping
from typing import Any

from anthropic import Anthropic
from anthropic.lib.tools import ToolError
from anthropic.types import Message, ToolUseBlock

Handlers = Mapping[str, Callable[..., Any]]


def result_of(call: ToolUseBlock, handlers: Handlers) -> dict[str, Any]:
    """Whatever happens, the call gets its result. Only a ToolError's own words reach the model."""
    result = {"type": "tool_result", "tool_use_id": call.id}
    try:
        if call.name not in handlers:
            raise ToolError(f"There is no tool called {call.name}. The tools are: {', '.join(handlers)}.")
        value = handlers[call.name](**call.input)
        return result | {"content": value if isinstance(value, str) else json.dumps(value)}
    except ToolError as error:
        return result | {"content": error.content or f"{call.name} failed.", "is_error": True}
    except Exception as error:
        logging.exception("%s failed", call.name)
        return result | {"content": f"{call.name} failed ({type(error).__name__}).", "is_error": True}


def run_agent(
    client: Anthropic, messages: list[Any], handlers: Handlers, max_turns: int = 8, **request: Any
) -> Message:
    """The last reply. It is a finished answer only if its stop_reason is end_turn or stop_sequence."""
    while True:
        reply: Message = client.messages.create(messages=messages, **request)
        max_turns -= 1
        # After any other stop reason a call may be half written, and after the last turn nobody is listening.
        if reply.stop_reason not in ("tool_use", "pause_turn") or max_turns < 1:
            return reply
        messages = [*messages, reply.to_param()]  # whole and unchanged, thinking included
        if calls := [block for block in reply.content if block.type == "tool_use"]:
            messages.append({"role": "user", "content": [result_of(call, handlers) for call in calls]})
        if reply.container:  # where a program that the model wrote is waiting for these results
            request["container"] = reply.container.id
