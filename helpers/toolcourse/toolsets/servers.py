"""Listing a running MCP server's tools. None of them is ever called."""

import logging
import os
import re
import shlex
import tempfile
from typing import Any, TextIO
from urllib.parse import urlsplit

from toolcourse.api.schemas import shown
from toolcourse.base import CourseError, InputError, Json
from toolcourse.toolsets.files import MAX_TOOLS

# Without a handler, the client prints a traceback beside each failure that we report in a sentence.
logging.getLogger("mcp").addHandler(logging.NullHandler())


def list_tools(source: str, timeout: float) -> list[Json]:
    """Every page of `tools/list`, from a URL or from `mcp:[NAME=value ...] COMMAND`."""
    try:
        import mcp  # noqa: F401
    except ImportError:
        raise CourseError('Reading an MCP server needs the mcp package: pip install "mcp>=2.4,<3"') from None
    from anyio.from_thread import start_blocking_portal

    target = re.sub(r"^mcp:", "", source, flags=re.IGNORECASE).strip()
    name = "The MCP server"  # Never the whole command or URL, which may hold a token.
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        try:
            program, server = _server(target, log)
            name += f" {shown(program)}"
            with start_blocking_portal() as portal:  # A thread of its own: a notebook's loop is running.
                return portal.call(_pages, server, timeout)
        except Exception as error:
            cause: BaseException = error
            while isinstance(cause, BaseExceptionGroup):
                cause = cause.exceptions[0]
            log.seek(0)
            last = "".join(f" Its last words: {shown(x, 200)}." for x in log.read().strip().splitlines()[-1:])
            reason = (
                f"no answer in {timeout:g} s" if isinstance(cause, TimeoutError) else shown(str(cause), 200)
            )
            raise InputError(f"{name} did not list its tools: {reason}.{last} Check that it runs.") from None


def _server(target: str, log: TextIO) -> tuple[str | None, Any]:
    from mcp import StdioServerParameters, stdio_client

    if target.lower().startswith(("http://", "https://")):
        return urlsplit(target).hostname, target
    words = shlex.split(target.replace("\\", "\\\\") if os.name == "nt" else target)
    variables = {}
    while words and (setting := re.fullmatch(r"(\w+)=(.*)", words[0])):
        variables[setting[1]] = setting[2]
        del words[0]
    if not words:
        raise ValueError("no command follows mcp:")
    return words[0], stdio_client(StdioServerParameters(command=words[0], args=words[1:], env=variables), log)


async def _pages(server: Any, timeout: float) -> list[Json]:
    from anyio import fail_after
    from mcp import Client

    tools: list[Json] = []
    cursors: list[str | None] = [None]
    with fail_after(timeout):
        async with Client(server) as client:
            while len(tools) <= MAX_TOOLS:
                page = await client.list_tools(cursor=cursors[-1])
                tools += [
                    tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in page.tools
                ]
                if not page.next_cursor:
                    break
                if page.next_cursor in cursors:
                    raise ValueError("its pages go round in a circle")
                cursors.append(page.next_cursor)
    return tools
