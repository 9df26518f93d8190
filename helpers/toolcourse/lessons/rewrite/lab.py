"""Five switches, one for each part of a description."""

import ipywidgets as w

from toolcourse.evals.comparison import Comparison
from toolcourse.lessons.kit.widgets import Lab, Panel, row
from toolcourse.lessons.rewrite.parts import Trials
from toolcourse.toolsets.descriptions import PARTS
from toolcourse.views.markup import answered_by, say, side_by_side, stack, table
from toolcourse.views.selection import flipped, summary


class DescriptionLab(Lab):
    """Every combination was measured beforehand, so a switch asks no model."""

    def __init__(self, trials: Trials) -> None:
        super().__init__("The description lab")
        self._trials = trials
        self.switches = {
            part: w.Checkbox(
                description=part.capitalize(), tooltip=meaning, indent=False, layout={"width": "130px"}
            )
            for part, meaning in PARTS.items()
        }
        self.panel = Panel()
        self._draw()
        self.on_change(self._draw, *self.switches.values())
        self.arrange(row(*self.switches.values()), self.panel)

    def _draw(self) -> None:
        kept = frozenset(part for part, switch in self.switches.items() if switch.value)
        result = self._trials[kept]
        against_thin = Comparison(self._trials[frozenset()], result)
        self.panel.show(
            summary(result),
            side_by_side({tool["name"]: say(tool["description"]) for tool in result.tools}),
            f"Against the thin tools: {against_thin.summary}" if kept else "These are the thin tools.",
            flipped(against_thin) if any(against_thin.changes.values()) else "",
            answered_by(result.source),
        )

    def stand_in(self) -> object:
        choices = {"Thin": frozenset[str]()} | {f"Only {part}": frozenset([part]) for part in PARTS}
        choices["All five"] = frozenset(PARTS)
        rows = ({"Parts": label, "Hit rate": self._trials[kept].rate} for label, kept in choices.items())
        return stack(table(rows, self._trials[frozenset()].source))
