"""The options that every command with a model shares."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from toolcourse.client.settings import Settings

if TYPE_CHECKING:
    from toolcourse.client.model import Model

_STEPS = {
    "go_live": "To ask a model for real, add --backend local (free) or --backend claude (needs a key).",
    "retry": "To carry on, run the same command with --resume. It asks only for what is missing.",
    "raise_cap": "Add --resume as well, so as not to pay twice for any answer that is saved.",
    "mend": "Once that is mended, add --resume to keep any answers that are saved.",
}


Tools = Annotated[
    str,
    Parameter(
        help='A JSON, YAML or Python file, an MCP config file, "mcp:COMMAND", or an MCP server\'s URL.'
    ),
]


@Parameter(name="*", group="Back end")
@dataclass(frozen=True, kw_only=True)
class Backend:
    """An option left out falls to its TOOLCOURSE_* variable, and then to its default.

    Parameters
    ----------
    backend
        replay (the default), local, server, claude, or rehearsal (your own live answers, replayed).
    model
        The model's name or, for local, its folder.
    base_url
        The address of the Messages server, for the server back end.
    cassettes
        The folder of recordings to replay, or to save answers in.
    resume
        Continue the last run of this work: keep its answers, and ask only for the rest.
    max_cost
        The most that a paid run may cost, in dollars (1 by default).
    max_tokens
        A second cap, for a model with no known price (500,000 by default).
    """

    backend: str | None = None
    model: str | None = None
    base_url: str | None = None
    cassettes: Path | None = None
    resume: Annotated[bool | None, Parameter(negative=())] = None
    max_cost: float | None = None
    max_tokens: int | None = None

    def settings(self) -> Settings:
        return Settings.resolve(**asdict(self))

    def connect(self) -> "Model":
        from toolcourse.client.model import Model

        return Model(self.settings())


def advice(error: BaseException) -> str:
    """How to take a back end error's next step from the command line. Nothing, for any other error."""
    step = getattr(error, "step", "")
    # If no run began, --resume would take up an earlier one.
    return "" if step == "mend" and not getattr(error, "resumable", False) else _STEPS.get(step, "")


DEFAULT = Backend()  # a command takes `*, backend: Backend = DEFAULT`
