"""`toolcourse evaluate`: whether a model gets whole tasks done."""

from pathlib import Path

from toolcourse.cli.experiment import PLAIN, Output, Share, text_or_file, usable_toolset
from toolcourse.cli.options import DEFAULT, Backend, Tools


def evaluate(
    tools: Tools,
    tasks: Path,
    /,
    *,
    system: str | None = None,
    trials: int = 1,
    max_turns: int = 10,
    min_success_rate: Share = None,
    output: Output = PLAIN,
    backend: Backend = DEFAULT,
) -> int:
    """Run whole tasks on canned results, and check the calls and the answer. No tool is run.

    Parameters
    ----------
    tasks
        A JSON or YAML list. A task has request, and any of history, results, calls, never and answer.
        A request table will do too.
    system
        A system prompt, or @FILE.
    trials
        Run each task this many times.
    max_turns
        A task fails if the model has not finished after this many replies.
    min_success_rate
        Exit with 1 if the success rate is under this (0 to 1).
    """
    from toolcourse.evals import evaluation
    from toolcourse.evals.gate import gate
    from toolcourse.evals.task_files import read_tasks
    from toolcourse.views import findings

    toolset = usable_toolset(tools)
    listed, prompt = read_tasks(tasks, toolset.tools), toolset.system(text_or_file(system))
    output.check(tools, tasks, system)

    report = evaluation.evaluate(
        backend.connect(), listed, toolset.tools, system=prompt, trials=trials, max_turns=max_turns
    )
    gated = None if min_success_rate is None else gate(report, min_success_rate=min_success_rate)
    return output.give(report.to_json(), findings.evaluated(report, gated))
