"""An MCP server with no library, so that it starts at once and can break the protocol.

Its argument is JSON: `pages` (by cursor, "first" for none), and optionally `instructions` and `results`
(by tool name). It writes each call, with its folder and its GARDEN_KEY, to the file named by CALL_LOG.
"""

import json
import os
import sys
from pathlib import Path


def tool(name, read_only=True, **more):
    entry = {"name": name, "description": f"Looks up a {name} by colour.", "inputSchema": {"type": "object"}}
    return entry | {"annotations": {"readOnlyHint": read_only}} | more


def entry(*tools, **script):
    """A config file's entry for this server."""
    script = {"pages": {"first": {"tools": list(tools)}}} | script
    return {"command": sys.executable, "args": ["-S", __file__, json.dumps(script)]}


def reply(script, method, params):
    if method == "initialize":
        hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}} if script["pages"] else {}}
        return hello | {
            "serverInfo": {"name": "s", "version": "1"},
            "instructions": script.get("instructions"),
        }
    if method == "tools/list":
        return script["pages"].get(params.get("cursor", "first"))
    if method == "tools/call":
        seen = [params["name"], params.get("arguments"), str(Path.cwd()), os.environ.get("GARDEN_KEY")]
        with Path(os.environ.get("CALL_LOG", os.devnull)).open("a", encoding="utf-8") as log:
            print(json.dumps(seen), file=log)
        return script.get("results", {}).get(params["name"])
    return None


if __name__ == "__main__":
    for message in map(json.loads, sys.stdin):
        if "id" not in message:
            continue
        result = reply(json.loads(sys.argv[1]), message["method"], message.get("params") or {})
        if result == "exit":
            break
        if result != "hang":
            body = {"result": result} if result else {"error": {"code": -32601, "message": "Not here"}}
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"]} | body), flush=True)
