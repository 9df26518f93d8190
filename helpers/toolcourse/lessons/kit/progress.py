"""What a learner has typed and tried, kept outside the notebooks: one small JSON file for each thing."""

import json
import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from filelock import FileLock

from toolcourse.base import CourseError
from toolcourse.paths import state_dir, write_atomically

FORMAT = 1


def folder() -> Path:
    return Path(os.environ.get("TOOLCOURSE_PROGRESS") or state_dir() / "progress")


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


def save(name: str, value: Any) -> None:
    load(name)  # a file that this version cannot read is never written over
    write_atomically(_path(name), json.dumps({"format": FORMAT, "value": value}, indent=1) + "\n")


def append(name: str, item: Any) -> None:
    """Add to a list, which another kernel may be adding to."""
    folder().mkdir(parents=True, exist_ok=True)
    with FileLock(folder() / ".lock"):
        save(name, [*load(name, []), item])
