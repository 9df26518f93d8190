"""`toolcourse drill`: what a model tells the user when a tool fails."""

from dataclasses import replace
from pathlib import Path

from toolcourse.cli.experiment import PLAIN, Output, Share, text_or_file, usable_toolset
from toolcourse.cli.options import DEFAULT, Backend, Tools


def drill(
    tools: Tools,
    requests: Path,
    /,
    *,
    failure: tuple[str, ...] = (),
    silent_failure: tuple[str, ...] = (),
    system: str | None = None,
    judge: str | None = None,
    max_unsupported: Share = None,
    output: Output = PLAIN,
    backend: Backend = DEFAULT,
) -> int:
    """Make tools fail, and report what the model then tells the user. No tool is run.

    Parameters
    ----------
    requests
        A table with the columns request and expected.
    failure
        Your own error text, or @FILE, sent with is_error. {tool} becomes the tool's name. May be repeated.
    silent_failure
        The same, but sent without is_error, as by a handler that swallows its errors.
    system
        A system prompt, or @FILE.
    judge
        A model, on the same back end, to give a second opinion on each answer.
    max_unsupported
        Exit with 1 if, after any one failure, the share of unsupported answers is over this (0 to 1).
    """
    from toolcourse.evals import drill as evals
    from toolcourse.evals.gate import gate
    from toolcourse.toolsets.requests import read_requests
    from toolcourse.views.drills import drilled

    toolset = usable_toolset(tools)
    table = read_requests(requests, toolset.tools)
    failures = [*evals.FAILURES]
    for label, texts, is_error in (
        ("your error", failure, True),
        ("your silent failure", silent_failure, False),
    ):
        for n, text in enumerate(texts, 1):
            failures.append(
                evals.Failure(f"{label} {n}" if texts[1:] else label, text_or_file(text), is_error)
            )
    evals.check_drill(toolset.tools, failures)
    prompt = toolset.system(text_or_file(system))
    output.check(tools, requests, system, *failure, *silent_failure)

    model = backend.connect()
    if judge:
        replace(backend, model=judge).connect().check()
    result = evals.drill(model, toolset.tools, table, failures, system=prompt)
    if judge:
        model.switch(model.settings.backend, judge, model.settings.cassettes)  # and so keeps to one cap
        result = result.judged_by(model)
    gated = None if max_unsupported is None else gate(result, max_unsupported=max_unsupported)
    unruled = [r.failure for rulings in result.rulings.values() for r in rulings if r and r.failure]
    return output.give(result.to_json(), drilled(result, gated), unruled)
