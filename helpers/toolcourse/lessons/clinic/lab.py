"""The clinic: add one clause to one description, and see what it changes."""

from collections.abc import Mapping, Sequence

from toolcourse.base import InputError, Json
from toolcourse.client.model import Model
from toolcourse.evals.comparison import Comparison
from toolcourse.evals.selection import Side, measure_each
from toolcourse.lessons.clinic.clauses import CLAUSES, Clause
from toolcourse.lessons.kit.editors import Baseline, Texts, Workbench
from toolcourse.toolsets.requests import Request
from toolcourse.views.markup import View, card, folded, stack
from toolcourse.views.selection import call_table, tool_table


def every_clause(
    model: Model, tools: Sequence[Json], requests: Sequence[Request], system: str
) -> Mapping[str, Comparison]:
    """Each ready-made clause against no change. Outside `record`, no model is asked."""

    def compare(recorded: Model) -> dict[str, Comparison]:
        sets = [tools, *(clause.added_to(tools) for clause in CLAUSES.values())]
        before, *afters = measure_each(recorded, [Side(each, requests, system) for each in sets])
        return {name: Comparison(before, after) for name, after in zip(CLAUSES, afters, strict=True)}

    return model.from_recordings(compare)


def outcome(clause: Clause, change: Comparison) -> View:
    return stack(
        card(f"Added to {clause.tool}", clause.words),
        change,
        folded("The misses that remain", call_table(change.after.misses, change.source)),
    )


class Clinic(Workbench):
    """A box for each tool, of which the learner fills one."""

    def __init__(self, model: Model, tools: Sequence[Json], requests: Sequence[Request], system: str) -> None:
        self._tools, self._baseline = tools, Baseline(model, tools, requests, system=system)
        super().__init__("Your own clause", "clinic", model, {tool["name"]: "" for tool in tools}, rows=2)

    def _clause(self, texts: Texts) -> Clause:
        written = [Clause(name, words) for name, words in texts.items() if words.strip()]
        if len(written) != 1:
            raise InputError(
                "Write in one box and leave the rest empty, so that you know what made the change."
            )
        return written[0]

    def review(self, texts: Texts) -> View:
        return tool_table(self._clause(texts).added_to(self._tools))

    def attempt(self, texts: Texts) -> tuple[str, View]:
        clause = self._clause(texts)
        change = self._baseline.against(clause.added_to(self._tools))
        return change.summary, outcome(clause, change)

    def stand_in(self) -> object:
        return "There is a box for each tool. Write a clause in one, and Run measures it on a live back end."
