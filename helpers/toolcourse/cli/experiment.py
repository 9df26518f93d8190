"""What measure, drill and suggest share: checking the input before any call, and giving the result."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from cyclopts import Parameter

from toolcourse.base import InputError, Json
from toolcourse.cli.output import note, say, say_json
from toolcourse.paths import write_atomically

if TYPE_CHECKING:
    from toolcourse.client.model import Model
    from toolcourse.views.findings import Findings


@Parameter(name="*", group="Output")
@dataclass(frozen=True, kw_only=True)
class Output:
    """Where a result goes.

    Parameters
    ----------
    json
        Print everything as JSON.
    report
        Also write one self-contained .html file.
    """

    json: bool = False
    report: Path | None = None

    def check(self, *inputs: str | Path | None) -> None:
        """Refuse a report that would replace one of `inputs`, or could not be written."""
        if self.report is None:
            return
        path = self.report.expanduser()
        named = (str(given).removeprefix("@") for given in inputs if given)
        if path.exists() and any(_is_file(name) and path.samefile(name) for name in named):
            raise InputError(f"The report would overwrite {path}, which is an input. Choose another name.")
        # The suffix also protects files that an input only points to, such as an MCP server's script.
        if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
            raise InputError(f"--report takes a file name that ends in .html, not {path}.")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=path.parent).close()
        except OSError as error:
            raise InputError(f"{path} cannot be written ({error.strerror}). Choose another folder.") from None

    def give(self, data: Json, findings: "Findings") -> None:
        """Prints first, so that the result survives a report that cannot be written after all."""
        from toolcourse.views import report, terminal

        if self.json:
            say_json(data)
            for warning in findings.warnings:
                note(warning)
        else:
            say(terminal.render(findings))
        if self.report:
            write_atomically(self.report.expanduser(), report.render(findings))
            note(f"Wrote {self.report}")


PLAIN = Output()


def usable_tools(source: str) -> list[Json]:
    """A tool set that the API would accept."""
    from toolcourse.api.rules import tool_errors
    from toolcourse.toolsets.tools import read_tools

    tools = read_tools(source)
    if errors := tool_errors(tools):
        name = source if _is_file(source) else "The tool set"  # a command or a URL may hold a token
        raise InputError(f"{name}: the API would reject it. {errors[0]}\ntoolcourse lint lists every fault.")
    return tools


def text_or_file(value: str) -> str:
    """An option's text or, for `@FILE`, that file's, with the same line ends on every system."""
    from toolcourse.toolsets.files import read_text

    if value.startswith("@"):
        return read_text(Path(value[1:]).expanduser()).replace("\r\n", "\n").strip()
    if _is_file(value):
        raise InputError(f"{value} is the name of a file. To send the text in it, write @{value}.")
    return value


def forecast(model: "Model", tools: Sequence[Json], system: str | None, fewest: int, most: int) -> None:
    """For a paid run in stages, whose later requests depend on the replies: what all of it should cost."""
    from toolcourse.client.backends import MESSAGES, Live
    from toolcourse.client.cassettes import Question

    if isinstance(model.backend, Live) and (budget := model.backend.budget):
        model.backend.open()
        each = budget.estimate([Question(MESSAGES, {"tools": list(tools), "system": system})])
        note(
            f"The whole run should take {fewest:,} to {most:,} requests: an estimated "
            f"{budget.show(each * fewest)} to {budget.show(each * most)}. It goes in stages."
        )


def _is_file(text: str) -> bool:
    return os.path.isfile(text)  # noqa: PTH113 (Path.is_file raises for text too long to be a name)
