"""A widget made from a plain function."""

from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as w

from toolcourse.lessons.kit.widgets import Lab, Panel, checkbox, editor, row
from toolcourse.views.markup import stack

Choice = bool | str | tuple[int, range] | Sequence[Any]


def control(label: str, choice: Choice) -> Any:
    """A checkbox for a bool, a text box for a string, a slider for (start, range), or a menu for a list."""
    named: dict[str, Any] = {"description": label, "style": {"description_width": "initial"}}
    if isinstance(choice, bool):
        return checkbox(label, choice)
    if isinstance(choice, str):
        return editor(label, choice, rows=min(8, 2 + choice.count("\n") + len(choice) // 100))
    if isinstance(choice, tuple) and isinstance(span := choice[-1], range):
        return w.IntSlider(choice[0], span[0], span[-1], span.step, layout={"width": "29em"}, **named)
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
