"""The options that every command with a model shares."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from toolcourse.client.settings import Settings

if TYPE_CHECKING:
    from toolcourse.client.model import Model


@Parameter(name="*", group="Back end")
@dataclass(frozen=True, kw_only=True)
class Backend:
    """An option left out falls to its TOOLCOURSE_* variable, and then to its default.

    Parameters
    ----------
    backend
        replay (the default), local, claude, or rehearsal (your own live answers, replayed).
    model
        The model's name or, for local, its folder.
    cassettes
        The folder of recordings to replay, or to save answers in.
    resume
        Reuse the answers already saved, and ask only for the rest.
    max_cost
        Stop a paid run at this many dollars (1 by default).
    max_tokens
        The cap for a model with no known price (500,000 by default).
    """

    backend: str | None = None
    model: str | None = None
    cassettes: Path | None = None
    resume: Annotated[bool | None, Parameter(negative=())] = None
    max_cost: float | None = None
    max_tokens: int | None = None

    def settings(self) -> Settings:
        return Settings.resolve(**asdict(self))

    def connect(self) -> "Model":
        from toolcourse.client.model import Model

        return Model(self.settings())


DEFAULT = Backend()  # a command takes `*, backend: Backend = DEFAULT`
