"""The few names that every layer shares."""

from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
CLAIM = "application/vnd.toolcourse.claim+json"


class CourseError(Exception):
    """A problem that the user can mend. Its message says how, so it is shown without a traceback."""

    def _render_traceback_(self) -> list[str]:
        return str(self).splitlines()


class InputError(CourseError):
    """A file or an argument cannot be used as it is."""


@dataclass(frozen=True)
class Source:
    """Who answered, and through which back end. Every result carries one."""

    model: str
    backend: str

    def __str__(self) -> str:
        return f"{self.model}, {'replayed' if self.backend == 'replay' else 'live'}"
