"""`toolcourse record`: run the notebooks on a live model, and store their outputs on request."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from toolcourse.base import CourseError, InputError
from toolcourse.cli.options import DEFAULT, Backend
from toolcourse.cli.output import note, say
from toolcourse.client.settings import Settings
from toolcourse.lessons.build import notebook_files


def record(
    *notebooks: Annotated[str, Parameter(name="NOTEBOOK")], refresh: bool = False, backend: Backend = DEFAULT
) -> None:
    """Run the notebooks on a live model, and save its answers. What the set already holds is not asked again.

    Parameters
    ----------
    notebooks
        Numbers, names or paths. The whole course by default.
    refresh
        Then replay the answers, and store the outputs in the notebooks. On replay, do only that.
    """
    paths, settings = notebook_files.find(notebooks), backend.settings()
    if settings.backend != "replay":
        settings = Settings(cassettes=_record(paths, settings))
    elif not refresh:
        raise InputError(
            "Recording needs a live model: add --backend local (free) or --backend claude (needs a key). "
            "To store the outputs of recordings that you have, add --refresh."
        )
    if refresh:
        _refresh(paths, settings)


def _record(paths: list[Path], settings: Settings) -> Path:
    from toolcourse.client.backends.live import Live
    from toolcourse.client.events import Audience
    from toolcourse.client.live.budget import Purse
    from toolcourse.client.recording.sets import remember_rehearsal
    from toolcourse.lessons.build import runner

    cassettes = Live(settings, Purse(), Audience()).open().cassettes
    before = {path.stem for path in cassettes.files()}
    remember_rehearsal(cassettes)
    runner.run_live(paths, settings, note, record=True)
    held = {path.stem for path in cassettes.files()}
    say(
        f"Answers from {cassettes.model}: {len(held - before):,} new, {len(held):,} in all, "
        f"in {cassettes.folder}"
    )
    return cassettes.folder


def _refresh(paths: list[Path], settings: Settings) -> None:
    from toolcourse.lessons.build import runner

    before = {path: path.read_bytes() for path in paths}
    notebooks = runner.replay(paths, settings, note)
    edited = [path for path in paths if path.read_bytes() != before[path]]
    for path, notebook in zip(paths, notebooks, strict=True):
        if path not in edited:
            notebook_files.store(path, notebook)
            say(f"Stored the outputs of {path.name}")
    if edited:
        names = ", ".join(path.name for path in edited)
        raise CourseError(f"Edited during the run, and so left alone: {names}. Refresh again.")
