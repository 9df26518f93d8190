"""A widget made from a plain function, and the confusion matrix that opens when clicked."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import ipywidgets as w

from toolcourse.evals.measurement import Measurement
from toolcourse.toolsets.requests import NONE
from toolcourse.views.markup import heading, stack
from toolcourse.views.plots.selection import cell_colour, matrix_labels
from toolcourse.views.selection import call_table
from toolcourse.views.widgets import Lab, Panel, editor, row

Choice = bool | str | tuple[int, range] | Sequence[Any]


def control(label: str, choice: Choice) -> Any:
    """A checkbox for a bool, a text box for a string, a slider for (start, range), or a menu for a list."""
    named: dict[str, Any] = {"description": label, "style": {"description_width": "initial"}}
    if isinstance(choice, bool):
        return w.Checkbox(choice, indent=False, layout={"width": "max-content"}, **named)
    if isinstance(choice, str):
        return editor(label, choice, rows=min(8, 2 + choice.count("\n") + len(choice) // 100))
    if isinstance(choice, tuple) and isinstance(span := choice[-1], range):
        return w.IntSlider(choice[0], span[0], span[-1], span.step, layout={"width": "400px"}, **named)
    return w.Dropdown(options=list(choice), layout={"width": "max-content", "max_width": "98%"}, **named)


class Explorer(Lab):
    def __init__(self, title: str, view: Callable[..., object], choices: dict[str, Choice]) -> None:
        super().__init__(title)
        self._view = view
        self.controls = {name: control(name.replace("_", " ").capitalize(), c) for name, c in choices.items()}
        self.panel = Panel()
        self._draw()
        self.on_change(self._draw, *self.controls.values())
        self.arrange(row(*self.controls.values()), self.panel)

    def _draw(self) -> None:
        self.panel.show(self._view(**{name: control.value for name, control in self.controls.items()}))

    def stand_in(self) -> object:
        chosen = "; ".join(f"{control.description}: {control.value}" for control in self.controls.values())
        return stack(chosen, self.panel.view)


def explore(title: str, view: Callable[..., object], /, **choices: Choice) -> Explorer:
    """Show `view(**chosen)`, afresh at each change. It must be quick, and must not ask a model."""
    return Explorer(title, view, choices)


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
