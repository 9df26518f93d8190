"""`toolcourse probe`: really make the calls that the user lists. No model is asked."""

from pathlib import Path

from toolcourse.cli.output import say, say_json


def probe(
    tools: str, calls: Path, /, *, allow: tuple[str, ...] = (), timeout: float = 30, json: bool = False
) -> int:
    """Really make the calls that you list, and report on results that would mislead a model.

    Parameters
    ----------
    tools
        An MCP config file, "mcp:COMMAND", an MCP server's URL, or a Python file.
    calls
        A JSON or YAML list of objects with "tool" and "arguments", or a request table with arguments.
    allow
        A tool that may be called although it is not marked read-only. Repeat it, or use commas.
    timeout
        Seconds to wait for a server to start, and for each call.
    json
        Print everything as JSON.
    """
    from toolcourse.evals.probe import probe as run

    names = [name.strip() for each in allow for name in each.split(",") if name.strip()]
    report = run(tools, calls, allow=names, timeout=timeout)
    if json:
        say_json(report.to_json())
    else:
        say(report.text())
    return int(bool(report.faults))
