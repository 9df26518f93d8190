"""An MCP server with as many invented tools as its argument says. Each is read-only, and returns a record."""

import sys
from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from timing import invented_tools


async def list_tools(_context: Any, _params: Any) -> types.ListToolsResult:
    safe = types.ToolAnnotations(read_only_hint=True)
    tools = [types.Tool(**tool, annotations=safe) for tool in invented_tools(int(sys.argv[1]))]
    return types.ListToolsResult(tools=tools)


async def call_tool(_context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=f"The record {params.arguments} is open.")])


async def serve() -> None:
    server = Server("invented", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options())


if __name__ == "__main__":
    anyio.run(serve)
