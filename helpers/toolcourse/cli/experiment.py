"""What the experiments share: checking the input before any call, and giving the result."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from toolcourse.base import InputError, Json
from toolcourse.cli.options import advice
from toolcourse.cli.output import note, say, say_json
from toolcourse.paths import check_writable, write_atomically

if TYPE_CHECKING:
    from toolcourse.toolsets.tools import ToolSet
    from toolcourse.views.sections import Findings


@Parameter(name="*", group="Output")
@dataclass(frozen=True, kw_only=True)
class Output:
    """Where a result goes.

    Parameters
    ----------
    json
        Print everything as JSON.
    markdown
        Print a summary as Markdown, for a pull request.
    report
        Also write one self-contained .html file.
    """

    json: bool = False
    markdown: bool = False
    report: Path | None = None

    def check(self, *inputs: str | Path | None) -> None:
        """Refuse a report that would replace one of `inputs`, or could not be written."""
        if self.json and self.markdown:
            raise InputError("Choose one of --json and --markdown.")
        if self.report is None:
            return
        path = self.report.expanduser()
        named = (str(given).removeprefix("@") for given in inputs if given)
        if path.exists() and any(_is_file(name) and path.samefile(name) for name in named):
            raise InputError(f"The report would overwrite {path}, which is an input. Choose another name.")
        # The suffix also protects files that an input only points to, such as an MCP server's script.
        if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
            raise InputError(f"--report takes a file name that ends in .html, not {path}.")
        check_writable(path.parent, path)

    def give(self, data: Json, findings: "Findings", failed: Sequence[Exception] = ()) -> int:
        """The exit status. Prints first, so that the result survives a report that cannot be written.

        `failed` is any request that got no reply, beside those of the result's own rows.
        """
        from toolcourse.evals.report import errors_of
        from toolcourse.views import markdown, report, terminal

        gate = findings.gate
        if self.json:
            say_json(data | ({} if gate is None else {"gate": gate.to_json()}))
            for warning in findings.warnings:
                note(warning)
        else:
            say((markdown if self.markdown else terminal).render(findings))
        if self.report:
            write_atomically(self.report.expanduser(), report.render(findings))
            note(f"Wrote {self.report}")
        if failed := [*(row.failure for row in errors_of(findings.source) if row.failure), *failed]:
            note(f"The run did not finish, since some requests failed. {advice(failed[0])}")
            return 2
        return int(gate is not None and not gate.passed)


PLAIN = Output()


def usable_toolset(source: str) -> "ToolSet":
    """A tool set that the API would accept."""
    from toolcourse.api.rules import tool_errors
    from toolcourse.toolsets.tools import read_toolset

    toolset = read_toolset(source)
    if errors := tool_errors(toolset.tools):
        name = source if _is_file(source) else "The tool set"  # a command or a URL may hold a token
        raise InputError(f"{name}: the API would reject it. {errors[0]}\ntoolcourse lint lists every fault.")
    return toolset


def text_or_file(value: str | None) -> str:
    """An option's text or, for `@FILE`, that file's, with the same line ends on every system."""
    from toolcourse.toolsets.files import read_text

    if not value:
        return ""
    if value.startswith("@"):
        return read_text(Path(value[1:]).expanduser()).replace("\r\n", "\n").strip()
    if _is_file(value):
        raise InputError(f"{value} is the name of a file. To send the text in it, write @{value}.")
    return value


def _share(_: object, value: float | None) -> None:
    if value is not None and not 0 <= value <= 1:
        raise ValueError("It must be from 0 to 1. For 85%, write 0.85.")


Share = Annotated[float | None, Parameter(validator=_share, group="Gates")]


def _is_file(text: str) -> bool:
    return os.path.isfile(text)  # noqa: PTH113 (Path.is_file raises for text too long to be a name)
