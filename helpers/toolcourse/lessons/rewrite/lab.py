"""Choose a part of the description, and see what it does to each request."""

from collections.abc import Mapping

from toolcourse.evals.comparison import Comparison
from toolcourse.evals.measurement import Measurement
from toolcourse.lessons.kit.explorer import control
from toolcourse.lessons.kit.widgets import Lab, Panel
from toolcourse.views.markup import folded, say, side_by_side
from toolcourse.views.selection import call_table


class DescriptionLab(Lab):
    """Every variant was measured beforehand, so the menu asks no model. The first is the thin one."""

    def __init__(self, variants: Mapping[str, Measurement]) -> None:
        super().__init__("The description lab")
        self._variants, self._thin = variants, next(iter(variants.values()))
        self.choice, self.panel = control("Description", list(variants)), Panel()
        self.choice.index = 1
        self._draw()
        self.on_change(self._draw, self.choice)
        self.arrange(self.choice, self.panel)

    def _draw(self) -> None:
        result = self._variants[self.choice.value]
        self.panel.show(
            side_by_side({tool["name"]: say(tool["description"]) for tool in result.tools}),
            result,
            "" if result is self._thin else f"Against thin: {Comparison(self._thin, result).summary}",
            folded("The misses", call_table(result.misses, result.source)),
        )

    def stand_in(self) -> object:
        return self.panel.view
