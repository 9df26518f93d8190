"""A connection to an MCP server: its list of tools, and a way to call them."""

import json
import logging
import math
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TextIO

from anyio import fail_after
from anyio.from_thread import start_blocking_portal
from httpx2 import Response
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import create_mcp_http_client, streamable_http_client  # type: ignore[attr-defined]
from mcp.types import CallToolResult, PaginatedRequestParams
from pydantic import ValidationError

from toolcourse.api.quoting import shown
from toolcourse.base import InputError, Json
from toolcourse.toolsets.configs import Server
from toolcourse.toolsets.limits import MAX_TOOLS
from toolcourse.toolsets.results import START, Result

HEADER_ADVICE = (
    "Pass a header, as \"mcp:Authorization='Bearer TOKEN' URL\" or under `headers` in a config file. "
    "If you did, check its token."
)

# Without a handler, the client prints a traceback beside each failure that we report in a sentence.
for library in ("mcp", "client"):
    logging.getLogger(library).addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Connection:
    """The entries of `tools/list` as the server sent them, however malformed."""

    entries: list[Any]
    instructions: str
    call: Callable[[str, Json], Result]


@contextmanager
def connect(server: Server, timeout: float) -> Iterator[Connection]:
    """Start or reach the server. The listing gets `timeout` seconds, as does each call."""
    statuses: list[int] = []
    with ExitStack() as stack:
        log = stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace"))
        portal = stack.enter_context(start_blocking_portal())  # A thread: a notebook's own loop is running.
        session = portal.wrap_async_context_manager(_session(server, log, statuses, timeout))
        try:
            client, entries = session.__enter__()
        except Exception as error:
            raise InputError(_refusal(server, error, log, statuses, timeout)) from None
        # Closed as after success, so that an error of the caller's is not wrapped in the client's groups.
        stack.callback(session.__exit__, None, None, None)
        yield Connection(
            entries,
            client.instructions or "",
            lambda name, arguments: portal.call(_call, server, client, name, arguments, timeout),
        )


@asynccontextmanager
async def _session(
    server: Server, log: TextIO, statuses: list[int], timeout: float
) -> AsyncIterator[tuple[Client, list[Any]]]:
    pages: list[Json] = []

    async def keep_page(message: Any, call_next: Any) -> Any:
        reply = await call_next(message)
        if message.method == "tools/list":
            pages.append(dict(reply))
        return reply

    with fail_after(timeout) as listing:
        async with AsyncExitStack() as stack:
            transport = await _transport(server, log, statuses, stack)
            client = Client(transport, middleware=[keep_page], validate_tool_results=False)
            entries = await _entries(await stack.enter_async_context(client), pages)
            listing.deadline = math.inf
            yield client, entries


async def _transport(server: Server, log: TextIO, statuses: list[int], stack: AsyncExitStack) -> Any:
    if server.command:
        program, *words = server.command
        return stdio_client(
            StdioServerParameters(command=program, args=words, env=server.env, cwd=server.cwd), log
        )

    async def keep_status(response: Response) -> None:
        statuses.append(response.status_code)

    http = create_mcp_http_client(server.headers)
    http.event_hooks["response"].append(keep_status)
    if server.sse:
        return sse_client(server.url, httpx_client_factory=lambda *_, **__: http)
    await stack.enter_async_context(http)
    return streamable_http_client(server.url, http_client=http, keep_open_on_network_error=True)


async def _entries(client: Client, pages: list[Json]) -> list[Any]:
    entries: list[Any] = []
    cursors: list[Any] = [None]
    while len(entries) <= MAX_TOOLS:
        # An empty cursor is a cursor. Servers that mean the end by it refuse it, or repeat a page.
        empty = cursors[-1] == ""
        try:
            with suppress(ValidationError):  # One malformed tool fails its whole page, which we have kept.
                await client.session.list_tools(params=PaginatedRequestParams(cursor=cursors[-1]))
        except MCPError:
            if empty or not (pages or client.server_capabilities.tools):  # It may serve only resources.
                break
            raise
        *earlier, page = pages
        if not isinstance(page.get("tools"), list) or not isinstance(page.get("nextCursor"), str | None):
            raise ValueError("its reply is not a page of tools")
        if empty and any(page["tools"] == each["tools"] for each in earlier):
            break
        entries += page["tools"]
        if (cursor := page.get("nextCursor")) is None:
            break
        if cursor and cursor in cursors:
            raise ValueError("its pages go round in a circle")
        cursors.append(cursor)
    return entries


async def _call(server: Server, client: Client, name: str, arguments: Json, timeout: float) -> Result:
    try:
        with fail_after(timeout):
            result = await client.call_tool(name, arguments)
    except Exception as error:  # A protocol error, a dead server or a malformed result: the others go on.
        return Result.unanswered(server.hide(_reason(error, timeout)))
    text, media = _text(result), sum(block.type in ("image", "audio") for block in result.content)
    return Result(text, server.hide(text)[:START], result.is_error, media)


def _text(result: CallToolResult) -> str:
    """What a host would give the model to read."""
    if not result.content and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    return "\n".join(
        block.text if block.type == "text" else block.model_dump_json(by_alias=True, exclude_none=True)
        for block in result.content
        if block.type not in ("image", "audio")
    )


def _reason(error: BaseException, timeout: float) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return f"no answer in {timeout:g} s"
    if isinstance(error, ValidationError):  # It quotes the reply, cut so that `Server.hide` may miss a value.
        return "its reply does not follow the protocol"
    return str(error) or type(error).__name__


def _refusal(server: Server, error: Exception, log: TextIO, statuses: list[int], timeout: float) -> str:
    opening = f"The MCP server {shown(server.name)} did not list its tools"
    if statuses and statuses[-1] in (401, 403):
        return f"{opening}: it answered {statuses[-1]}, so it wants authorisation. {HEADER_ADVICE}"
    log.seek(0)
    last = server.hide(log.read()).strip().splitlines()[-1:]
    words = "".join(f" Its last words: {shown(line, 200)}." for line in last)
    status = f" (HTTP {statuses[-1]})" if statuses and statuses[-1] >= 300 else ""
    return f"{opening}: {shown(server.hide(_reason(error, timeout)), 200)}{status}.{words} {server.advice}"
