"""The editor in which a learner writes their own descriptions."""

from collections.abc import Sequence

from toolcourse.base import Json
from toolcourse.client.model import Model
from toolcourse.lessons.kit.editors import Baseline, Texts, Workbench
from toolcourse.lessons.rewrite.parts import PARTS
from toolcourse.toolsets.descriptions import named_tools
from toolcourse.toolsets.requests import Request
from toolcourse.views.markup import View, folded, mono, stack, table
from toolcourse.views.selection import call_table


class DescriptionEditor(Workbench):
    """Compares with the descriptions that it starts from, as the same model reads them."""

    def __init__(self, model: Model, tools: Sequence[Json], requests: Sequence[Request]) -> None:
        self._tools, self._baseline = tools, Baseline(model, tools, requests)
        starts = {tool["name"]: tool["description"] for tool in tools}
        super().__init__(
            "Your own descriptions", "descriptions", model, starts, rows=4, points=[*PARTS.values()]
        )

    def review(self, texts: Texts) -> View:
        return table(
            {
                "Tool": mono(name),
                "Words": len(text.split()),
                "Other tools that it names": ", ".join(sorted(named_tools(text, texts.keys() - {name})))
                or "none",
            }
            for name, text in texts.items()
        )

    def attempt(self, texts: Texts) -> tuple[str, View]:
        change = self._baseline.against([t | {"description": texts[t["name"]].strip()} for t in self._tools])
        misses = folded("The misses", call_table(change.after.misses, change.source))
        return change.summary, stack(change.after, change, misses)
