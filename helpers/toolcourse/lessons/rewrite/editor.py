"""The editor in which a learner writes their own descriptions."""

from collections.abc import Sequence

from toolcourse.base import Json
from toolcourse.client.model import Model
from toolcourse.lessons.kit.editors import Baseline, Texts, Workbench, tick
from toolcourse.toolsets.descriptions import PARTS, description_parts
from toolcourse.toolsets.requests import Request
from toolcourse.views.markup import View, folded, small, stack, table
from toolcourse.views.selection import call_table


class DescriptionEditor(Workbench):
    """Compares with the descriptions that it starts from, as the same model reads them."""

    def __init__(self, model: Model, tools: Sequence[Json], requests: Sequence[Request]) -> None:
        self._tools, self._baseline = tools, Baseline(model, tools, requests)
        starts = {tool["name"]: tool["description"] for tool in tools}
        super().__init__("Your own descriptions", "descriptions", model, starts, rows=4)

    def _rewritten(self, texts: Texts) -> list[Json]:
        return [tool | {"description": texts[tool["name"]].strip()} for tool in self._tools]

    def review(self, texts: Texts) -> View:
        tools = self._rewritten(texts)
        found = {tool["name"]: description_parts(tool, tools) for tool in tools}
        rows = (
            {"Does it say": meaning} | {name: tick(parts[part]) for name, parts in found.items()}
            for part, meaning in PARTS.items()
        )
        return stack(table(rows), small("This looks for cues in the wording. Only a run shows what works."))

    def attempt(self, texts: Texts) -> tuple[str, View]:
        change = self._baseline.against(self._rewritten(texts))
        misses = folded("The misses", call_table(change.after.misses, change.source))
        return change.summary, stack(change.after, change, misses)
