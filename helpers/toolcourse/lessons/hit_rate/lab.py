"""The confusion matrix that opens when clicked."""

from functools import partial
from typing import Any

import ipywidgets as w

from toolcourse.evals.measurement import Measurement
from toolcourse.lessons.kit.widgets import Lab, Panel
from toolcourse.toolsets.requests import NONE
from toolcourse.views.markup import heading
from toolcourse.views.plots.selection import cell_colour, matrix_labels
from toolcourse.views.selection import call_table


class Matrix(Lab):
    """The confusion matrix, with a button in each cell that lists its requests."""

    def __init__(self, measurement: Measurement) -> None:
        down, across, cut = matrix_labels(measurement)
        super().__init__(f"Choose a cell to see its requests{cut}")
        self._source, self._rows = measurement.source, measurement.confusion
        self.cells = {
            (expected, called): self._cell(expected, called) for expected in down for called in across
        }
        grid = [Panel("Expected ↓ Called →"), *(Panel(_spoken(name)) for name in across)]
        for expected in down:
            grid += [Panel(_spoken(expected)), *(self.cells[expected, called] for called in across)]
        columns = {"grid_template_columns": f"repeat({len(across) + 1}, max-content)", "grid_gap": "0 12px"}
        self.panel = Panel()
        self._open(max(self._rows, key=lambda cell: (cell[0] != cell[1], len(self._rows[cell]))))
        self.arrange(w.GridBox(grid, layout=columns), self.panel)

    def _cell(self, expected: str, called: str) -> Any:
        count = len(self._rows.get((expected, called), ()))
        button = self.button(str(count), partial(self._open, (expected, called)))
        button.style.button_color = cell_colour(expected, called) + "66"
        button.layout.width, button.layout.min_width, button.disabled = "auto", "90px", not count
        return button

    def _open(self, cell: tuple[str, str]) -> None:
        for place, button in self.cells.items():
            button.layout.border = "2px solid " + ("currentColor" if place == cell else "transparent")
        title = heading(f"Expected {_spoken(cell[0])}, got {_spoken(cell[1])}")
        self.panel.show(title, call_table(self._rows[cell], self._source))

    def stand_in(self) -> object:
        return self.panel.view


def _spoken(name: str) -> str:
    return "no call" if name == NONE else name
