"""What a live Run All of each notebook would ask and cost, estimated from its recordings.

With --unused, it lists the shipped recordings that no notebook reads.
"""

import contextlib
import io
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

from timing import ROOT, scratch

from toolcourse.api.models import CLAUDE_MODEL, PRICES
from toolcourse.client.backends import MESSAGES
from toolcourse.client.budget import Budget
from toolcourse.client.cassettes import Answer, CassetteSet, Question
from toolcourse.client.model import Model
from toolcourse.client.settings import Settings


def questions_of(notebook: Path) -> tuple[list[Question], list[Question]]:
    """Those that a live run asks, and those that its widgets read from recordings."""
    asked: list[Question] = []
    offered: list[Question] = []
    load = CassetteSet.load

    def noting(cassettes: CassetteSet, question: Question) -> Answer | None:
        asked.append(question)
        return load(cassettes, question)

    def set_aside(model: Model, work: Callable[[Model], Any]) -> Any:
        start, result = len(asked), work(model)
        offered.extend(asked[start:])
        del asked[start:]
        return result

    cells = [
        "".join(c["source"]) for c in json.loads(notebook.read_bytes())["cells"] if c["cell_type"] == "code"
    ]
    with (
        patch.object(CassetteSet, "load", noting),
        patch.object(Model, "from_recordings", set_aside),
        contextlib.chdir(notebook.parent),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        exec("\n".join(cells), {"__name__": "__main__"})
    return asked, offered


if __name__ == "__main__":
    with scratch():
        found = {path.stem: questions_of(path) for path in sorted((ROOT / "notebooks").glob("*.ipynb"))}
        shipped = CassetteSet.find(None, None)
        used = {shipped.path(question) for pair in found.values() for part in pair for question in part}
        if "--unused" in sys.argv:
            print(*(path for path in shipped.files() if path not in used), sep="\n")
            sys.exit()
        budget = Budget(CLAUDE_MODEL, Settings())
        print(f"Priced as {CLAUDE_MODEL}: {PRICES[CLAUDE_MODEL]}")
        for name, (live, recorded) in found.items():
            paid = [question for question in live if question.path == MESSAGES]
            cost, whole = budget.estimate(paid), budget.estimate([*paid, *recorded])
            print(
                f"{name}: {len(paid)} requests, ${cost:.3f}. With its widgets' {len(recorded)}: ${whole:.3f}"
            )
