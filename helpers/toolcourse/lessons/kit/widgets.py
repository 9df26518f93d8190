"""What widgets share: a stand-in for readers with no kernel, errors shown in place, and their own keys."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ipywidgets as w
from markupsafe import Markup

from toolcourse.base import CourseError
from toolcourse.client.errors import BackendError
from toolcourse.client.model import Model
from toolcourse.views.markup import card, small, stack
from toolcourse.views.palette import BAD

TO_LOCAL, TO_REPLAY = "Switch to the local model", "Carry on from the recordings"
_STEPS = {
    "go_live": "Recordings cannot answer this. Switch to the local model, and run it again.",
    "retry": "Run it again once the server is answering: the answers so far are kept.",
    "raise_cap": "For a higher cap, start the course again with --max-cost.",
    "mend": "Run it again once that is mended.",
}
_HERE = Path(__file__).parent
# A widget's HTML runs no <script>, so the script rides on the style's load event.
_HEAD = Markup('<style onload="{}">{}</style>').format(
    (_HERE / "lab.js").read_text("utf-8"), Markup((_HERE / "lab.css").read_text("utf-8"))
)
# Run All scrolls to the end of the notebook, far from the lab that needs an answer.
INTO_VIEW = Markup("""<style onload="this.closest('.tc-lab').scrollIntoView({block: 'center'})"></style>""")


def advice(error: BackendError, model: Model) -> str:
    """The step that carries on, as it is taken in a notebook."""
    if not model.live:
        return (
            _STEPS["go_live"] if error.step == "go_live" else "Run it again, or choose Run → Run All Cells."
        )
    return f"{_STEPS[error.step]} Or carry on from the recordings."


class Panel(w.HTML):  # type: ignore[misc]
    """A place to show views and results. Strings are shown as text."""

    def __init__(self, *parts: object) -> None:
        super().__init__()
        self.show(*parts)

    def show(self, *parts: object) -> None:
        self.view = stack(*parts)
        self.value = self.view._repr_html_() if self.view.markup else ""


def row(*children: Any) -> Any:
    return w.HBox(children, layout={"flex_flow": "row wrap", "align_items": "center", "grid_gap": "4px 8px"})


def editor(label: str, text: str, rows: int = 4) -> Any:
    """A box for the learner's own words. `label` is the course's text, never a user's."""
    return w.Textarea(
        text, description=label, rows=rows, layout={"width": "98%"}, style={"description_width": "initial"}
    )


def checkbox(label: str, ticked: bool) -> Any:
    return w.Checkbox(ticked, description=label, indent=False, layout={"width": "auto"})


def shown(widget: Any, visible: bool) -> None:
    widget.layout.display = None if visible else "none"


class Lab:
    """A titled widget. Subclasses call `arrange`, and say in `stand_in` what a reader with no kernel sees."""

    def __init__(self, title: str, model: Model | None = None) -> None:
        self.title, self.model = title, model
        self.problem = Panel()
        self._remedy = self.button("", self._mend)
        shown(self._remedy, False)
        self.widget = w.VBox()
        self.widget.add_class("tc-lab")

    def arrange(self, *children: Any) -> None:
        self.widget.children = (Panel(_HEAD, card(self.title)), *children, self.problem, self._remedy)

    def stand_in(self) -> object:
        raise NotImplementedError

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """An exception in a callback would otherwise vanish into the browser's log."""
        self.problem.show()
        shown(self._remedy, False)
        try:
            yield
        except Exception as error:
            self.explain(error)

    def explain(self, error: Exception) -> None:
        words = str(error) if isinstance(error, CourseError) else f"{type(error).__name__}: {error}"
        if self.model and isinstance(error, BackendError):
            words += f"\n{advice(error, self.model)}"
            self.offer(TO_REPLAY if self.model.live else TO_LOCAL)
        self.problem.show(card("That did not work", *words.splitlines(), colour=BAD))

    def offer(self, remedy: str) -> None:
        """Show the one step that gets the learner going again."""
        self._remedy.description = remedy
        shown(self._remedy, True)

    def _mend(self) -> None:
        assert self.model
        self.model.switch("local" if self._remedy.description == TO_LOCAL else "replay")
        self.problem.show(f"Now using {self.model.source}.")

    def callback(self, action: Callable[[], object]) -> Callable[[object], None]:
        def call(_: object) -> None:
            with self.guarded():
                action()

        return call

    def button(self, label: str, action: Callable[[], object], primary: bool = False) -> Any:
        button = w.Button(
            description=label, button_style="primary" * primary, layout={"width": "max-content"}
        )
        button.on_click(self.callback(action))
        return button

    def on_change(self, action: Callable[[], object], *controls: Any) -> None:
        for control in controls:
            control.observe(self.callback(action), "value")

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        if int(w.__version__.partition(".")[0]) < 8:
            advice, view = f"The controls need ipywidgets 8.1 or later, and this is {w.__version__}.", {}
        else:
            advice, view = "Run this cell in JupyterLab to use the controls.", self.widget._repr_mimebundle_()
        still = stack(card(self.title), self.stand_in(), small(advice))
        return view | {"text/html": still._repr_html_(), "text/plain": repr(self)}

    def __repr__(self) -> str:
        return f"<{self.title}>"
