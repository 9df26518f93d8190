"""The course. Each notebook has a folder here for its lab, its fixtures and its `exercises` module."""

import sys

from toolcourse.base import collect_garbage_rarely

if "ipykernel" in sys.modules:
    collect_garbage_rarely()

# A notebook's number is its lesson's place in this list.
LESSONS = (
    "start",
    "thin_tools",
    "hit_rate",
    "rewrite",
    "timeout",
    "is_error",
    "fixes",
    "schemas",
    "dispatch",
    "results",
    "patterns",
    "scale",
    "placement",
    "clinic",
    "own_tools",
    "loop",
    "serving",
    "attacks",
    "whole_tasks",
    "capstone",
)
