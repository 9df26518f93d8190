"""`toolcourse measure`: how often a model picks the right tool."""

from pathlib import Path
from typing import TYPE_CHECKING

from toolcourse.base import InputError, Json
from toolcourse.cli.experiment import PLAIN, Output, text_or_file, usable_tools
from toolcourse.cli.options import DEFAULT, Backend

if TYPE_CHECKING:
    from toolcourse.toolsets.requests import Request


def measure(
    tools: str,
    requests: Path,
    /,
    *,
    against: str | None = None,
    both_orders: bool = False,
    trials: int = 1,
    system: str | None = None,
    min_hit_rate: float | None = None,
    batch: bool = False,
    output: Output = PLAIN,
    backend: Backend = DEFAULT,
) -> int:
    """Measure how often a model picks the right tool.

    Parameters
    ----------
    tools
        A JSON, YAML or Python file, "mcp:COMMAND", or an MCP server's URL.
    requests
        A table with the columns request and expected: CSV, TSV, xlsx, JSON or JSON Lines.
    against
        An earlier tool set, to compare with request by request.
    both_orders
        Ask again with the tools in reverse order.
    trials
        Ask each request this many times.
    system
        A system prompt, or @FILE.
    min_hit_rate
        Exit with 1 if the hit rate is under this (0 to 1), or if any call ends in an error.
    batch
        Use the Message Batches API, at half price.
    """
    from toolcourse.evals.comparison import Comparison
    from toolcourse.evals.gate import Gate
    from toolcourse.evals.selection import measure_each
    from toolcourse.toolsets.requests import read_requests
    from toolcourse.views import findings

    if min_hit_rate is not None and not 0 <= min_hit_rate <= 1:
        raise InputError(f"--min-hit-rate must be from 0 to 1, not {min_hit_rate:g}. For 85%, write 0.85.")
    current = usable_tools(tools)
    sides = [(current, read_requests(requests, current))]
    # An unchanged set is measured once: twice, it would differ by noise alone, and would not replay.
    if against is not None and (earlier := _baseline(against, requests)) != sides[0]:
        sides.append(earlier)
    prompt = system and text_or_file(system)
    output.check(tools, requests, against, system)

    results = measure_each(
        backend.connect(), sides, both_orders=both_orders, trials=trials, system=prompt, batch=batch
    )
    result = results[0] if against is None else Comparison(results[-1], results[0])
    gate = None if min_hit_rate is None else Gate.of(min_hit_rate, *results)
    output.give(
        result.to_json() | ({"gate": gate.to_json()} if gate else {}), findings.measured(result, gate)
    )
    return int(bool(gate and not gate.passed))


def _baseline(source: str, table: Path) -> "tuple[list[Json], list[Request]]":
    from toolcourse.toolsets.requests import AGAINST, read_baseline_requests

    try:
        tools = usable_tools(source)
    except InputError as error:
        raise InputError(f"--against: {error}") from None
    try:
        return tools, read_baseline_requests(table, tools)
    except InputError as error:
        raise InputError(
            f"--against: {error}\nIf tools were renamed, merged, split or added, give the table a column "
            f"`{AGAINST}`, with what is right in the earlier set for each row where that differs."
        ) from None
