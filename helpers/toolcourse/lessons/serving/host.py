"""A running MCP server as a toolbox, so that `tc.evaluate` can put many requests to it at once."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

from toolcourse.base import Json
from toolcourse.harness.dispatch import Toolbox
from toolcourse.harness.tools import Tool, ToolError
from toolcourse.toolsets.results import Result
from toolcourse.toolsets.tools import open_toolset


@contextmanager
def served(sources: Sequence[str], *names: str) -> Iterator[list[Toolbox]]:
    """The named tools of each server, which must only read. They start together, and stop with the block."""

    def start(source: str) -> Toolbox:
        toolset, callers = running.enter_context(open_toolset(source))
        chosen = [tool for tool in toolset.tools if tool["name"] in names]
        return Toolbox([Tool.read(tool, _handler(callers[tool["name"]])) for tool in chosen])

    with ExitStack() as running, ThreadPoolExecutor() as pool:
        yield list(pool.map(start, sources))


def _handler(call: Callable[[Json], Result]) -> Callable[..., str]:
    def handle(**arguments: Any) -> str:
        result = call(arguments)
        if result.is_error:
            raise ToolError(result.text)
        return result.text

    return handle
