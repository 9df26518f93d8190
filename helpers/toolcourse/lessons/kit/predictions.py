"""Ask for a guess before a result, keep it, and set it beside the result."""

from collections.abc import Sequence

import ipywidgets as w

from toolcourse.lessons.kit import progress
from toolcourse.lessons.kit.widgets import Lab, Panel, row
from toolcourse.views.markup import View, card, small, stack


class Prediction(Lab):
    def __init__(self, key: str, question: str, options: Sequence[str] | None) -> None:
        super().__init__("Predict")
        self.question, self.options, self._name = question, options, f"prediction-{key}"
        saved = self.saved
        if options:
            chosen = saved if saved in options else None
            self.control = w.RadioButtons(options=options, value=chosen, layout={"width": "max-content"})
        else:
            self.control = w.IntSlider(
                saved if isinstance(saved, int) else 50, 0, 100, 5, description="Per cent"
            )
        self.lock, self._status = self.button("Lock it in", self._save, primary=True), Panel()
        self._report()
        self.arrange(Panel(question), self.control, row(self.lock, self._status))

    @property
    def saved(self) -> int | str | None:
        guess: int | str | None = progress.load(self._name, {}).get("guess")
        return guess

    def _save(self) -> None:
        if self.control.value is None:
            return self._status.show("Choose an answer first.")
        progress.save(self._name, {"question": self.question, "guess": self.control.value})
        return self._report()

    def _report(self) -> None:
        self._status.show("" if self.saved is None else f"Saved: {_spoken(self.saved)}.")

    def beside(self, result: float | str) -> View:
        """`result` is a rate from 0 to 1, or the option that came true."""
        actual = result if isinstance(result, str) else round(100 * result)
        outcome = f"The result: {_spoken(actual)}."
        if self.saved is None:
            return card(self.question, outcome, small("To compare, lock in a prediction and rerun this."))
        return card(self.question, f"You predicted: {_spoken(self.saved)}. {outcome}")

    def stand_in(self) -> object:
        return stack(
            self.question, " / ".join(self.options or ["Choose from 0% to 100% before you read on."])
        )


def predict(key: str, question: str, options: Sequence[str] | None = None) -> Prediction:
    """A percentage, or one of `options`. The same `key` in another notebook finds the same guess."""
    return Prediction(key, question, options)


def _spoken(value: int | str) -> str:
    return value if isinstance(value, str) else f"{value}%"
