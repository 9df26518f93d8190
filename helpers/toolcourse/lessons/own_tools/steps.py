"""What lets notebook 14 run on a learner's own tools, whichever of its examples they have replaced."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from IPython.display import display

from toolcourse.api.schemas import shown
from toolcourse.base import InputError, Json
from toolcourse.evals.measurement import Measurement
from toolcourse.views.markup import View, card, code, stack
from toolcourse.views.palette import NEUTRAL


@contextmanager
def skipped_if_unfit() -> Iterator[None]:
    """Input that does not fit the tools is refused before any call. That skips one step, and not the rest."""
    try:
        yield
    except InputError as error:
        onward = "Put your own in this step and run it again, or carry on."
        display(card("Skipped, and nothing was asked or called", str(error), onward, colour=NEUTRAL))  # type: ignore[no-untyped-call]


def described(tools: Sequence[Json], descriptions: Mapping[str, str]) -> list[Json]:
    """The tools with new descriptions. Refuses a rewrite that names another tool, or changes nothing."""
    names = [tool.get("name") for tool in tools]
    if unknown := [name for name in descriptions if name not in names]:
        raise InputError(f"The rewrites name {shown(unknown)}, but the tools are {shown(names, 300)}.")
    rewritten = [
        tool | {"description": descriptions[name]} if name in descriptions else tool
        for name, tool in zip(names, tools, strict=True)
    ]
    if rewritten == list(tools):
        raise InputError("The rewrites are the same as the descriptions, so there is nothing to compare.")
    return rewritten
