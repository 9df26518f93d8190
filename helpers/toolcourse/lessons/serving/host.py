"""A running MCP server as a toolbox, so that `tc.evaluate` can put many requests to it at once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from toolcourse.base import Json
from toolcourse.harness.dispatch import Toolbox
from toolcourse.harness.tools import Tool, ToolError
from toolcourse.toolsets.results import Result
from toolcourse.toolsets.tools import open_toolset


@contextmanager
def served(source: str, *names: str) -> Iterator[Toolbox]:
    """The named tools of a server, which must only read. The server stops when the block ends."""
    with open_toolset(source) as (toolset, callers):
        chosen = [tool for tool in toolset.tools if tool["name"] in names]
        yield Toolbox([Tool.read(tool, _handler(callers[tool["name"]])) for tool in chosen])


def _handler(call: Callable[[Json], Result]) -> Callable[..., str]:
    def handle(**arguments: Any) -> str:
        result = call(arguments)
        if result.is_error:
            raise ToolError(result.text)
        return result.text

    return handle
