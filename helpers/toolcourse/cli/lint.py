"""`toolcourse lint`: check a tool set, with no model and no SDK."""

from typing import Annotated

from cyclopts import Parameter

from toolcourse.cli.options import Tools
from toolcourse.cli.output import say, say_json


def lint(
    tools: Tools, /, *, everything: Annotated[bool, Parameter(name="--all")] = False, json: bool = False
) -> int:
    """Check a tool set for what the API rejects, and advise on the rest.

    Parameters
    ----------
    everything
        Show all the advice, and not only the first five under each rule.
    json
        Print everything as JSON.
    """
    from toolcourse.toolsets.lint import lint as check
    from toolcourse.toolsets.tools import read_toolset

    report = check(read_toolset(tools))
    if json:
        say_json(report.to_json())
    else:
        whole = report.text(per_rule=None)
        shown = whole if everything else report.text()
        say(shown if shown == whole else f"{shown}\n\nAdd --all to see the rest.")
    return int(bool(report.errors))
