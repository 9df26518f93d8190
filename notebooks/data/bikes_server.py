"""An invented bike-hire scheme, as an MCP server. Its handlers have faults, for notebook 14 to find."""

import json
from pathlib import Path

import anyio
import yaml
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

DEFINITIONS = yaml.safe_load(Path(__file__).with_name("bikes_mcp.yaml").read_text(encoding="utf-8"))["tools"]
STATIONS = {"Mill Lane": {"address": "14 Mill Lane", "open": "06:00 to 23:00", "pay_by": ["card", "app"]}}
DOCKS = {"Mill Lane": {"bikes": 7, "electric_bikes": 2, "free_docks": 11}}
RIDES = {"R-2291": {"minutes": 34, "cost": "£3.40"}}

HANDLERS = {
    "station_info": lambda station: STATIONS[station],
    "station_status": lambda station: DOCKS.get(station, {}),
    "ride_receipt": lambda ride_id: RIDES.get(ride_id, {"error": "not found"}),
    "report_fault": lambda bike_id, part: {"ticket": f"W-{bike_id}", "part": part},
}


async def list_tools(context, params):
    tools = [each | {"annotations": {"readOnlyHint": each["name"] != "report_fault"}} for each in DEFINITIONS]
    return types.ListToolsResult.model_validate({"tools": tools})


async def call_tool(context, params):
    try:
        text, failed = json.dumps(HANDLERS[params.name](**params.arguments or {}), ensure_ascii=False), False
    except (KeyError, TypeError):
        text, failed = "Request failed", True
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)


async def serve():
    server = Server("bikes", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options())


if __name__ == "__main__":
    anyio.run(serve)
