"""`toolcourse snapshot`: save a server's tools as a file."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from toolcourse.cli.options import Tools
from toolcourse.cli.output import say


def snapshot(tools: Tools, /, *, output: Annotated[Path, Parameter(name=["--output", "-o"])]) -> None:
    """Save a server's tools and instructions as a file, to commit and to give to --against.

    Parameters
    ----------
    output
        A .json or .yaml file. It may replace only a snapshot that nobody has edited.
    """
    from toolcourse.toolsets.snapshots import write_snapshot
    from toolcourse.toolsets.tools import read_toolset

    toolset = read_toolset(tools)
    write_snapshot(output, toolset)
    say(f"Wrote {output}. Tools: {len(toolset.tools)}.")
