"""What a learner has typed and tried, kept with their notebooks: one small JSON file for each thing."""

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from filelock import FileLock

from toolcourse.base import CourseError
from toolcourse.paths import state_dir, write_atomically

FORMAT = 1
OWN = ".toolcourse-progress"  # `start` makes one in each course folder
_NOTEBOOK_FOLDER = Path.cwd()  # read early, since a notebook may go on to change directory


def shared() -> Path:
    """For notebooks that are in no course folder, such as the originals."""
    return state_dir() / "progress"


def folder() -> Path:
    if chosen := os.environ.get("TOOLCOURSE_PROGRESS"):
        return Path(chosen)
    above = (place / OWN for place in (_NOTEBOOK_FOLDER, *_NOTEBOOK_FOLDER.parents))
    return next(filter(Path.is_dir, above), shared())


def _path(name: str) -> Path:
    return folder() / f"{quote(name, safe='')}.json"


def load(name: str, default: Any = None) -> Any:
    path = _path(name)
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] <= FORMAT:
            return stored["value"]
    except FileNotFoundError:
        return default
    except (ValueError, KeyError, TypeError):
        raise CourseError(f"{path} is damaged. Mend it, or move it away to start that part afresh.") from None
    raise CourseError(f"{path} was saved by a newer version of the course. Update the course.")


def change(name: str, default: Any, revise: Callable[[Any], Any]) -> None:
    """Store `revise(what is stored)`, with no other kernel writing in between.

    A file that this version cannot read is never written over.
    """
    folder().mkdir(parents=True, exist_ok=True)
    with FileLock(folder() / ".lock"):
        stored = {"format": FORMAT, "value": revise(load(name, default))}
        write_atomically(_path(name), json.dumps(stored, indent=1) + "\n")


def save(name: str, value: Any) -> None:
    change(name, None, lambda _: value)


def append(name: str, item: Any) -> None:
    change(name, [], lambda items: [*items, item])


def update(name: str, entries: Mapping[str, Any]) -> None:
    """Set some keys of a dict, and leave the others as they are stored."""
    change(name, {}, lambda stored: {**stored, **entries})
