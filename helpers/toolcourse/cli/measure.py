"""`toolcourse measure`: how often a model picks the right tool."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from toolcourse.base import InputError, Json
from toolcourse.cli.experiment import PLAIN, Output, Share, text_or_file, usable_toolset
from toolcourse.cli.options import DEFAULT, Backend, Tools

if TYPE_CHECKING:
    from toolcourse.evals.selection import Side


def measure(
    tools: Tools,
    requests: Path,
    /,
    *,
    against: str | None = None,
    both_orders: bool = False,
    trials: int = 1,
    system: str | None = None,
    min_hit_rate: Share = None,
    min_success_rate: Share = None,
    min_per_tool: Share = None,
    max_broken: Annotated[int | None, Parameter(validator=validators.Number(gte=0), group="Gates")] = None,
    batch: bool = False,
    output: Output = PLAIN,
    backend: Backend = DEFAULT,
) -> int:
    """Measure how often a model picks the right tool, and gives it the right arguments. No tool is run.

    Parameters
    ----------
    requests
        A table with the columns request and expected, and perhaps arguments and history.
    against
        An earlier tool set, to compare with request by request.
    both_orders
        Ask again with the tools in reverse order.
    trials
        Ask each request this many times.
    system
        A system prompt, or @FILE.
    min_hit_rate
        Exit with 1 if the hit rate is under this (0 to 1).
    min_success_rate
        The same, for hits whose arguments are valid and hold the expected ones.
    min_per_tool
        The same, for each expected tool's recall.
    max_broken
        Exit with 1 if more requests than this do worse than with --against, in tool or in arguments.
    batch
        Use the Message Batches API, at half price.
    """
    from toolcourse.evals.comparison import Comparison
    from toolcourse.evals.gate import gate
    from toolcourse.evals.selection import Side, measure_each
    from toolcourse.toolsets.requests import read_requests
    from toolcourse.views import findings

    if max_broken is not None and against is None:
        raise InputError("--max-broken needs --against, the earlier set to compare with.")
    current, prompt = usable_toolset(tools), text_or_file(system)
    sides = [
        Side(current.tools, read_requests(requests, current.tools), current.system(prompt), current.servers)
    ]
    # An unchanged set is measured once: twice, it would differ by noise alone, and would not replay.
    if against is not None and (earlier := _baseline(against, requests, prompt)) != sides[0]:
        sides.append(earlier)
    output.check(tools, requests, against, system)

    results = measure_each(backend.connect(), sides, both_orders=both_orders, trials=trials, batch=batch)
    result = results[0] if against is None else Comparison(results[-1], results[0])
    limits: Json = {"min_hit_rate": min_hit_rate, "min_success_rate": min_success_rate}
    limits |= {"min_per_tool": min_per_tool, "max_broken": max_broken}
    gated = None if set(limits.values()) == {None} else gate(result, **limits)
    return output.give(result.to_json(), findings.measured(result, gated))


def _baseline(source: str, table: Path, prompt: str) -> "Side":
    from toolcourse.evals.selection import Side
    from toolcourse.toolsets.requests import AGAINST, read_baseline_requests

    try:
        earlier = usable_toolset(source)
    except InputError as error:
        raise InputError(f"--against: {error}") from None
    try:
        requests = read_baseline_requests(table, earlier.tools)
    except InputError as error:
        raise InputError(
            f"--against: {error}\nIf tools were renamed, merged, split or added, give the table a column "
            f"`{AGAINST}`, with what is right in the earlier set for each row where that differs."
        ) from None
    return Side(earlier.tools, requests, earlier.system(prompt), earlier.servers)
