"""The rewritten descriptions, taken apart, so that any of their five parts can be left out."""

import re
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from toolcourse.base import InputError, Json
from toolcourse.evals.measurement import Measurement
from toolcourse.evals.selection import measure
from toolcourse.toolsets.requests import Request

if TYPE_CHECKING:
    from toolcourse.client.model import Model

PARTS = {
    "job": "It says what the tool does, in words that add to its name.",
    "when": "It says when to use the tool, in the words that users use.",
    "parameters": "It says what each parameter means, and its form.",
    "returns": "It says what comes back, and what does not.",
    "boundary": "It says when not to use the tool, and names the one to use instead.",
}
VARIANTS: dict[str, Collection[str]] = {
    "Thin": (),
    **{f"Only {part}": [part] for part in PARTS},
    "All but the boundary": PARTS.keys() - {"boundary"},
    "All five": PARTS,
}


def sentences(tool: Json) -> dict[str, str]:
    """A description with one sentence for each part, in the usual order."""
    found = re.split(r"(?<=\.) ", tool["description"])
    if len(found) != len(PARTS):
        raise InputError(f"The lab needs five sentences, one for each part; {tool['name']} has {len(found)}.")
    return dict(zip(PARTS, found, strict=True))


def with_parts(thin: Sequence[Json], rewritten: Sequence[Json], kept: Collection[str]) -> list[Json]:
    """With no part kept these are the thin tools, and with all five the rewritten ones."""
    tools = []
    for before, after in zip(thin, rewritten, strict=True):
        opening = [] if "job" in kept else [before["description"]]
        chosen = [sentence for part, sentence in sentences(after).items() if part in kept]
        tools.append(after | {"description": " ".join(opening + chosen)})
    return tools


def variants(
    model: "Model", thin: Sequence[Json], rewritten: Sequence[Json], requests: Sequence[Request]
) -> dict[str, Measurement]:
    """A measurement of each of `VARIANTS`."""
    return {
        name: measure(model, with_parts(thin, rewritten, kept), requests) for name, kept in VARIANTS.items()
    }
