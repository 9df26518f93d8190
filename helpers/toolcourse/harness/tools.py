"""A tool is a definition for the model, a plain function for you, and the policy between them."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from toolcourse.base import InputError, Json
from toolcourse.harness.approval import Band
from toolcourse.harness.content import Blocks, content_of

__all__ = ["DEADLINE", "Blocks", "Tool", "ToolError", "content_of", "tool_result"]

DEADLINE = 30.0
MAX_RESULT = 100_000  # characters, or about 25,000 tokens


class ToolError(Exception):
    """Raise this in a handler to send the model exactly this text, with `is_error`."""


@dataclass(frozen=True, repr=False)
class Tool:
    """Until you say otherwise, a tool counts as a write that two people must approve."""

    definition: Json
    handler: Callable[..., Any] | None
    band: Band | None = None
    writes: bool = True
    deadline: float = DEADLINE
    max_result: int = MAX_RESULT

    def __post_init__(self) -> None:
        if not isinstance(self.definition, dict) or not self.name:
            raise InputError('A tool definition is a dict with a "name".')
        if self.handler is None and self.definition.get("type", "custom") == "custom":
            raise InputError(f"{self.name} needs a handler. Only a server tool has none.")
        if self.handler is not None and not callable(self.handler):
            raise InputError(f"The handler of {self.name} must be a function. Pass it without calling it.")
        if inspect.isgeneratorfunction(self.handler) or inspect.isasyncgenfunction(self.handler):
            raise InputError(f"The handler of {self.name} must return its result, and not yield it.")
        if self.band is not None and not isinstance(self.band, Band):
            raise InputError(f"The band of {self.name} must be Band.AUTOMATIC, CONFIRM or TWO_PARTY.")
        if not self.deadline > 0:
            raise InputError(f"The deadline of {self.name} must be more than 0 seconds.")
        if self.max_result < 1:
            raise InputError(f"The max_result of {self.name} must be at least 1 character.")

    @classmethod
    def read(
        cls,
        definition: Json,
        handler: Callable[..., Any],
        deadline: float = DEADLINE,
        max_result: int = MAX_RESULT,
    ) -> Self:
        """A tool that changes nothing, so it needs no approval and may run beside others."""
        return cls(
            definition, handler, Band.AUTOMATIC, writes=False, deadline=deadline, max_result=max_result
        )

    @classmethod
    def server(cls, definition: Json) -> Self:
        """A tool that the API runs itself. It is offered to the model, and no band can hold it back."""
        return cls(definition, None, Band.AUTOMATIC, writes=False)

    @property
    def name(self) -> str:
        return str(self.definition.get("name") or "")

    @property
    def required_band(self) -> Band:
        """The band that is enforced: the strictest, if none was chosen."""
        return Band.TWO_PARTY if self.band is None else self.band

    def __repr__(self) -> str:
        kind = "server" if self.handler is None else "write" if self.writes else "read"
        return f"<Tool {self.name}: {kind}, {self.required_band}>"


def tool_result(call: Json, content: str | list[Json], *, is_error: bool = False) -> Json:
    """The block that answers one `tool_use`."""
    block = {"type": "tool_result", "tool_use_id": call["id"], "content": content}
    return block | {"is_error": True} if is_error else block
