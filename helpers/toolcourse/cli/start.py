"""`toolcourse start`: copy the notebooks, and open JupyterLab on them."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from cyclopts import Parameter

from toolcourse.base import CourseError, InputError
from toolcourse.cli.options import DEFAULT, Backend
from toolcourse.cli.output import note
from toolcourse.client.endpoint import OWNER
from toolcourse.client.settings import Settings
from toolcourse.lessons.build import notebook_files, workspace

LAB_DEFAULTS = Path(__file__).with_name("jupyter")  # no news, no update check, and every cell rendered


def start(
    *words: Annotated[str, Parameter(name="DIR", allow_leading_hyphen=True)],
    author: bool = False,
    no_browser: bool = False,
    port: int | None = None,
    backend: Backend = DEFAULT,
) -> None:
    """Copy the notebooks to a folder of yours, and open JupyterLab there.

    Parameters
    ----------
    words
        The folder (my-course by default). Files that you have changed there are kept.
        Any other option, written as --name=value, goes to JupyterLab.
    author
        Open the originals, and not a copy.
    no_browser
        Print the address, and open no browser.
    port
        The port to serve on.
    """
    folders = [word for word in words if not word.startswith("-")]
    options = [word for word in words if word.startswith("-")]
    options += ["--no-browser"] * no_browser + [f"--port={port}"] * (port is not None)
    _check_options(options)
    if len(folders) + author > 1:
        raise InputError("Give one folder, or --author.")
    settings, first = backend.settings(), notebook_files.find()[0]
    # JupyterLab runs in this process, so the local endpoint serves every kernel and stops with it.
    os.environ[OWNER] = str(os.getpid())
    _check_backend(settings)
    if author:
        folder = notebook_files.originals()
        workspace.trust(notebook_files.course_files())
    else:
        folder = Path(folders[0]).expanduser().resolve() if folders else workspace.default_folder()
        _copy(folder)
    note(f"Opening the course in {folder}, on the {settings.backend} back end. Press Ctrl-C twice to stop.")
    os.environ.update(settings.environment())
    _serve(folder, first.name, options)


def _check_options(options: Sequence[str]) -> None:
    """JupyterLab only warns of an option that it does not know, so a mistyped --backend would go unseen."""
    from jupyter_server.serverapp import aliases, flags
    from jupyterlab.labapp import LabApp

    for option in options:
        name, equals, _ = option.lstrip("-").partition("=")
        takes_value = "." in name or name in aliases | LabApp.aliases
        if takes_value and not equals:
            raise InputError(f"Write JupyterLab's options with an equals sign: {option}=VALUE.")
        if not (takes_value or name in flags | LabApp.flags):
            raise InputError(f"Unknown option: {option}. Add --help to see what the command takes.")


def _check_backend(settings: Settings) -> None:
    """Better to fail here than in the first cell. The default needs no check, and so no wait for the SDK."""
    if settings != Settings():
        from toolcourse.client.backends import Live, Replay

        if settings.backend == "replay":
            Replay(settings)
        else:
            Live(settings).open()


def _copy(folder: Path) -> None:
    try:
        copied = workspace.copy_course(folder)
    except OSError as error:
        raise InputError(
            f"The notebooks cannot be copied to {folder}: {error}. Choose another folder."
        ) from None
    workspace.trust(copied.fresh)
    for name in copied.behind:
        note(f"Kept your {name}. The course has another version: to get it, rename yours and start again.")


def _serve(folder: Path, first: str, options: Sequence[str]) -> None:
    from jupyterlab.labapp import LabApp

    for variable, place in (("JUPYTER_CONFIG_PATH", LAB_DEFAULTS), ("PATH", Path(sys.executable).parent)):
        os.environ[variable] = os.pathsep.join(filter(None, [str(place), os.environ.get(variable)]))
    defaults = {
        "--ServerApp.root_dir": folder,
        "--ServerApp.allow_root": True,
        "--ServerApp.kernel_spec_manager_class": "toolcourse.lessons.build.kernel.OwnKernel",
        "--LabApp.default_url": f"/lab/tree/{quote(first)}",
        "--LabApp.extension_manager": "readonly",  # the usual one goes online to list extensions
    }
    given = {option.partition("=")[0] for option in options}
    arguments = [f"{name}={value}" for name, value in defaults.items() if name not in given]
    try:
        LabApp.launch_instance([*arguments, *options])  # type: ignore[no-untyped-call]
    except SystemExit as stop:
        if stop.code:
            raise CourseError("JupyterLab could not start; the lines above say why.") from None
