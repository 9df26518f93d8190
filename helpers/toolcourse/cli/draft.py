"""`toolcourse draft`: a model writes a table of requests, to edit."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from toolcourse.cli.experiment import text_or_file, usable_toolset
from toolcourse.cli.options import DEFAULT, Backend, Tools
from toolcourse.cli.output import note, say, say_json


def draft(
    tools: Tools,
    /,
    *,
    output: Annotated[Path, Parameter(name=["--output", "-o"])],
    each: int = 2,
    system: str | None = None,
    json: bool = False,
    backend: Backend = DEFAULT,
) -> None:
    """Have a model write a table of requests, for you to edit. No tool is run.

    Parameters
    ----------
    output
        A new .csv, .tsv, .xlsx, .json, .jsonl or .yaml file.
    each
        How many plain, paraphrased and near-miss requests to write for each tool (1 to 10).
    system
        Your system prompt, or @FILE. Real ids and paths in it are used in the requests and arguments.
    json
        Print the summary as JSON.
    """
    from toolcourse.evals import draft as evals
    from toolcourse.toolsets.requests import check_new_table, write_requests

    check_new_table(output)
    toolset = usable_toolset(tools)
    prompt = toolset.system(text_or_file(system))

    result = evals.draft(backend.connect(), toolset.tools, each=each, system=prompt)
    write_requests(output, result.requests, written_by=result.source.model)
    if json:
        say_json(result.to_json())
    else:
        say(repr(result))
    note(f"Wrote {output}. A model wrote it: mend or delete each row that is wrong, or unlike your users.")
