"""A real MCP server with three tools, one to a page."""

import os
from pathlib import Path

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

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
        name=name,
        description=description,
        input_schema=SCHEMA,
        annotations=types.ToolAnnotations(read_only_hint=name != "cancel_delivery"),
    )
    for name, description in DESCRIPTIONS.items()
]


async def list_tools(context, params):
    page = int(params.cursor) if params and params.cursor else 0
    following = str(page + 1) if page + 1 < len(TOOLS) else None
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
    anyio.run(serve_stdio)
