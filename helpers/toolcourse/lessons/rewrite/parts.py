"""The rewritten descriptions, taken apart, so that any of their five parts can be left out."""

import re
from collections.abc import Collection, Sequence
from itertools import combinations
from statistics import fmean
from typing import TYPE_CHECKING

from toolcourse.base import InputError, Json
from toolcourse.evals.measurement import Measurement
from toolcourse.evals.selection import measure
from toolcourse.toolsets.descriptions import PARTS
from toolcourse.toolsets.requests import Request

if TYPE_CHECKING:
    from toolcourse.client.model import Model

Trials = dict[frozenset[str], Measurement]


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


def every_combination(
    model: "Model", thin: Sequence[Json], rewritten: Sequence[Json], requests: Sequence[Request]
) -> Trials:
    """All 32 choices of parts, each measured once. Outside `record`, no model is asked."""
    choices = [frozenset(kept) for size in range(len(PARTS) + 1) for kept in combinations(PARTS, size)]
    return model.from_recordings(
        lambda recorded: {
            kept: measure(recorded, with_parts(thin, rewritten, kept), requests) for kept in choices
        }
    )


def worth(trials: Trials) -> dict[str, float]:
    """Points that each part adds, averaged over the 16 combinations that lack it."""

    def gain(part: str) -> float:
        without = (kept for kept in trials if part not in kept)
        return round(
            100 * fmean(trials[kept | {part}].hit_rate - trials[kept].hit_rate for kept in without), 6
        )

    return {part: gain(part) for part in PARTS}
