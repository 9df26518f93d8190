"""`toolcourse suggest`: the model's rewrite of the most confused tools, measured."""

from pathlib import Path

from toolcourse.cli.experiment import PLAIN, Output, text_or_file, usable_toolset
from toolcourse.cli.options import DEFAULT, Backend, Tools
from toolcourse.cli.output import note


def suggest(
    tools: Tools,
    requests: Path,
    /,
    *,
    both_orders: bool = False,
    system: str | None = None,
    write: Path | None = None,
    output: Output = PLAIN,
    backend: Backend = DEFAULT,
) -> int:
    """Ask the model to rewrite the most confused tools, and measure the rewrites. Your file is not changed.

    Parameters
    ----------
    requests
        A table with the columns request and expected. Half of it is held out from the prompt.
    both_orders
        Measure with the tools in reverse order too.
    system
        A system prompt to measure under, or @FILE.
    write
        A new .json or .yaml file for the whole set, with the rewritten descriptions.
    """
    from toolcourse.evals import suggest as evals
    from toolcourse.toolsets.requests import read_requests
    from toolcourse.toolsets.snapshots import check_new_toolset, write_toolset
    from toolcourse.views import findings

    toolset = usable_toolset(tools)
    table = read_requests(requests, toolset.tools)
    evals.hold_out(table)
    prompt = toolset.system(text_or_file(system))
    output.check(tools, requests, system)
    if write:
        check_new_toolset(write)

    result = evals.suggest(backend.connect(), toolset.tools, table, both_orders=both_orders, system=prompt)
    status = output.give(result.to_json(), findings.suggested(result))
    # After an unfinished run the file would only stand in the way of the same command with --resume.
    if write and result.tools and not status:
        write_toolset(write, toolset.with_tools(result.tools))
        note(f"Wrote {write}. Check that its new descriptions are true of your tools.")
    elif write:
        note(f"{write} was not written, since no rewrite was measured in full.")
    return status
