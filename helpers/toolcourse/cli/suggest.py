"""`toolcourse suggest`: the model's rewrite of the most confused tools, measured."""

from pathlib import Path

from toolcourse.cli.experiment import PLAIN, Output, forecast, text_or_file, usable_tools
from toolcourse.cli.options import DEFAULT, Backend


def suggest(
    tools: str,
    requests: Path,
    /,
    *,
    both_orders: bool = False,
    system: str | None = None,
    output: Output = PLAIN,
    backend: Backend = DEFAULT,
) -> None:
    """Ask the model to rewrite the most confused tools, and measure the rewrites. Your file is not changed.

    Parameters
    ----------
    tools
        A JSON, YAML or Python file, "mcp:COMMAND", or an MCP server's URL.
    requests
        A table with the columns request and expected. Half of it is held out from the prompt.
    both_orders
        Measure with the tools in reverse order too.
    system
        A system prompt to measure under, or @FILE.
    """
    from toolcourse.evals import suggest as evals
    from toolcourse.toolsets.requests import read_requests
    from toolcourse.views import findings

    definitions = usable_tools(tools)
    table = read_requests(requests, definitions)
    held_out = evals.hold_out(table)
    prompt = system and text_or_file(system)
    output.check(tools, requests, system)

    model, orders = backend.connect(), 1 + both_orders
    forecast(model, definitions, prompt, orders * len(table), orders * (len(table) + len(held_out)) + 2)
    result = evals.suggest(model, definitions, table, both_orders=both_orders, system=prompt)
    output.give(result.to_json(), findings.suggested(result))
