"""Says who is answering, and changes when that changes."""

from functools import partial

from toolcourse.client.model import Model
from toolcourse.lessons.kit.widgets import TO_LOCAL, TO_REPLAY, Lab, Panel, row, shown


def describe(model: Model) -> str:
    if not model.live:
        whose = "" if model.is_claude else " It is a small open model, not Claude."
        return f"Replaying recorded answers from {model.name}.{whose} Nothing leaves this computer."
    if model.is_claude:
        return f"Live: {model.name} answers each request. This is paid for, up to your cap."
    return f"Live: {model.name} answers each request on this computer, for free."


class Banner(Lab):
    """None of its buttons leads to a paid back end."""

    def __init__(self, model: Model) -> None:
        super().__init__("Who is answering", model)
        self._model, self._label = model, Panel()
        labels = {"local": TO_LOCAL, "replay": TO_REPLAY, "rehearsal": "Replay my rehearsal"}
        self.buttons = {to: self.button(label, partial(self._switch, to)) for to, label in labels.items()}
        self._update()
        model.watchers.append(self._update)
        self.arrange(self._label, row(*self.buttons.values()))

    def _switch(self, backend: str) -> None:
        self._model.switch(backend)
        self.problem.show("Now choose Run → Run All Cells.")

    def _update(self) -> None:
        settings = self._model.settings
        self._label.show(describe(self._model))
        shown(self.buttons["local"], settings.backend != "local")
        shown(self.buttons["replay"], self._model.live or bool(settings.cassettes or settings.model))
        shown(self.buttons["rehearsal"], self._model.live)

    def stand_in(self) -> object:
        return self._label.view
