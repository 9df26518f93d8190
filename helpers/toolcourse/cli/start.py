"""`toolcourse start`: copy the notebooks, and open JupyterLab on them."""

import os
import shlex
import sys
from collections.abc import Mapping, Sequence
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
from toolcourse.paths import state_dir

LAB_DEFAULTS = Path(__file__).with_name("jupyter")  # no news, no update check, and every cell rendered
PROJECTOR = ["--custom-css", f"--ServerApp.tornado_settings=static_custom_path={LAB_DEFAULTS / 'projector'}"]


def start(
    *words: Annotated[str, Parameter(name="DIR", allow_leading_hyphen=True)],
    update: bool = False,
    reset: bool = False,
    projector: bool = False,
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
    update
        Take the course's newer version of each file that you have changed. Yours is kept beside it.
    reset
        Start the folder's predictions, drafts, attempts and note afresh. The old ones are kept.
    projector
        Enlarge the text, code, results, widgets and charts.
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
    if author and (update or reset):
        raise InputError("--update and --reset are for a folder of yours, not for the originals.")
    settings, first = backend.settings(), notebook_files.find()[0]
    # JupyterLab runs in this process, so the local endpoint serves every kernel and stops with it.
    os.environ[OWNER] = str(os.getpid())
    _check_backend(settings)
    if author:
        folder = notebook_files.originals()
        workspace.trust(notebook_files.find())
    else:
        folder = Path(folders[0]).expanduser().resolve() if folders else workspace.default_folder()
        _prepare(folder, update, reset)
    note(f"Opening the course in {folder}, on the {settings.backend} back end. Press Ctrl-C twice to stop.")
    _prefer("JUPYTER_CONFIG_PATH", LAB_DEFAULTS)
    _prefer("PATH", Path(sys.executable).parent)
    _serve(folder, first.name, [*PROJECTOR * projector, *options], settings.environment())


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
        from toolcourse.client.model import Model

        Model(settings).check()


def _prepare(folder: Path, update: bool, reset: bool) -> None:
    try:
        copied = workspace.copy_course(folder, update)
        if reset:
            note(f"Your progress starts afresh. The old is in {workspace.reset_progress(folder)}.")
    except OSError as error:
        raise InputError(
            f"The notebooks cannot be copied to {folder}: {error}. Choose another folder."
        ) from None
    workspace.trust([folder / name for name in copied.fresh])
    for name in copied.set_aside:
        note(f"Took the course's newer version, and kept yours as {name}.")
    if behind := ", ".join(map(str, copied.behind)):
        note(f"The course has newer versions of files that you have changed: {behind}.")
        note("Start again with --update to take them. Yours will be kept beside them.")


def _prefer(variable: str, *places: Path) -> None:
    os.environ[variable] = os.pathsep.join(filter(None, [*map(str, places), os.environ.get(variable)]))


def _serve(folder: Path, first: str, options: Sequence[str], variables: Mapping[str, str]) -> None:
    """`variables` reach the kernels alone. A command in a terminal must not find a paid back end chosen."""
    from jupyterlab.labapp import LabApp

    for name in variables:
        os.environ.pop(name, None)
    os.environ["TOOLCOURSE_HOME"] = str(state_dir())  # it may have been given as a relative path
    os.chdir(folder)  # where a terminal opens
    defaults = {
        "--ServerApp.root_dir": folder,
        "--ServerApp.allow_root": True,
        "--ServerApp.kernel_spec_manager_class": "toolcourse.lessons.build.kernel.OwnKernel",
        "--LabApp.default_url": f"/lab/tree/{quote(first)}",
        "--LabApp.extension_manager": "readonly",  # the usual one goes online to list extensions
        "--FileContentsManager.pre_save_hook": "toolcourse.lessons.build.notebook_files.before_save",
    }
    if os.name != "nt":  # Jupyter may otherwise choose a login shell, which resets PATH
        defaults["--ServerApp.terminado_settings"] = (
            f"shell_command={shlex.quote(os.environ.get('SHELL', 'sh'))}"
        )
    given = {option.partition("=")[0] for option in options}
    arguments = [f"{name}={value}" for name, value in defaults.items() if name not in given]
    arguments += [f"--OwnKernel.variables={name}={value}" for name, value in variables.items()]
    try:
        LabApp.launch_instance([*arguments, *options])  # type: ignore[no-untyped-call]
    except SystemExit as stop:
        if stop.code:
            raise CourseError("JupyterLab could not start; the lines above say why.") from None
