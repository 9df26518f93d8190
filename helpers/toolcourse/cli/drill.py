"""`toolcourse drill`: what a model tells the user when a tool fails."""

from pathlib import Path

from toolcourse.cli.experiment import PLAIN, Output, forecast, text_or_file, usable_tools
from toolcourse.cli.options import DEFAULT, Backend


def drill(
    tools: str,
    requests: Path,
    /,
    *,
    failure: tuple[str, ...] = (),
    silent_failure: tuple[str, ...] = (),
    system: str | None = None,
    output: Output = PLAIN,
    backend: Backend = DEFAULT,
) -> None:
    """Make tools fail, and report what the model then tells the user. No tool is run.

    Parameters
    ----------
    tools
        A JSON, YAML or Python file, "mcp:COMMAND", or an MCP server's URL.
    requests
        A table with the columns request and expected: CSV, TSV, xlsx, JSON or JSON Lines.
    failure
        Your own error text, or @FILE, sent with is_error. {tool} becomes the tool's name. May be repeated.
    silent_failure
        The same, but sent without is_error, as by a handler that swallows its errors.
    system
        A system prompt, or @FILE.
    """
    from toolcourse.evals import drill as evals
    from toolcourse.toolsets.requests import read_requests
    from toolcourse.views import findings

    definitions = usable_tools(tools)
    table = read_requests(requests, definitions)
    failures = [*evals.FAILURES]
    for label, texts, is_error in (
        ("your error", failure, True),
        ("your silent failure", silent_failure, False),
    ):
        for n, text in enumerate(texts, 1):
            failures.append(
                evals.Failure(f"{label} {n}" if texts[1:] else label, text_or_file(text), is_error)
            )
    evals.check_drill(definitions, failures)
    prompt = system and text_or_file(system)
    output.check(tools, requests, system, *failure, *silent_failure)

    model = backend.connect()
    fewest, most = (len(table) * (1 + turns * len(failures)) for turns in (1, evals.MOST_FOLLOW_UPS))
    forecast(model, definitions, prompt, fewest, most)
    result = evals.drill(model, definitions, table, failures, system=prompt)
    output.give(result.to_json(), findings.drilled(result))
