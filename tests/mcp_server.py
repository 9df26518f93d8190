"""A real MCP server with three tools, one to a page. Run it with `stdio`, `circle`, `silent` or `http`."""

import os
import socket
import sys
import time
from pathlib import Path

import anyio
import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

MODE = sys.argv[1] if __name__ == "__main__" and sys.argv[1:] else "stdio"
SCHEMA = {
    "type": "object",
    "properties": {"parcel_id": {"type": "string", "description": "The number on the label."}},
    "required": ["parcel_id"],
}
DESCRIPTIONS = {
    "track_parcel": "Says where a parcel is now.",
    "parcel_weight": "Gives a parcel's weight in grams.",
    "cancel_delivery": "Stops a parcel from being delivered.",
}
TOOLS = [
    types.Tool(
        name=os.environ.get("PREFIX", "") + name,
        description=description,
        input_schema=SCHEMA,
        annotations=types.ToolAnnotations(read_only_hint=name != "cancel_delivery"),
    )
    for name, description in DESCRIPTIONS.items()
]


async def list_tools(context, params):
    page = int(params.cursor) if params and params.cursor else 0
    following = "1" if MODE == "circle" else str(page + 1) if page + 1 < len(TOOLS) else None
    return types.ListToolsResult(tools=[TOOLS[page]], next_cursor=following)


async def call_tool(context, params):
    """Leaves a mark in the file named by CALL_LOG, so that a test can tell that nothing was called."""
    Path(os.environ["CALL_LOG"]).write_text(params.name)
    return types.CallToolResult(content=[])


server = Server("parcels", on_list_tools=list_tools, on_call_tool=call_tool)


async def serve_stdio():
    async with stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options())


if __name__ == "__main__":
    if MODE == "http":
        listener = socket.create_server(("127.0.0.1", 0))
        print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
        uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listener])
    elif MODE == "silent":
        time.sleep(60)
    else:
        anyio.run(serve_stdio)
