"""Says who is answering and what has been spent, and offers the other back ends."""

import threading
from collections.abc import Callable
from contextvars import Context
from functools import partial

from toolcourse.api.models import LOCAL_MODEL
from toolcourse.client.events import Switched
from toolcourse.client.model import Model
from toolcourse.client.settings import Settings
from toolcourse.lessons.kit.widgets import INTO_VIEW, TO_LOCAL, TO_REPLAY, Lab, Panel, row, shown
from toolcourse.views.markup import stack

_RUN_ALL = "Now choose Run → Run All Cells."


def describe(model: Model) -> str:
    if model.paid:
        return f"Live: {model.name} answers each request, and is paid for. Spent so far: {model.spending}."
    if model.live:
        where = "on this computer, for free" if model.settings.backend == "local" else "through your server"
        return f"Live: {model.name} answers each request {where}."
    return f"Replaying recorded answers from {model.name}.{_whose(model)} Nothing leaves this computer."


def _whose(model: Model) -> str:
    return " It is a small open model, not Claude." * (model.name == LOCAL_MODEL)


def _follow(model: Model, redraw: Callable[[], None]) -> None:
    """An event may come from a run that still sees the back end that it began on, so leave its context."""
    drawing = threading.Lock()

    def hear(_: object) -> None:
        with drawing:
            Context().run(redraw)

    model.listen(hear)


def caption(model: Model) -> Panel:
    """`describe`, kept current."""
    panel = Panel(describe(model))
    _follow(model, lambda: panel.show(describe(model)))
    return panel


class Banner(Lab):
    """None of its buttons leads to a paid back end."""

    def __init__(self, model: Model, title: str = "Who is answering", *above: object) -> None:
        super().__init__(title, model)
        self._model, self.label, self.step = model, caption(model), Panel()
        labels = {"replay": TO_REPLAY, "rehearsal": "Replay my rehearsal", "local": TO_LOCAL}
        self.buttons = {to: self.button(label, partial(self._switch, to)) for to, label in labels.items()}
        for button in self.buttons.values():
            button.add_class("tc-interrupts")
        self._offer()
        _follow(model, self._offer)
        self.arrange(Panel(*above), self.label, self.step, row(*self.buttons.values()))

    def _switch(self, backend: str) -> None:
        self._model.switch(backend)
        self.step.show(_RUN_ALL)
        self.buttons["replay" if backend == "local" else "local"].focus()  # the one pressed may have gone

    def _offer(self) -> None:
        settings = self._model.settings
        shown(self.buttons["local"], settings.backend != "local")
        shown(self.buttons["replay"], self._model.live or bool(settings.cassettes or settings.model))
        shown(self.buttons["rehearsal"], self._model.live or Settings.resolve().backend != "replay")

    def stand_in(self) -> object:
        """It may be read under other settings, so it speaks of the past alone."""
        return f"This notebook was last run with {self._model.source}.{_whose(self._model)}"


class WayOut(Banner):
    """The banner's buttons, under the cell that needs them."""

    def __init__(self, model: Model, step: str, cause: str = "") -> None:
        super().__init__(model, "To carry on", INTO_VIEW, cause)
        self.widget.add_class("tc-notice")  # no prediction hides it
        self._still = stack(cause, step)
        self.step.show(step)
        model.listen(self._hear)

    def _hear(self, event: object) -> None:
        """The press that stopped a cell is heard after this box is drawn, and was made in another."""
        if isinstance(event, Switched):
            self.step.show(_RUN_ALL)

    def stand_in(self) -> object:
        return self._still
