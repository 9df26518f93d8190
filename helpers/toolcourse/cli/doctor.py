"""`toolcourse doctor`: check the set-up, and say how to mend each problem."""

import platform
import tempfile
from collections.abc import Callable
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from toolcourse.base import CourseError
from toolcourse.cli.options import DEFAULT, Backend
from toolcourse.cli.output import say
from toolcourse.client.settings import Settings
from toolcourse.lessons.build import notebook_files
from toolcourse.paths import check_writable, state_dir

REINSTALL = "In a checkout, delete .venv and run `python course.py`; otherwise install the course again."
_UNTRIED = {
    "claude": "A key is set; it has not been tried",
    "local": "The extra is installed; the model loads on first use",
}


def doctor(*, backend: Backend = DEFAULT) -> None:
    """Check the set-up, and say how to mend each problem. Only the server back end is asked anything."""
    settings = backend.settings()
    checks: dict[str, Callable[[], str]] = {
        "Packages": _packages,
        "Kernel": _kernel,
        "Widgets": _widgets,
        "Notebooks": _notebooks,
        "Recordings": lambda: _recordings(settings),
        "Your folder": lambda: _writable(
            state_dir(), "Set TOOLCOURSE_HOME to a folder that you can write to."
        ),
        "Back end": lambda: _backend(settings),
    }
    failed = [name for name, check in checks.items() if not _passes(name, check)]
    if failed:
        raise CourseError(f"To mend: {', '.join(failed).lower()}.")
    say("All is in order.")


def _passes(name: str, check: Callable[[], str]) -> bool:
    try:
        say(f"ok       {name}: {check()}")
    except CourseError as error:
        say(f"PROBLEM  {name}: {error}".replace("\n", "\n         "))
    except Exception as error:  # a broken install can fail in any way, and the other checks should still run
        say(f"PROBLEM  {name}: {type(error).__name__}: {error}. {REINSTALL}")
    else:
        return True
    return False


def _packages() -> str:
    _require(extra="")
    named = ", ".join(
        f"{name} {metadata.version(name)}" for name in ("toolcourse", "anthropic", "jupyterlab")
    )
    return f"Python {platform.python_version()}, {named}"


def _require(extra: str, remedy: str = REINSTALL) -> None:
    from packaging.requirements import Requirement

    faults = []
    for needed in map(Requirement, metadata.requires("toolcourse") or []):
        if not needed.marker or needed.marker.evaluate({"extra": extra}):
            found = next((each.version for each in metadata.distributions(name=needed.name)), None)
            if not (found and needed.specifier.contains(found, prereleases=True)):
                faults.append(f"{needed.name}{needed.specifier} (found {found or 'none'})")
    if faults:
        raise CourseError(f"It needs {', '.join(faults)}. {remedy}")


def _kernel() -> str:
    from nbformat import v4

    from toolcourse.lessons.build import runner

    cell = v4.new_code_cell("import toolcourse, anthropic, ipywidgets, matplotlib.pyplot")  # type: ignore[no-untyped-call]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "check.ipynb"
        notebook_files.store(path, v4.new_notebook(cells=[cell]))  # type: ignore[no-untyped-call]
        try:
            runner.replay([path], Settings(), lambda _: None)
        except CourseError as error:
            raise CourseError(f"{error}\n{REINSTALL}") from None
    return "starts, and imports the course"


def _widgets() -> str:
    from jupyter_core.paths import jupyter_path
    from jupyterlab_server.config import get_page_config

    name = "@jupyter-widgets/jupyterlab-manager"
    page = get_page_config(jupyter_path("labextensions"))
    if name not in [extension["name"] for extension in page["federated_extensions"]]:
        raise CourseError(f"JupyterLab lacks its widgets extension. {REINSTALL}")
    if name in page["disabledExtensions"]:
        raise CourseError(f"The widgets extension is turned off. Run `jupyter labextension enable {name}`.")
    return "JupyterLab's extension is installed"


def _notebooks() -> str:
    whole = [notebook_files.read(path) for path in notebook_files.find()]
    return f"{len(whole)} in {notebook_files.originals()}"


def _recordings(settings: Settings) -> str:
    """The chosen set in replay. A live back end falls back on the shipped one."""
    from toolcourse.client.backends.protocol import LONE
    from toolcourse.client.recording import cassettes, sets
    from toolcourse.client.recording.runs import WHOLE

    chosen = settings if settings.backend == "replay" else Settings()
    found = sets.find(chosen.cassettes, chosen.model)
    runs = [run for each in found for run in each.runs()]
    keys = {cassettes.read(path)[0].key for run in runs for path in run.files()}
    notebooks = [run.header for run in runs if run.header.label == WHOLE]
    if unfinished := {each.scope for each in notebooks} - {each.scope for each in notebooks if each.finished}:
        raise CourseError(
            f"The recording of {', '.join(sorted(unfinished))} did not finish, so answers are missing. "
            "Run the same `toolcourse record` command again: it asks only for those."
        )
    latest = max(runs, key=lambda run: run.header.started)
    if failures := latest.failures():
        raise CourseError(
            f"In the latest run, {len(failures):,} of the requests got no usable answer. {failures[0]}\n"
            "Run the same command again, with --resume."
        )
    if not latest.header.finished and latest.header.label not in (WHOLE, LONE):
        raise CourseError("The latest run did not finish. Run the same command again, with --resume.")
    return f"{len(keys):,} from {found[0].model}, all whole"


def _writable(folder: Path, remedy: str) -> str:
    check_writable(folder, folder, remedy)
    return str(folder)


def _backend(settings: Settings) -> str:
    from toolcourse.client.backends.servers import SERVERS

    if settings.backend == "replay":
        return "replay, which needs no key, model or network"
    if settings.cassettes:
        _writable(settings.cassettes, "Choose another with --cassettes.")
    if settings.backend == "local":
        _require(
            "local", "In a checkout, run `python course.py doctor --backend local`; otherwise add [local]."
        )
    server = SERVERS[settings.backend](settings)
    server.check()
    state = _UNTRIED.get(settings.backend) or _try_is_error(settings)
    return f"{settings.backend}, on {server.model}. {state}"


def _try_is_error(settings: Settings) -> str:
    """Send one conversation with the flag and without. If the prompt is no longer, the flag is not in it."""
    from toolcourse.client.model import Model

    tool = {
        "name": "look_up",
        "description": "Looks up an order.",
        "input_schema": {"type": "object", "properties": {}},
    }
    call = {"type": "tool_use", "id": "toolu_01", "name": "look_up", "input": {}}
    with tempfile.TemporaryDirectory() as folder:
        model, sizes = Model(replace(settings, cassettes=Path(folder))), []
        for flag in (False, True):
            result = {"type": "tool_result", "tool_use_id": "toolu_01", "content": "None.", "is_error": flag}
            turns = [("user", "Where is my order?"), ("assistant", [call]), ("user", [result])]
            messages = [{"role": role, "content": content} for role, content in turns]
            sizes.append(model.count_tokens(tools=[tool], messages=messages))
    if not all(sizes):
        return "It answers, but reports no token counts, so whether it ignores is_error is unknown"
    if sizes[0] != sizes[1]:
        return "It answers, and passes is_error on to the model"
    return "It answers, but ignores is_error: the model reads an error as an ordinary result"
