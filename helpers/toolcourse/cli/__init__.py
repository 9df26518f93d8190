"""The `toolcourse` command. Each command is the function of its own name, in the module of that name.

A command returns 1 for a finding, and 0 or None otherwise. It raises `CourseError` when it cannot finish.
"""

import sys
import traceback
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from toolcourse.base import CourseError, collect_garbage_rarely
from toolcourse.cli.options import advice
from toolcourse.cli.output import note, tolerate_any_encoding

COMMANDS = {
    "start": "Copy the notebooks to a folder of yours, and open JupyterLab there.",
    "doctor": "Check the set-up, and say how to mend each problem.",
    "record": "Run the notebooks on a live model, and save its answers.",
    "prune": "Delete recordings that later runs have replaced.",
    "verify": "Run the notebooks, and report which of their claims hold.",
    "lint": "Check a tool set for what the API rejects, and advise on the rest.",
    "draft": "Have a model write a table of requests, for you to edit.",
    "measure": "Measure how often a model picks the right tool.",
    "probe": "Make the calls that you list, and report on the results.",
    "evaluate": "Run whole tasks on canned results, and check the calls and the answer.",
    "drill": "Make tools fail, and report what the model then tells the user.",
    "suggest": "Ask the model to rewrite the most confused tools, and measure the rewrites.",
    "snapshot": "Save a server's tools as a file.",
}

app = App(
    name="toolcourse",
    help="A course on designing tools for language models.",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    print_error=False,
    exit_on_error=False,
    suppress_keyboard_interrupt=False,
)
for place, (command, summary) in enumerate(COMMANDS.items()):
    # Named and not imported, so that no command waits for another's libraries.
    app.command(f"toolcourse.cli.{command}:{command}", name=command, help=summary, sort_key=place)


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit status: 0 fine, 1 a finding, 2 bad input or set-up, or a run that did not finish."""
    tolerate_any_encoding()
    collect_garbage_rarely()
    try:
        return int(app(sys.argv[1:] if arguments is None else list(arguments)) or 0)
    except CycloptsError as error:
        note(f"{error}\nAdd --help to see what the command takes.")
    except (CourseError, OSError) as error:
        note(f"{error}\n{advice(error)}".strip())
    except KeyboardInterrupt:
        note("Stopped before the end. Every answer received so far is saved, and --resume keeps them.")
    except Exception as error:  # left to Python, it would exit with 1, the status of a finding
        place = traceback.extract_tb(error.__traceback__)[-1]
        note(
            f"The command could not finish. {type(error).__name__}: {error} (in {place.name}, line "
            f"{place.lineno}).\nThat is a fault in toolcourse: please report it. Saved answers are kept."
        )
    return 2
