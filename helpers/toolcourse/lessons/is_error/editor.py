"""The editor in which a learner writes their own error."""

from collections.abc import Sequence
from functools import partial

from toolcourse.base import InputError
from toolcourse.client.model import Model
from toolcourse.evals.answers import ask_each
from toolcourse.lessons.is_error.exercises import ERROR_POINTS
from toolcourse.lessons.kit.editors import Texts, Workbench
from toolcourse.lessons.timeout.overtime import SYSTEM, failing, filled, toolbox
from toolcourse.views.markup import View, code, stack
from toolcourse.worlds.payroll import PERIODS

BODY = "Error body"


class ErrorEditor(Workbench):
    def __init__(self, model: Model, questions: Sequence[str]) -> None:
        self._questions = questions
        starts = {BODY: "Something went wrong."}
        super().__init__("Your own error", "error", model, starts, rows=3, points=ERROR_POINTS)

    def review(self, texts: Texts) -> View:
        if not texts[BODY].strip():
            raise InputError("Write something: the API rejects an error with an empty body.")
        sent = filled(texts[BODY], PERIODS[0])
        return stack(
            f"After a call for {PERIODS[0]}, the model would be sent this, with is_error:", code(sent)
        )

    def attempt(self, texts: Texts) -> tuple[str, View]:
        tools = toolbox(partial(failing, texts[BODY]))
        answers = ask_each(
            self._model, self._questions, tools, "your error", lookup_failed=True, system=SYSTEM
        )
        line = f"Unsupported answers: {answers.unsupported}"
        return line, stack(line, answers)
