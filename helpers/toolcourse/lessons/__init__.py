"""The course. Each notebook has a folder here for its lab, its fixtures and its `exercises` module."""

import gc
import sys

if "ipykernel" in sys.modules:
    gc.set_threshold(100_000)  # at the usual 700, collecting takes up to a fifth of a notebook's time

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
