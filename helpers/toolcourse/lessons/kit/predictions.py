"""Ask for a guess before a result, keep the result out of sight until then, and set the two side by side."""

from collections.abc import Sequence
from typing import Any

import ipywidgets as w
from IPython.display import display
from markupsafe import Markup

from toolcourse.base import Source
from toolcourse.evals.stats import Rate, percent
from toolcourse.lessons.kit import live, progress
from toolcourse.lessons.kit.explorer import control
from toolcourse.lessons.kit.widgets import INTO_VIEW, Lab, Panel, row
from toolcourse.views.markup import View, answered_by, card, small, stack

# While this fold is shut, JupyterLab hides the outputs after it and blurs the prose. It is only a style, so
# the cells still run, and it works with no kernel. Failures and costs stay in sight.
_AFTER = ".jp-NotebookPanel .jp-Cell:has(.tc-veil:not([open]))~.jp-Cell"
_VEIL = Markup(
    "<style>.jp-NotebookPanel .tc-veil{display:block}"
    f"{_AFTER} .jp-OutputArea-child:not(:has(.tc-notice,[data-mime-type$=stderr])){{display:none}}"
    f"{_AFTER} .jp-OutputArea:has(.jp-OutputArea-child)::before{{display:block;"
    "padding:.4em 0 .4em 75px;opacity:.75;font-size:var(--jp-content-font-size1);"
    "content:'Hidden until you lock in the prediction above, or skip it.'}"
    f"{_AFTER} .jp-MarkdownOutput>:not(h1,h2,h3){{filter:blur(.35em)}}</style>"
    '<details class="tc-veil" hidden><summary>Skip this prediction, and show what follows</summary></details>'
)


class Prediction(Lab):
    def __init__(self, key: str, question: str, options: Sequence[str] | None) -> None:
        super().__init__("Predict")
        self.question, self.options, self._name = question, options, f"prediction-{key}"
        if options:
            self.control = w.RadioButtons(options=options, value=self.saved, layout={"width": "auto"})
        else:
            start = self.saved if isinstance(self.saved, int) else 50
            self.control = control("Per cent", (start, range(0, 101, 5)))
        self.lock, self._status = self.button("Lock it in", self._save, primary=True), Panel(self._guess())
        asked = Panel(question, INTO_VIEW if self.saved is None else None)
        self.arrange(asked, self.control, row(self.lock, self._status))

    @property
    def saved(self) -> int | str | None:
        """The guess, unless it answered an earlier form of the question."""
        guess: int | str | None = progress.load(self._name, {}).get("guess")
        fits = guess in self.options if self.options else isinstance(guess, int)
        return guess if fits else None

    def _save(self) -> None:
        if self.control.value is None:
            return self._status.show("Choose an answer first.")
        progress.save(self._name, {"question": self.question, "guess": self.control.value})
        self._status.show(self._guess())
        return live.refresh()

    def _guess(self) -> str:
        return "" if self.saved is None else f"You predicted: {self.saved}{'' if self.options else '%'}."

    def beside(self, result: float | Rate | str, source: Source | None = None) -> View:
        """`result` is a rate from 0 to 1, or the option that came true. `source` is the model behind it."""
        rated = result.percent if isinstance(result, Rate) else result
        outcome = rated if isinstance(rated, str) else percent(rated)
        guess = live.slot(self._name, lambda: self._guess() or small("No prediction was locked in."))
        return card(self.question, guess, f"The result: {outcome}.", answered_by(source))

    def stand_in(self) -> object:
        return stack(
            self.question, " / ".join(self.options or ["Choose from 0% to 100% before you read on."])
        )

    def _ipython_display_(self) -> None:
        show: Any = display
        show(self._repr_mimebundle_(), raw=True)
        show(live.slot(f"veil-{self._name}", lambda: _VEIL if self.saved is None else ""))


def predict(key: str, question: str, options: Sequence[str] | None = None) -> Prediction:
    """A percentage, or one of `options`. The same `key` in another notebook finds the same guess."""
    return Prediction(key, question, options)
